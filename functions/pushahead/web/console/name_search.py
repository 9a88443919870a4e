"""Finds pushes and schedules by name or text. Firestore can't search within a text, so this reads through them."""

import unicodedata
from typing import TypeVar

from pushahead.cloud.queries import Selection
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from pushahead.web.console.wording import notification

READ_AT_ONCE, READS = 200, 5  # After a thousand, the page offers to keep looking.

Named = TypeVar("Named", Reservation, Schedule)


def page_named(
    among: Selection[Named], words: str | None, limit: int, cursor: str | None
) -> tuple[list[Named], str | None]:
    """A page of those that have every one of the words. With no words, it is a plain page."""
    if not words:
        return among.page(limit, cursor)
    wanted, matches = _folded(words).split(), list[Named]()
    for _ in range(READS):
        records, cursor = among.page(READ_AT_ONCE, cursor)
        for record in records:
            shown = notification(record.booking.message)
            text = _folded(" ".join((record.booking.name or "", shown["title"], shown["body"], record.id)))
            if all(word in text for word in wanted):
                matches.append(record)
        if cursor is None or len(matches) >= limit:
            break
    return matches, cursor


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
