"""Renewing a rate lease: write the share that we ask for, read all the leases, and see how much of it we may use.

A worker announces a larger share before it uses it, and stops using a share before it gives it up. So the shares in
use never add up to more than the budget, however the workers' calls interleave.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from pushahead.sending.budget.leases import HISTORY_SECONDS, SHARE_SECONDS, Ramp, RateLease
from pushahead.sending.budget.rates import IN_USE, ROUNDING, Limits, current_ramp, divide_budget

RENEW_SECONDS = 1.0
NEARLY_DUE_SECONDS = 0.9  # A renewal this long after the last write always writes, even if nothing has changed.
QUICK_RENEW_SECONDS = 0.25  # While shares are changing hands.
QUICK_LEASES = 8  # Each renewal reads every lease, so with more than this many the quick ones are further apart.
SETTLED = 0.85  # A share this close to its target is not worth a quick renewal.
KEEPING_UP = 0.96  # The part of its rate that a worker uses when nothing else holds it back.
HEADROOM = 1.1  # A worker that can't keep up asks for this much more than it reached.
GROWTH = 1.5  # When it keeps up again, its demand grows by this much at each renewal.
START_SECONDS = 1.5  # A worker whose first request comes later than this has joined a ramp that is under way.
BURSTS_A_SECOND = 4  # A send asks for no more budget than would finish it in a quarter of a second.


class LeaseRequest(NamedTuple):
    """The send that a worker wants a lease for."""

    reservation: str
    high_priority: bool = False
    limit: float | None = None  # The reservation's own highest rate.
    recipients: float = math.inf  # Once they are all planned.

    @property
    def max_demand(self) -> float:
        return BURSTS_A_SECOND * self.recipients


class Usage(NamedTuple):
    """What a worker has done since it last reported."""

    sent: dict[int, int]  # Requests in each second.
    rate: float
    utilization: float  # The part of its rate that it used, or left unused only because storage kept it waiting.
    has_more: bool  # There are recipients that another worker could take.


class LeasedRate(NamedTuple):
    """How fast a worker may send. It is a share of the budget, so it climbs with the ramp between renewals."""

    limits: Limits
    ramp: Ramp
    share: float = 0
    ceiling: float = 0  # This worker's part of its reservation's own limit.
    expires_at: float = 0

    def at(self, now: float) -> float:
        if now >= self.expires_at:
            return 0.0
        return min(self.ceiling, self.share * self.limits.budget(self.ramp, now))

    def counted_from(self, first_request: float) -> Self:
        """A ramp from idle begins when a lease is acquired, but FCM sees it begin later, with the first request."""
        from_idle = self.ramp.level <= self.limits.step
        if from_idle and self.ramp.since < first_request < self.ramp.since + START_SECONDS:
            return self._replace(ramp=self.ramp.but(since=first_request))
        return self


class Renewal:
    """One worker's state from renewal to renewal. Each goes `report`, then `wrote` if it writes, and then `read`."""

    def __init__(
        self, lease: RateLease, request: LeaseRequest, leases: Sequence[RateLease], limits: Limits, now: float
    ) -> None:
        """For a lease that is about to be acquired. `leases` were read just before."""
        self.lease = _acquired(lease, request, limits, now)  # What the next write will say.
        self.rate = LeasedRate(limits, Ramp())  # What the last read allowed.
        self.targets: dict[str, float] = {}  # The rate that each lease should have.
        self.due_at = now
        self._written = self.lease
        self._share_of_limit = 0.0
        self._times_behind = 0
        self._at_own_limit = False
        self._taking_over = bool(self.lease.rate and self.lease.peak_rate)  # The send's last worker ran out of time.
        self._set_targets(leases, limits, now)

    def report(self, usage: Usage, request: LeaseRequest, now: float) -> None:
        self.count_sent(usage.sent, now)
        if self._taking_over:  # The first measure is mostly of starting up, and would set the ramp back.
            self._taking_over = False
            return
        behind = usage.utilization < KEEPING_UP and usage.has_more
        self._times_behind = self._times_behind + 1 if behind else 0
        self.lease = self.lease.but(
            limit=request.limit,
            demand=min(self.rate.limits.max_rate, request.max_demand, self._demand(usage)),
            rate=usage.rate,
            peak_rate=max(self.lease.peak_rate, usage.rate),
            throttled=usage.utilization >= IN_USE and not self._at_own_limit,
            saturated=self._times_behind >= 2,  # Once may be a hiccup.
        )

    def count_sent(self, sent: dict[int, int], now: float) -> None:
        counts = Counter(self.lease.sent) + Counter(sent)
        recent = {second: count for second, count in counts.items() if second > now - HISTORY_SECONDS - 1}
        self.lease = self.lease.but(sent=recent)

    def needs_writing(self, now: float) -> bool:
        written = self._written
        return now >= written.renewed_at + NEARLY_DUE_SECONDS or not _settled(written.share, self.lease.share)

    def wrote(self, saved: RateLease, now: float) -> None:
        """`now` is when the write returned. If our share expired before that, others may have taken it."""
        self.lease = self._written = saved
        if now >= self.rate.expires_at:
            self.rate = self.rate._replace(share=0)
            self._share_of_limit = 0

    def read(self, leases: Sequence[RateLease], limits: Limits, now: float) -> None:
        self._set_targets(leases, limits, now)
        lease, written = self.lease, self._written
        others = [other for other in leases if other.id != lease.id and other.is_active(now)]
        same_send = [other for other in others if other.reservation == lease.reservation]

        share = min(lease.share, _safe_share(written.share, self.rate.share, sum(it.share for it in others)))
        limit_taken = sum(it.share_of_limit for it in same_send)
        safe_of_limit = _safe_share(written.share_of_limit, self._share_of_limit, limit_taken)
        self._share_of_limit = min(lease.share_of_limit, safe_of_limit)
        ceiling = lease.limit * self._share_of_limit if lease.limit else math.inf
        self.rate = LeasedRate(limits, lease.ramp, share, ceiling, written.renewed_at + SHARE_SECONDS)

        # A send that its own limit holds back is no reason for the budget to climb.
        rate_of_send = sum(self.targets[it.id] for it in (lease, *same_send))
        self._at_own_limit = bool(lease.limit and rate_of_send >= lease.limit - ROUNDING)

        self.due_at = written.renewed_at + RENEW_SECONDS
        if not (_settled(share, lease.share) and _settled(written.share, lease.share)):
            self.due_at = min(self.due_at, now + QUICK_RENEW_SECONDS * max(1, len(others) / QUICK_LEASES))

    def _demand(self, usage: Usage) -> float:
        if usage.utilization < KEEPING_UP:
            # This worker is near its own limit, so a much larger share would go unused.
            return usage.rate * HEADROOM + 1
        if self.lease.saturated:
            return max(self.lease.demand * GROWTH, self.lease.peak_rate)
        return math.inf

    def _set_targets(self, leases: Sequence[RateLease], limits: Limits, now: float) -> None:
        """Works out the ramp and everyone's rate, and puts our own share of it in the next write."""
        lease = self.lease.but(renewed_at=now)
        others = [other for other in leases if other.id != lease.id]
        ramp = current_ramp([lease, *others], limits, now)
        budget = limits.budget(ramp, now)
        active = [lease, *(other for other in others if other.is_active(now))]
        self.targets = divide_budget(active, budget)
        target = self.targets[lease.id]
        rate_of_send = sum(self.targets[it.id] for it in active if it.reservation == lease.reservation)
        share_of_limit = target / rate_of_send if rate_of_send else 0
        self.lease = self.lease.but(ramp=ramp, share=target / budget, share_of_limit=share_of_limit)


def _acquired(lease: RateLease, request: LeaseRequest, limits: Limits, now: float) -> RateLease:
    """A lease that was handed straight to us keeps its last worker's measures, so that the ramp goes on climbing."""
    if not (lease.promised and lease.is_active(now)):
        lease = lease.but(throttled=False, rate=0)
    if not (lease.promised and lease.reservation == request.reservation):
        lease = lease.but(acquired_at=now, peak_rate=0, rate_to_beat=0)
    return lease.but(
        reservation=request.reservation,
        high_priority=request.high_priority,
        limit=request.limit,
        demand=min(limits.max_rate, request.max_demand),
        promised=False,
        saturated=False,
        renewed_at=now,
    )


def _safe_share(written: float, in_use: float, written_by_others: float) -> float:
    """How much of the share that we wrote we may use, judged by leases that were read after that write.

    Of two workers that raise their shares at once, at least one sees the other's, so the total never goes over 1.
    """
    return min(written, max(0.0, in_use, 1 - written_by_others))


def _settled(share: float, target: float) -> bool:
    return min(share, target) >= SETTLED * max(share, target)
