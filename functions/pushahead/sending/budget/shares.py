"""How the budget is divided between the seats."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from pushahead.sending.budget.records import Seat

Key = TypeVar("Key", bound=Hashable)
_ROUNDING = 1e-6


def rates_for(seats: Sequence[Seat], budget: float) -> dict[str, float]:
    """By seat: `high` first, then evenly between reservations, then evenly between each one's workers."""
    wants: dict[str | None, dict[str, float]] = {}
    limits: dict[str | None, float] = {}
    for seat in seats:
        # A seat that is changing hands keeps what it had, so that the others needn't move twice.
        wants.setdefault(seat.reservation, {})[seat.id] = seat.share * budget if seat.called else seat.wants
        limits[seat.reservation] = min(limits.get(seat.reservation, math.inf), seat.limit or math.inf)
    wanted = {name: min(limits[name], sum(own.values())) for name, own in wants.items()}
    high, working = {it.reservation for it in seats if it.high}, {it.reservation for it in seats if not it.called}
    totals = dict.fromkeys(wants, 0.0)
    # What nobody wants is offered round again, so that a worker can find out that it could go faster.
    for demands in (wanted, {name: limits[name] if name in working else 0 for name in wants}):
        for rank in (high, wants.keys() - high):
            spare = budget - sum(totals.values())
            for name, more in fair_shares(spare, {name: demands[name] - totals[name] for name in rank}).items():
                totals[name] += more
    rates: dict[str, float] = {}
    for name, total in totals.items():
        fed = fair_shares(total, wants[name])
        rates |= {seat: rate + (total - sum(fed.values())) / len(fed) for seat, rate in fed.items()}
    return {seat: rate if rate > _ROUNDING else 0 for seat, rate in rates.items()}


def fair_shares(total: float, demands: Mapping[Key, float]) -> dict[Key, float]:
    """Equal shares, except that nobody gets more than it asks for."""
    shares = {}
    for served, name in enumerate(sorted(demands, key=lambda name: demands[name])):
        shares[name] = max(0.0, min(demands[name], total / (len(demands) - served)))
        total -= shares[name]
    return shares


def safe_share(claimed: float, held: float, claimed_by_others: float) -> float:
    """How much of a claim may be used, judged by seats that were read after the claim was written.

    Of two workers that raise their claims at once, at least one sees the other's, so the shares never add up to over 1.
    """
    return min(claimed, max(0.0, held, 1 - claimed_by_others))
