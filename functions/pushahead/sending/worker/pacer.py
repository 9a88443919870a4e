"""Says how many requests a worker may start now, and keeps its place in the budget meanwhile."""

import math
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.sending.budget import ledger
from pushahead.sending.budget.allowance import Allowance
from pushahead.sending.budget.ramp import Terms
from pushahead.sending.budget.seating import Denial
from pushahead.sending.budget.sitting import Claim, Grant
from pushahead.sending.budget.token_bucket import TokenBucket
from pushahead.sending.planning.sharding import own_limit
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import Provider

BURSTS_A_SECOND = 4  # A send asks for no more budget than would finish it in a quarter of a second.


def blocked_until(snapshot: Snapshot) -> float:
    """A hold stops everything. An outage stops only bulk sends, between one batch of probes and the next."""
    probe_at = None if snapshot.reservation.booking.express else snapshot.ledger.probe_at
    return max(snapshot.ledger.hold_until, probe_at or 0)


class Pacer:
    """An express send and an outage's probes take no seat. Every other send does."""

    def __init__(
        self, snapshot: Snapshot, provider: Provider, cloud: Cloud, background: Background, kept_seat: str
    ) -> None:
        self.denial: Denial | None = None  # Set when the worker must stop.
        self.probing = False
        self.probes_left = math.inf
        self.next_probe_at = 0.0
        self._snapshot, self._cloud = snapshot, cloud
        self._express = snapshot.reservation.booking.express
        self._allowance = Allowance(provider, cloud, kept_seat)
        self._round = BackgroundCall[Grant | Denial](background, self._take)
        self._grant: Grant | None = None
        self._bucket = TokenBucket(cloud.clock.seconds(), tokens=1 if self._express else 0)
        self._limit = math.inf
        self._first_request_at = 0.0

    @property
    def workers(self) -> int:
        return self._allowance.workers

    @property
    def seated(self) -> bool:
        return self._allowance.seated

    def join(self) -> None:
        """Calls storage, before any request is open."""
        snapshot, now = self._snapshot, self._cloud.clock.seconds()
        if blocked_until(snapshot) > now:
            self.denial = Denial(blocked_until(snapshot), surplus=True)
        elif self._express:
            self.see(snapshot, now)
        elif snapshot.ledger.probe_at is None:
            self._take(self._allowance.join(self._claim(), self._terms(now)))
        elif ledger.take_the_probe(snapshot.ledger, self._cloud):
            self.probing, self.next_probe_at = True, self._cloud.clock.seconds() + ledger.PROBE_SECONDS
            self.probes_left = max(1, int(min(ledger.PROBES, self._terms(now).cap, self._claim().limit or math.inf)))
        else:
            self.denial = Denial(now + ledger.PROBE_SECONDS, surplus=True)

    def see(self, snapshot: Snapshot, now: float) -> None:
        self._snapshot = snapshot
        if self._express:
            self._limit = own_limit(snapshot.reservation) or math.inf
        if not self.probing and (blocked_until(snapshot) > now or (self._grant and snapshot.ledger.probe_at)):
            self.denial = Denial(blocked_until(snapshot))

    def fill(self, now: float, *, excused: bool) -> None:
        self._round.poll()
        self._bucket.fill(self._grant.rate(now) if self._grant else self._limit, now, excused=excused)
        if self._grant and not self._first_request_at:  # Time spent claiming the first shard is not made up.
            self._bucket.tokens = min(1, self._bucket.tokens)

    def tend(self, now: float, *, has_more: bool) -> None:
        """After `fill`, so that a share that has shrunk is out of use before the other workers are told."""
        if self._grant and not (self._round.busy or self.denial) and now >= self._allowance.next_round:
            usage = self._bucket.measure(now, has_more=has_more)
            self._round.start(partial(self._allowance.renew, self._claim(), self._terms(now), usage))

    def allowed(self) -> float:
        return min(self._bucket.available(), self.probes_left)

    def spend(self, count: int, now: float) -> None:
        self._bucket.take(count, now)
        self.probes_left -= count
        if self._grant and not self._first_request_at:
            self._first_request_at, self._grant = now, self._grant.counted_from(now)

    def expected_rate(self, max_in_flight: int) -> float:
        return min(self._bucket.rate, max(max_in_flight, self._bucket.reached))

    def seconds_to_next(self) -> float:
        rate = self._bucket.rate
        return (1 - self._bucket.tokens) / rate if 0 < rate < math.inf else 0

    def leave(self, *, carrying_on: bool) -> bool:
        """Calls storage. Returns whether the seat was kept for the task that continues this send."""
        try:
            self._round.finish()
        finally:
            kept = self._allowance.leave(self._bucket.unreported(), carrying_on=carrying_on and not self.denial)
        return kept

    def _take(self, outcome: Grant | Denial) -> None:
        if isinstance(outcome, Denial):
            self.denial = outcome
        else:
            self._grant = outcome.counted_from(self._first_request_at)

    def _claim(self) -> Claim:
        reservation = self._snapshot.reservation
        most = BURSTS_A_SECOND * reservation.plan.recipients if reservation.plan.complete else math.inf
        return Claim(reservation.id, reservation.booking.delivery.priority == "high", own_limit(reservation), most)

    def _terms(self, now: float) -> Terms:
        stage = ledger.traffic_stage(self._snapshot.ledger, self._snapshot.settings, now)
        return Terms.of(self._snapshot.settings.values, stage.max_per_second if stage else None)
