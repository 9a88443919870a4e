"""How high the budget is, and how it is divided. Every worker applies these rules to the same leases, so all agree."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

from pushahead.project.settings import Settings
from pushahead.sending.budget.leases import HISTORY_SECONDS, Ramp, RateLease

# A budget counts as used when this much of it is. Asking for all of it would let every hiccup hold the ramp down.
IN_USE = 0.9
# Workers report a second late and at different moments, so the budget can be this many steps above their reports.
STEPS_AHEAD = 3
# Messages are whole, so each worker can be one ahead of its share in any second. A low rate has room for few workers.
LEAST_RATE_A_WORKER = 5
ROUNDING = 1e-6

Key = TypeVar("Key")


class Limits(NamedTuple):
    """What the settings and the traffic plan allow the whole project."""

    max_rate: float
    step: float  # How much the budget may rise in a second.
    max_workers: int

    @classmethod
    def of(cls, settings: Settings, traffic_plan_rate: float | None = None) -> Self:
        step = settings.max_per_second / settings.ramp_seconds if settings.ramp_seconds else math.inf
        max_rate = min(settings.max_per_second, traffic_plan_rate or math.inf)
        room_for_workers = max(1, int(max_rate / LEAST_RATE_A_WORKER))
        return cls(max_rate, step, min(settings.max_workers, room_for_workers))

    def budget(self, ramp: Ramp, now: float) -> float:
        if self.step == math.inf:
            return self.max_rate
        steps = max(0, int(now - ramp.since))
        return min(self.max_rate, max(1.0, ramp.level + self.step * steps))


def current_ramp(leases: Sequence[RateLease], limits: Limits, now: float) -> Ramp:
    """The budget goes on climbing while it is being used. Otherwise it starts again from what was really sent."""
    if limits.step == math.inf:
        return Ramp(level=limits.max_rate, since=now)
    ramp = max((lease.ramp for lease in leases), key=lambda it: it.since, default=Ramp())
    budget = limits.budget(ramp, now)
    active = [lease for lease in leases if lease.is_active(now)]
    sent = sent_by_age(leases, now)
    justified = max(sent[age] / IN_USE + limits.step * min(age + 1, STEPS_AHEAD) for age in range(HISTORY_SECONDS))
    if budget <= justified and any(lease.throttled for lease in active):
        return ramp
    # Take the best recent second, since the last two are only partly reported and any one can be a hiccup.
    used = max(sum(lease.rate for lease in active), *sent)
    level = min(used + limits.step, max(budget, limits.step))
    if level == ramp.level == limits.step and now < ramp.since + 1:
        return ramp  # Workers that are still arriving have nothing to report, and must not put off the second step.
    return Ramp(level=level, since=now)


def sent_by_age(leases: Sequence[RateLease], now: float) -> list[int]:
    """The requests of all workers in this second, in the one before it, and so on."""
    sent = Counter[int]()
    for lease in leases:
        sent.update(lease.sent)
    return [sent[int(now) - age] for age in range(HISTORY_SECONDS + 1)]


def divide_budget(leases: Sequence[RateLease], budget: float) -> dict[str, float]:
    """Each lease's rate. High priority comes first, then sends share evenly, and then each send's workers do."""
    demands = defaultdict[str | None, dict[str, float]](dict)
    for lease in leases:
        # A lease that is changing hands keeps what it had, so that the others needn't adjust twice.
        demands[lease.reservation][lease.id] = lease.share * budget if lease.promised else lease.demand
    totals = _divide_between_sends(leases, {send: sum(own.values()) for send, own in demands.items()}, budget)
    rates: dict[str, float] = {}
    for send, total in totals.items():
        shares = fair_shares(total, demands[send])
        extra = (total - sum(shares.values())) / len(shares)
        rates |= {id: share + extra for id, share in shares.items()}
    return {id: rate if rate > ROUNDING else 0 for id, rate in rates.items()}


def _divide_between_sends(
    leases: Sequence[RateLease], demands: Mapping[str | None, float], budget: float
) -> dict[str | None, float]:
    limits = dict.fromkeys(demands, math.inf)
    for lease in leases:
        limits[lease.reservation] = min(limits[lease.reservation], lease.limit or math.inf)
    high_priority = {lease.reservation for lease in leases if lease.high_priority}
    running = {lease.reservation for lease in leases if not lease.promised}

    asked_for = {send: min(limits[send], demand) for send, demand in demands.items()}
    # What nobody asks for is handed out too, so that a worker can find out that it could go faster.
    could_take = {send: limits[send] if send in running else 0 for send in demands}
    totals = dict.fromkeys(demands, 0.0)
    for ceilings in (asked_for, could_take):
        for sends in (high_priority, demands.keys() - high_priority):
            spare = budget - sum(totals.values())
            for send, more in fair_shares(spare, {send: ceilings[send] - totals[send] for send in sends}).items():
                totals[send] += more
    return totals


def fair_shares(total: float, demands: Mapping[Key, float]) -> dict[Key, float]:
    """Max-min fairness: equal shares, except that nobody gets more than it asks for."""
    shares = {}
    for served, name in enumerate(sorted(demands, key=lambda name: demands[name])):
        shares[name] = max(0.0, min(demands[name], total / (len(demands) - served)))
        total -= shares[name]
    return shares
