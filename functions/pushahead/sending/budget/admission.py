"""Who gets a rate lease, and who must give one up."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from pushahead.sending.budget.leases import LEASE_SECONDS, RateLease, Waiter
from pushahead.sending.budget.rates import Limits
from pushahead.values.addresses import Provider

TIME_SLICE = 10.0  # When sends outnumber leases, each keeps its lease for this many seconds in turn.
SPARE = 0.8  # A worker leaves when the send's other workers could carry its rate at this share of their peak.


class Denial(NamedTuple):
    """The worker must not send."""

    ask_again_at: float
    surplus: bool = False  # Its send has enough workers without it.


def free_leases(provider: Provider, leases: Sequence[RateLease], limits: Limits, now: float) -> list[RateLease]:
    stored = {lease.number: lease for lease in leases}
    every = (stored.get(number) or RateLease.numbered(provider, number) for number in range(limits.max_workers))
    # Just after `max_workers` is lowered, leases with higher numbers are still held, and they count.
    room = limits.max_workers - sum(lease.is_held(now) for lease in leases)
    return [lease for lease in every if not lease.is_held(now)][: max(0, room)]


def choose_lease(
    reservation: str, provider: Provider, leases: Sequence[RateLease], limits: Limits, now: float, promised_id: str
) -> RateLease | Denial:
    """The lease that an arriving task should try to acquire. `promised_id` is the one that it was promised, if any."""
    own = [lease for lease in leases if lease.is_held(now) and lease.reservation == reservation]
    if promised := [lease for lease in own if lease.promised]:
        return next((lease for lease in promised if lease.id == promised_id), promised[0])
    if own:  # If the send's present workers have died, their leases will have expired by then.
        return Denial(min(lease.renewed_at for lease in own) + LEASE_SECONDS, surplus=True)
    free = free_leases(provider, leases, limits, now)
    if not free:  # A worker that leaves will wake it sooner. It asks again only in case they all die.
        return Denial(now + LEASE_SECONDS)
    # Different sends spread out, while repeats of one task collide, so that only one of them gets a lease.
    return free[crc32(reservation.encode()) % len(free)]


def is_spare(lease: RateLease, held: Sequence[RateLease], rates: Mapping[str, float]) -> bool:
    """Whether the send could do without this worker. Only its newest can be spare, so they never all leave at once."""
    own = [other for other in held if other.reservation == lease.reservation and not other.promised]
    if max(own, key=oldest_first).id != lease.id:
        return False
    others_can_send = sum(other.peak_rate for other in own if other.id != lease.id and other.id in rates)
    return sum(rates.get(other.id, 0) for other in own) < SPARE * others_can_send


def is_preempted(
    lease: RateLease, held: Sequence[RateLease], line: Sequence[Waiter], limits: Limits, now: float
) -> bool:
    """Whether the lease must go to someone in line. All workers rank the leases alike, so just enough of them leave."""
    if lease.number >= limits.max_workers:
        return True
    staying = [other for other in held if not other.promised]
    free = max(0, limits.max_workers - len(held))
    for waiter in line[free:]:
        leaving = _lease_to_preempt(staying, waiter, now)
        if leaving is None:
            return False
        if leaving.id == lease.id:
            return True
        staying.remove(leaving)
    return False


def _lease_to_preempt(leases: Sequence[RateLease], waiter: Waiter, now: float) -> RateLease | None:
    """Normal priority goes before high, a send's extra workers before any send's first, and then the oldest."""
    first_of_send = {lease.reservation: lease.id for lease in sorted(leases, key=oldest_first, reverse=True)}

    def is_first(lease: RateLease) -> bool:
        return first_of_send[lease.reservation] == lease.id

    def must_yield(lease: RateLease) -> bool:
        if lease.reservation == waiter.reservation:
            return False
        if lease.high_priority != waiter.high_priority:
            return waiter.high_priority
        return not is_first(lease) or now - lease.acquired_at > TIME_SLICE

    candidates = filter(must_yield, leases)
    return min(candidates, key=lambda it: (it.high_priority, is_first(it), oldest_first(it)), default=None)


def watches_the_line(lease: RateLease, held: Sequence[RateLease], limits: Limits) -> bool:
    """While some leases are free, a line forms only in a race, so it is enough for one worker to read it."""
    running = [other for other in held if not other.promised]
    leader = min(running, key=lambda it: (not it.high_priority, it.number))
    return len(held) >= limits.max_workers or lease.id == leader.id


def waiters_to_admit(line: Sequence[Waiter], held: Sequence[RateLease], budget: float) -> list[Waiter]:
    """A normal send stays in line while high-priority sends could use the whole budget, since it would get no share."""
    urgent_demand = sum(min(lease.demand, lease.limit or math.inf) for lease in held if lease.high_priority)
    return [waiter for waiter in line if waiter.high_priority or urgent_demand < budget]


def oldest_first(lease: RateLease) -> tuple[float, int]:
    return lease.acquired_at, lease.number
