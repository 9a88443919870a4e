"""The figures behind the chart of a send's rate."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

from pushahead.reservations.outcomes import Tally

FEWEST_SLOTS = 30  # So that a short send isn't drawn as a few slabs.


class Bar(NamedTuple):
    slot: int
    at: datetime
    rate: float


class Chart(NamedTuple):
    bars: list[Bar]
    slots: int
    interval: int  # The seconds that each bar is the average of.
    peak: float  # The highest bar.
    top: float  # The round number at the top of the axis.
    start: datetime
    end: datetime


def rate_chart(tally: Tally) -> Chart | None:
    if sum(tally.requests.values()) < 2:
        return None
    first = min(tally.requests)
    bars = [
        Bar((second - first) // tally.interval, datetime.fromtimestamp(second, UTC), sent / tally.interval)
        for second, sent in sorted(tally.requests.items())
    ]
    peak, slots = max(bar.rate for bar in bars), max(FEWEST_SLOTS, bars[-1].slot + 1)
    magnitude = 10.0 ** math.floor(math.log10(peak))
    top = next(step * magnitude for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * magnitude >= peak)
    end = datetime.fromtimestamp(first + slots * tally.interval, UTC)
    return Chart(bars, slots, tally.interval, peak, top, bars[0].at, end)
