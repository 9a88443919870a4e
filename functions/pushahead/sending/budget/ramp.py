"""How high the budget stands: it climbs a step each second for as long as it is really being used."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from pushahead.project.settings import Settings
from pushahead.sending.budget.records import HISTORY_SECONDS, Ramp, Seat

# A budget counts as used when this much of it is. Asking for all of it would let every hiccup hold the ramp down.
IN_USE = 0.9
# Workers report a second late and at different moments, so the budget can be this many steps above their reports.
STEPS_AHEAD = 3
# Messages are whole, so each worker can be one ahead of its share in any second. A low cap has room for few such.
LEAST_RATE_A_WORKER = 5


class Terms(NamedTuple):
    cap: float
    step: float
    max_workers: int

    @classmethod
    def of(cls, settings: Settings, cap: float | None = None) -> Self:
        """`cap` is the traffic plan's, if there is one."""
        step = settings.max_per_second / settings.ramp_seconds if settings.ramp_seconds else math.inf
        cap = min(settings.max_per_second, cap or math.inf)
        return cls(cap, step, min(settings.max_workers, max(1, int(cap / LEAST_RATE_A_WORKER))))

    def budget(self, ramp: Ramp, now: float) -> float:
        return ramp.rate(now, step=self.step, cap=self.cap)


def current_ramp(seats: Sequence[Seat], terms: Terms, now: float) -> Ramp:
    """Every worker applies this rule to the same seats, so they agree with no document to share."""
    if terms.step == math.inf:
        return Ramp(level=terms.cap, since=now)
    ramp = max((seat.ramp for seat in seats), key=lambda it: it.since, default=Ramp())
    budget, second, sent = terms.budget(ramp, now), int(now), Counter[int]()
    for seat in seats:
        sent.update(seat.sent)
    working = [seat for seat in seats if seat.claiming(now)]
    justified = max(
        sent[second - age] / IN_USE + terms.step * min(age + 1, STEPS_AHEAD) for age in range(HISTORY_SECONDS)
    )
    if budget <= justified and any(seat.pressing for seat in working):
        return ramp
    # The best recent second, since the last two are only partly reported and any one can be a hiccup.
    used = max(sum(seat.rate for seat in working), *(sent[second - age] for age in range(HISTORY_SECONDS + 1)))
    level = min(used + terms.step, max(budget, terms.step))
    # Workers that are still arriving have nothing to report, and must not keep putting off the second step.
    return ramp if level == ramp.level == terms.step and now < ramp.since + 1 else Ramp(level=level, since=now)
