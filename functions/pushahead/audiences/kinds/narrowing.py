"""Picks the query that reads the fewest devices for a segment, and keeps the pick from one step to the next.

Every query runs in key order and covers the whole segment, so any of them can carry on where another stopped.
"""

import math
from datetime import UTC, datetime
from typing import NamedTuple, Self

from pushahead.audiences.segments import Segment
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.queries import Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.people.device_queries import TAGS_A_QUERY, Devices
from pushahead.people.devices import Device


class Bookmark(NamedTuple):
    """Where a scan has got to, and what it settled at its start."""

    after: str
    choice: int  # An index into `candidates`.
    now: datetime

    @classmethod
    def read(cls, cursor: str) -> Self:
        after, choice, now = cursor.split("~")
        return cls(after, int(choice), datetime.fromtimestamp(float(now), UTC))

    def cursor(self) -> str:
        return f"{self.after}~{self.choice}~{self.now.timestamp()}"


def candidates(segment: Segment | None, devices: Devices) -> list[Selection[Device]]:
    """Each holds every device of the segment. Only tags are indexed."""
    if segment is None:
        return [devices.live()]
    found = [devices.live(tag) for tag in segment.tags]
    if segment.any_tags and len(segment.any_tags) <= TAGS_A_QUERY:
        found.append(devices.live_with_any(segment.any_tags))
    return found or [devices.live()]


def narrowest(choices: list[Selection[Device]]) -> tuple[int, tuple[int, bool] | None]:
    """Its index, and its estimate if one was made."""
    if len(choices) == 1:
        return 0, None
    # All at once, so that counts that time out cost one wait between them.
    sizes = side_by_side(_size, choices, threads=len(choices))
    return min(enumerate(sizes), key=lambda it: it[1][0] if it[1] else math.inf)


def _size(devices: Selection[Device]) -> tuple[int, bool] | None:
    try:
        return devices.estimate()
    except Unavailable:  # It only saves reads, so it must not hold up the send.
        return None
