"""Watches a reservation's most recent answers, to protect the rest of its audience."""

from collections import deque

from pushahead.cloud.providers.answers import Verdict
from pushahead.reservations.reservation import BreakerMemory

WINDOW = 100
PROBATION = 500  # Answers before a reservation may have a second worker, or more than this many requests open.

BAD_PAYLOAD, OUTAGE, THROTTLED, NEUTRAL = "p", "o", "t", "."
SIGNS = {
    Verdict.BAD_PAYLOAD: BAD_PAYLOAD,
    Verdict.SERVER_ERROR: OUTAGE,
    Verdict.UNANSWERED: OUTAGE,
    Verdict.UNSENT: OUTAGE,
    Verdict.THROTTLED: THROTTLED,
}


class Breaker:
    def __init__(self, memory: BreakerMemory) -> None:
        self._recent = deque(memory.recent, maxlen=WINDOW)
        self._answers = memory.answers
        self._by_variant = {name: deque(recent, maxlen=WINDOW) for name, recent in memory.by_variant.items()}

    @property
    def on_probation(self) -> bool:
        return self._answers < PROBATION

    def accepted(self, count: int) -> None:
        self._answers += count
        self._recent.extend(NEUTRAL * min(count, WINDOW))

    def refused(self, verdict: Verdict) -> str | None:
        """The sign that most recent answers show, if this answer is one of them."""
        sign = SIGNS.get(verdict, NEUTRAL)
        self._answers += 1
        self._recent.append(sign)
        return sign if sign != NEUTRAL and self._recent.count(sign) > WINDOW / 2 else None

    def condemns(self, variant: str, verdict: Verdict) -> bool:
        """Whether most of a variant's own recent answers refuse it. Among all answers they may be a minority."""
        recent = self._by_variant.setdefault(variant, deque(maxlen=WINDOW))
        recent.append(BAD_PAYLOAD if verdict is Verdict.BAD_PAYLOAD else NEUTRAL)
        return verdict is Verdict.BAD_PAYLOAD and recent.count(BAD_PAYLOAD) > WINDOW / 2

    def forget(self) -> None:
        self._recent.clear()

    def memory(self) -> BreakerMemory:
        by_variant = {name: "".join(recent).lstrip(NEUTRAL) for name, recent in self._by_variant.items()}
        recent = "".join(self._recent).lstrip(NEUTRAL)
        return BreakerMemory(recent=recent, answers=min(self._answers, PROBATION), by_variant=by_variant)
