"""Finds pushes and schedules by name, text or state. Firestore can't search by those, so this reads through them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeVar

from pushahead.cloud.queries import Selection
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from pushahead.web.console.wording import notification

MOST_READ = 1_000  # After these, the page offers to keep looking.
READ_AT_ONCE = 200
_ACCENTS = re.compile("[\u0300-\u036f]")  # Not the marks of other scripts, which make one letter another.
_UNCOMBINED = str.maketrans("øłđı\u2019", "oldi'")  # Unicode doesn't take these apart.

Named = TypeVar("Named", Reservation, Schedule)


def page_named(
    among: Selection[Named],
    words: str | None,
    limit: int,
    cursor: str | None,
    *,
    only: Callable[[Named], bool] = lambda _: True,
) -> tuple[list[Named], str | None]:
    """A page of those that have every one of the words, and that `only` lets through. It may run over `limit`."""
    wanted, matches = _folded(words or "").split(), list[Named]()
    at_once = READ_AT_ONCE if wanted else limit
    for _ in range(MOST_READ // at_once):
        records, cursor = among.page(at_once, cursor)
        matches += [it for it in records if only(it) and (not wanted or _has_all(it, wanted))]
        if cursor is None or len(matches) >= limit:
            break
    return matches, cursor


def _has_all(record: Reservation | Schedule, words: list[str]) -> bool:
    text = _folded(" ".join(_texts(record)))
    return all(word in text for word in words)


def _texts(record: Reservation | Schedule) -> Iterator[str]:
    booking = record.booking
    yield from (record.id, booking.name or "")
    for wording in (booking.wording(), *booking.wordings().values()):
        for text in (notification(wording.message), *(wording.locales or {}).values()):
            yield from (text.get("title") or "", text.get("body") or "")


def _folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNCOMBINED)
