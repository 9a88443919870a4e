"""Says how many requests a worker may start now, and renews its rate lease meanwhile."""

import math
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.sending.budget.admission import Denial
from pushahead.sending.budget.lease_client import LeaseClient
from pushahead.sending.budget.provider_state import PROBE_SECONDS, PROBES, take_the_probe, traffic_stage
from pushahead.sending.budget.rates import Limits
from pushahead.sending.budget.renewal import LeasedRate, LeaseRequest
from pushahead.sending.budget.token_bucket import TokenBucket
from pushahead.sending.planning.sharding import own_limit
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import Provider


def blocked_until(snapshot: Snapshot) -> float:
    """A hold stops everything. An outage stops only bulk sends, between one batch of probes and the next."""
    probe_at = None if snapshot.reservation.booking.express else snapshot.provider_state.probe_at
    return max(snapshot.provider_state.hold_until, probe_at or 0)


class Pacer:
    """An express send and an outage's probes take no rate lease. Every other send does."""

    def __init__(
        self, snapshot: Snapshot, provider: Provider, cloud: Cloud, background: Background, promised_lease: str
    ) -> None:
        self.denial: Denial | None = None  # Set when the worker must stop.
        self.probing = False
        self.probes_left = math.inf
        self.next_probe_at = 0.0
        self._snapshot, self._cloud = snapshot, cloud
        self._express = snapshot.reservation.booking.express
        self._lease = LeaseClient(provider, cloud, promised_lease)
        self._renewal = BackgroundCall[LeasedRate | Denial](background, self._take)
        self._rate: LeasedRate | None = None
        self._bucket = TokenBucket(cloud.clock.seconds(), tokens=1 if self._express else 0)
        self._express_rate = math.inf
        self._first_request_at = 0.0

    @property
    def workers(self) -> int:
        return self._lease.workers

    @property
    def has_rate_lease(self) -> bool:
        return self._lease.has_lease

    def join(self) -> None:
        """Calls storage, before any request is open."""
        snapshot, now = self._snapshot, self._cloud.clock.seconds()
        if blocked_until(snapshot) > now:
            self.denial = Denial(blocked_until(snapshot), surplus=True)
        elif self._express:
            self.see(snapshot, now)
        elif snapshot.provider_state.probe_at is None:
            self._take(self._lease.acquire(self._lease_request(), self._limits(now)))
        elif take_the_probe(snapshot.provider_state, self._cloud):
            self.probing = True
            self.next_probe_at = self._cloud.clock.seconds() + PROBE_SECONDS
            most = min(PROBES, self._limits(now).max_rate, own_limit(snapshot.reservation) or math.inf)
            self.probes_left = max(1, int(most))
        else:
            self.denial = Denial(now + PROBE_SECONDS, surplus=True)

    def see(self, snapshot: Snapshot, now: float) -> None:
        self._snapshot = snapshot
        if self._express:
            self._express_rate = own_limit(snapshot.reservation) or math.inf
        if not self.probing and (blocked_until(snapshot) > now or (self._rate and snapshot.provider_state.probe_at)):
            self.denial = Denial(blocked_until(snapshot))

    def fill(self, now: float, *, excused: bool) -> None:
        self._renewal.poll()
        self._bucket.fill(self._rate.at(now) if self._rate else self._express_rate, now, excused=excused)
        if self._rate and not self._first_request_at:  # Time spent claiming the first shard is not made up.
            self._bucket.tokens = min(1, self._bucket.tokens)

    def tend(self, now: float, *, has_more: bool) -> None:
        """Renews the lease when that is due. Call `fill` first, so that a share is out of use before we give it up."""
        if self._rate and not (self._renewal.busy or self.denial) and now >= self._lease.renew_at:
            usage = self._bucket.measure(now, has_more=has_more)
            self._renewal.start(partial(self._lease.renew, self._lease_request(), self._limits(now), usage))

    def allowed(self) -> float:
        return min(self._bucket.available(), self.probes_left)

    def spend(self, count: int, now: float) -> None:
        self._bucket.take(count, now)
        self.probes_left -= count
        if self._rate and not self._first_request_at:
            self._first_request_at = now
            self._rate = self._rate.counted_from(now)

    def expected_rate(self, max_in_flight: int) -> float:
        return min(self._bucket.rate, max(max_in_flight, self._bucket.reached, self._lease.last_rate))

    def seconds_to_next(self) -> float:
        rate = self._bucket.rate
        return (1 - self._bucket.tokens) / rate if 0 < rate < math.inf else 0

    def leave(self, *, carrying_on: bool) -> bool:
        """Calls storage. Returns whether the lease was kept for the task that continues this send."""
        try:
            self._renewal.finish()
        finally:
            kept = self._lease.release(self._bucket.unreported(), carrying_on=carrying_on and not self.denial)
        return kept

    def _take(self, outcome: LeasedRate | Denial) -> None:
        if isinstance(outcome, Denial):
            self.denial = outcome
        else:
            self._rate = outcome.counted_from(self._first_request_at)

    def _lease_request(self) -> LeaseRequest:
        reservation = self._snapshot.reservation
        high_priority = reservation.booking.delivery.priority == "high"
        recipients = reservation.plan.recipients if reservation.plan.complete else math.inf
        return LeaseRequest(reservation.id, high_priority, own_limit(reservation), recipients)

    def _limits(self, now: float) -> Limits:
        stage = traffic_stage(self._snapshot.provider_state, self._snapshot.settings, now)
        return Limits.of(self._snapshot.settings.values, stage.max_per_second if stage else None)
