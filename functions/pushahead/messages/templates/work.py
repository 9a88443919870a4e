"""Bounds the work of filling in one recipient's message, by counting it. A timer would skip people at random.

Each step has a price, which follows from the sizes of its values. A booking is refused if ordinary values would take
it over the limit, and a recipient is skipped if their own do. Prices are nanoseconds, for the slowest input that is
known, on the machine of docs/reference/performance.md. The benchmark's `slowest_template` checks them.
"""

import re
from typing import Any, NamedTuple

# A message is filled in twice, to filter its recipient and to send it, and the two must take under 5 ms.
MOST_WORK = 1_800_000
EACH_TEXT = 4_000  # For putting one of a message's texts into the request.
ORDINARY_SIZE = 40  # What a booking takes each value's size to be.
MOST_CHARACTERS = 16_384  # Of any value on its way through the filters: twice all of a user's attributes.

_MARKS = re.compile(r"[^\x00-\xff\w]{4,200}")


class Oversized(Exception):
    """A value grew past anything that a push could hold, or the values take too much work."""


class Price(NamedTuple):
    each: int
    per_character: int = 0

    def of(self, size: int) -> int:
        return self.each + self.per_character * size


class Meter:
    """For one recipient."""

    __slots__ = ("left", "lists_read", "longest", "times_read")

    def __init__(self, most: int = MOST_WORK, longest: int = MOST_CHARACTERS) -> None:
        self.left = most
        self.longest = longest
        self.lists_read: dict[int, Any] = {}  # By their ids.
        self.times_read: set[str] = set()  # These are cached, so each is paid for once.

    def spend(self, work: int) -> None:
        """Call it before doing the work."""
        self.left -= work
        if self.left < 0:
            raise Oversized


def work_to_compose(text: str) -> int:
    """Accents get sorted, so a run of them costs by the pair."""
    return 0 if text.isascii() else 400 + 110 * len(text) + sum(12 * len(run) ** 2 for run in _MARKS.findall(text))


def size_of(value: Any) -> int:
    """About its length as JSON."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, list):
        return sum(map(len, value)) + 3 * len(value)
    return value.bit_length() // 3 + 1 if isinstance(value, int) else 24
