"""When a send needs more workers, and whether those that it got have helped.

Each worker pays Firestore by the second. If the processor or the provider is the limit, more of them only add cost.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pushahead.sending.budget.admission import oldest_first
from pushahead.sending.budget.leases import RateLease
from pushahead.sending.budget.rates import Limits, sent_by_age

NEAR_LIMIT = 0.97  # A send that is this near its limit has enough workers.
LOOK_AHEAD = 5.0  # New workers take a few seconds to come, so we add them for what the ramp allows this much later.
SHORT_SEND_SECONDS = 15.0  # A send that one worker finishes in this time would gain little from others.
PROVE_SECONDS = 3.5  # By then every worker has reported a whole second in which a new one was sending.
WORTHWHILE = 0.25  # New workers must add this much of what was hoped for.
RETRY_SECONDS = 30.0  # After new workers didn't help.
# They may have shared a busy instance. One takes four tasks, in infra/limits.tf, so this many more need another.
WORKERS_ON_RETRY = 4


class Growth(NamedTuple):
    """Workers to add to a send."""

    workers: int = 0
    rate_to_beat: float = 0
    at: float = -math.inf
    is_in_vain: bool = False  # They came, and the rate has not risen.

    def reviewed(self, lease: RateLease, held: Sequence[RateLease], now: float) -> "Growth":
        """Workers that never came, or that helped and then left, are no reason to do without others."""
        own = _of_its_send(lease, held)
        if _best_second(own, now) >= self.rate_to_beat:
            return Growth()
        return self._replace(is_in_vain=self.is_in_vain or any(it.rate_to_beat and not it.promised for it in own))


def next_growth(last: Growth, lease: RateLease, held: Sequence[RateLease], limits: Limits, now: float) -> Growth | None:
    """A send's first worker decides for all of them, and doubles their number at most while that helps."""
    own = _of_its_send(lease, held)
    best = _best_second(own, now)
    if own[0].id != lease.id:
        return None
    if any(other.promised or other.rate_to_beat > best or now - other.acquired_at < 1 for other in own):
        return None  # The last workers to be added have not shown yet what they can do.
    rate = sum(other.rate for other in own)
    if not rate or 2 * sum(other.saturated for other in own) < len(own):
        return None
    if last.is_in_vain and now < last.at + RETRY_SECONDS:
        return None
    rivals = [it for it in held if it.reservation != lease.reservation and it.high_priority >= lease.high_priority]
    left_by_rivals = NEAR_LIMIT * limits.max_rate - sum(rival.rate for rival in rivals)
    reachable = min(left_by_rivals, NEAR_LIMIT * (lease.limit or math.inf))
    shortfall, rate_a_worker = min(reachable - rate, LOOK_AHEAD * limits.step), rate / len(own)
    if shortfall <= 0:
        return None
    needed = min(len(own), math.ceil(shortfall / rate_a_worker), limits.max_workers - len(held))
    workers = max(needed, WORKERS_ON_RETRY) if last.is_in_vain else needed
    hoped_for = min(rate_a_worker * needed, reachable - rate)
    return Growth(workers, max(rate, best) + WORTHWHILE * hoped_for, now)


def has_proved_itself(lease: RateLease, held: Sequence[RateLease], now: float) -> bool:
    """One that has outlived an older worker is needed in its place."""
    own = _of_its_send(lease, held)
    has_outlived = own[0].id == lease.id or not all(other.is_active(now) for other in own if not other.promised)
    return has_outlived or _best_second(own, now) >= lease.rate_to_beat


def adds_nothing(lease: RateLease, held: Sequence[RateLease], seconds_at_work: float) -> bool:
    """While the budget or a handover holds the send back, its rate says nothing against a new worker."""
    is_overdue = lease.rate_to_beat > 0 and seconds_at_work >= PROVE_SECONDS
    return is_overdue and not any(other.throttled or other.promised for other in _of_its_send(lease, held))


def _of_its_send(lease: RateLease, held: Sequence[RateLease]) -> list[RateLease]:
    return sorted((other for other in held if other.reservation == lease.reservation), key=oldest_first)


def _best_second(leases: Sequence[RateLease], now: float) -> int:
    """Each measures its `rate` over its own period, so the sum of those counts twice what one took from another."""
    return max(sent_by_age(leases, now))
