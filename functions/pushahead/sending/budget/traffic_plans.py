"""Staged traffic: the budget climbs a plan's steps by the clock, and steps back while FCM looks unwell."""

from typing import Literal, NamedTuple

from pydantic import Field

from pushahead.project.settings import Rollback, TrafficPlan
from pushahead.values.stored import Stored, Value

MIN_ANSWERS = 20  # Fewer say nothing about a 95th percentile.
LONGEST_WINDOW = 60.0  # The most seconds of answers that are judged together.
SHORTEST_HOLD = 20.0  # Outlasts a request's timeout, during which a worker has nothing to report.
# Trouble is remembered through this many idle seconds, so that a daily campaign that is always slow steps back.
LONGEST_SILENCE = 2 * 86_400.0


class Health(NamedTuple):
    """Answers that workers saw. Dead addresses and other faults of one recipient are not errors."""

    answers: int = 0
    slow: int = 0  # Over the plan's p95_ms.
    errors: int = 0


class Stage(Value, frozen=True):
    """Where a plan stands."""

    step: int = Field(description="Counted from 1.")
    steps: int
    phase: Literal["ramping", "soaking", "complete"]
    max_per_second: int
    reason: str


class PlanProgress(Stored, frozen=True):
    """What has happened to a plan since it was set. The clock does the rest, but stands still during trouble."""

    plan_set_at: float
    at: float  # When answers last came in. `step` and `elapsed` are as they were then.
    step: int = 0
    elapsed: float = 0
    stepped_back: str | None = None  # Why it is on `step`, if not by climbing.
    window: Health = Health()  # Answers that are still to be judged.
    window_began: float = 0
    trouble: str | None = None
    trouble_began: float = 0

    def stage(self, plan: TrafficPlan, now: float) -> Stage:
        last_heard = self._after_silence(plan, now)
        progress = last_heard._moved_to(plan, now)
        step, steps = plan.steps[progress.step], len(plan.steps)
        phase: Literal["ramping", "soaking", "complete"] = "soaking"
        if progress.elapsed < step.ramp_seconds:
            phase = "ramping"
        elif progress.step == steps - 1 and progress.elapsed >= step.ramp_seconds + step.soak_seconds:
            phase = "complete"
        reasons = [f"Stepped back: {progress.stepped_back}."] if progress.stepped_back else []
        if progress.trouble and now <= last_heard._held_until(plan):
            reasons.append(f"Not climbing while unhealthy: {progress.trouble}.")
        elif progress.trouble:
            reasons.append(f"The last answers were unhealthy: {progress.trouble}.")
        reason = " ".join(reasons) or "On schedule."
        return Stage(
            step=progress.step + 1, steps=steps, phase=phase, max_per_second=progress._rate(plan), reason=reason
        )

    def observe(self, plan: TrafficPlan, seen: Health, now: float) -> tuple["PlanProgress", bool]:
        """The progress after these answers, and whether they made it step back."""
        if not seen.answers:
            return self, False
        progress, limits = self._after_silence(plan, now)._moved_to(plan, now), plan.rollback
        progress = progress.but(window=Health(*(sum(pair) for pair in zip(progress.window, seen, strict=True))))
        if not _has_enough_answers(progress.window, limits) or now - progress.window_began < _window_seconds(limits):
            return progress, False
        progress = progress._judged(limits)
        if progress.trouble is None or now - progress.trouble_began < limits.for_seconds:
            return progress, False
        rate = progress._rate(plan)
        back = next((n for n in reversed(range(progress.step)) if plan.steps[n].max_per_second <= rate), None)
        if back is None:
            return progress, False
        # Skip that step's ramp, and start its time at the full rate again.
        elapsed = plan.steps[back].ramp_seconds
        return progress.but(step=back, elapsed=elapsed, stepped_back=progress.trouble, trouble_began=now), True

    def _after_silence(self, plan: TrafficPlan, now: float) -> "PlanProgress":
        """The end of a send is judged as of its own time: it says nothing about how FCM is now."""
        limits, silence = plan.rollback, now - self.at
        progress = self
        if silence > max(SHORTEST_HOLD, _window_seconds(limits)) and _has_enough_answers(self.window, limits):
            progress = self._judged(limits)
        if silence > max(LONGEST_SILENCE, 2 * limits.for_seconds):
            progress = progress._moved_to(plan, now).but(window=Health(), trouble=None)
        return progress

    def _judged(self, limits: Rollback) -> "PlanProgress":
        began = self.trouble_began if self.trouble else self.at
        return self.but(
            window=Health(), window_began=self.at, trouble=_trouble(self.window, limits), trouble_began=began
        )

    def _held_until(self, plan: TrafficPlan) -> float:
        """With nothing being sent, a plan runs by the clock again."""
        return self.at + (max(SHORTEST_HOLD, plan.rollback.for_seconds) if self.trouble else 0)

    def _moved_to(self, plan: TrafficPlan, now: float) -> "PlanProgress":
        index, elapsed = self.step, self.elapsed + max(0.0, now - self._held_until(plan))
        for step in plan.steps[index:-1]:
            if elapsed <= step.ramp_seconds + step.soak_seconds:
                break
            index, elapsed = index + 1, elapsed - step.ramp_seconds - step.soak_seconds
        stepped_back = self.stepped_back if index == self.step else None
        return self.but(at=max(self.at, now), step=index, elapsed=elapsed, stepped_back=stepped_back)

    def _rate(self, plan: TrafficPlan) -> int:
        step, below = plan.steps[self.step], plan.steps[self.step - 1].max_per_second if self.step else 0
        climbed = self.elapsed / step.ramp_seconds if self.elapsed < step.ramp_seconds else 1
        return max(1, round(below + (step.max_per_second - below) * climbed))


def _window_seconds(limits: Rollback) -> float:
    return min(LONGEST_WINDOW, limits.for_seconds / 4)


def _has_enough_answers(window: Health, limits: Rollback) -> bool:
    """A single error among few answers is over most limits, and is no evidence either way."""
    return window.answers >= MIN_ANSWERS and not (window.errors == 1 and 0 < limits.error_rate * window.answers < 1)


def _trouble(window: Health, limits: Rollback) -> str | None:
    if window.slow > 0.05 * window.answers:
        return f"p95 latency over {limits.p95_ms:g} ms"
    if window.errors > limits.error_rate * window.answers:
        return f"error rate {window.errors / window.answers:.1%}, over {limits.error_rate:.1%}"
    return None


def current_progress(stored: PlanProgress | None, plan_set_at: float) -> PlanProgress:
    if stored and stored.plan_set_at == plan_set_at:
        return stored
    return PlanProgress(plan_set_at=plan_set_at, at=plan_set_at)
