"""Spreads a worker's leased rate evenly over time, and measures how much of it was used."""

import math
from collections import Counter, deque

from pushahead.sending.budget.renewal import Usage

BURST_SECONDS = 0.1  # The most that a worker may catch up after something has held it back.
SHORTEST_MEASURE = 0.5  # Use that is measured over less time than this is mostly noise.


class TokenBucket:
    def __init__(self, now: float, tokens: float = 0) -> None:
        self.rate = 0.0
        self.tokens = tokens
        self.reached = 0.0  # The rate in the last period that was measured.
        self._filled_at = self._measured_at = now
        self._offered = self._wasted = 0.0
        self._sent: Counter[int] = Counter()
        self._last_second: deque[tuple[float, int, float]] = deque()  # When, how many, and at what rate.

    def fill(self, rate: float, now: float, *, excused: bool) -> None:
        """`excused` says that storage kept the worker waiting since the last fill, so that what spilled isn't waste."""
        if rate == math.inf or self.rate == math.inf:
            self.tokens = math.inf if rate == math.inf else 0
        else:
            earned = min(rate, self.rate) * max(0.0, now - self._filled_at)
            kept = min(self.tokens + earned, 1 + rate * BURST_SECONDS)
            self._offered += earned
            if not excused:
                self._wasted += max(0.0, min(earned, self.tokens + earned - kept))
            self.tokens = kept
        self.rate, self._filled_at = rate, now

    def available(self) -> float:
        """The tokens, less whatever catching up would put the last second over its rate."""
        recent = self._last_second
        while recent and recent[0][0] <= self._filled_at - 1:
            recent.popleft()
        highest = max([self.rate, *(rate for _, _, rate in recent)])
        return max(0.0, min(self.tokens, highest + 1 - sum(count for _, count, _ in recent)))

    def take(self, count: int, now: float) -> None:
        self._last_second.append((now, count, self.rate))
        self.tokens -= count
        self._sent[int(now)] += count

    def measure(self, now: float, *, has_more: bool) -> Usage | None:
        """Since it was last measured, unless that was only a moment ago."""
        if now - self._measured_at < SHORTEST_MEASURE:
            return None
        self.reached = self._sent.total() / (now - self._measured_at)
        utilization = 1 - self._wasted / self._offered if self._offered else 1.0
        self._measured_at = now
        self._offered = self._wasted = 0.0
        return Usage(self.unreported(), self.reached, utilization, has_more)

    def unreported(self) -> dict[int, int]:
        sent = dict(self._sent)
        self._sent.clear()
        return sent
