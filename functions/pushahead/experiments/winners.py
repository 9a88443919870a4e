"""Which variant did best, and whether its lead could be chance."""

import math
from collections.abc import Collection, Mapping

from pushahead.reservations.trials import VariantCounts, Winner

SURE_BELOW = 0.05
NEGLIGIBLE = 1e-12
UNEQUAL_BEYOND = 4  # Standard deviations. Equal shares hardly ever differ by more.


def best_of(counts: Mapping[str, VariantCounts]) -> Winner:
    """For the rest of an audience. A variant that was mostly refused or skipped would lose most of them too."""
    most = max(it.accepted for it in counts.values())
    stunted = [
        name
        for name, it in counts.items()
        if it.accepted < most / 2 and most - it.accepted > UNEQUAL_BEYOND * math.sqrt(most + it.accepted)
    ]
    return winner_of(counts, set_aside=stunted)


def winner_of(
    counts: Mapping[str, VariantCounts], chosen: str | None = None, *, set_aside: Collection[str] = ()
) -> Winner:
    """The best open rate, unless a person has chosen. A tie goes to the first name that had anyone accepted."""
    # A push whose outcome is unknown can still be opened.
    tried = {
        name: it.but(opened=min(it.opened, it.accepted))
        for name, it in sorted(counts.items())
        if it.accepted and name not in set_aside
    }
    name = chosen or max(tried, key=lambda it: _rate(tried[it]), default=min(counts))
    if not any(it.opened for it in counts.values()):
        p_value, explanation = (
            1.0,
            f"No open was counted, so nothing shows that {name} is better than any other variant.",
        )
    elif name not in tried or len(tried) == 1:
        p_value, explanation = 1.0, f"Nothing shows how {name} compares with any other variant."
    else:
        p_value, explanation = _compared(name, tried)
    for other in sorted(counts.keys() - tried.keys()) if tried else ():
        accepted = counts[other].accepted
        explanation += f" Variant {other} was left out, since {f'only {accepted:,}' if accepted else 'none'} of its"
        explanation += " pushes were accepted."
    return Winner(
        variant=name,
        chosen_by="person" if chosen else "opens",
        sure=p_value < SURE_BELOW,
        p_value=float(f"{p_value:.3g}"),
        explanation=explanation,
        counts=dict(counts),
    )


def _compared(name: str, tried: Mapping[str, VariantCounts]) -> tuple[float, str]:
    """It must beat every other, so it is set against the one that it is least sure to beat."""
    own = tried[name]
    rival = max((it for it in tried if it != name), key=lambda it: (_chance_of_lead(own, tried[it]), _rate(tried[it])))
    other = tried[rival]
    both = f"{_described(name, own)}, and {_described(rival, other)}."
    if _rate(own) == _rate(other):
        return 1.0, f"{both} They are tied."
    behind = _rate(own) < _rate(other)
    # Any of them might have come first, so the chance of a fluke is multiplied.
    chance = min(1.0, len(tried) * (_chance_of_lead(other, own) if behind else _chance_of_lead(own, other)))
    verdict = "is unlikely to be chance" if chance < SURE_BELOW else "could be chance"
    return (1.0, f"{both} The lead of {rival} {verdict}.") if behind else (chance, f"{both} The difference {verdict}.")


def _rate(counts: VariantCounts) -> float:
    return counts.opened / counts.accepted if counts.accepted else 0.0


def _described(name: str, counts: VariantCounts) -> str:
    return f"{name} was opened by {counts.opened:,} of {counts.accepted:,} ({_rate(counts):.1%})"


def _chance_of_lead(own: VariantCounts, other: VariantCounts) -> float:
    """Fisher's exact test, one-sided. It holds for tiny trials too, where the normal approximation flatters."""
    if _rate(own) <= _rate(other):
        return 1.0
    opened, chance = own.opened + other.opened, 0.0
    ways = _log_choose(own.accepted + other.accepted, opened)
    for ours in range(own.opened, min(opened, own.accepted) + 1):
        term = math.exp(_log_choose(own.accepted, ours) + _log_choose(other.accepted, opened - ours) - ways)
        chance += term
        if term <= chance * NEGLIGIBLE:
            break
    return chance


def _log_choose(count: int, taken: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(taken + 1) - math.lgamma(count - taken + 1)
