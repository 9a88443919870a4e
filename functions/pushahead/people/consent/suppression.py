"""The addresses that a list can't simply be sent to, in few enough documents for a send to read them all.

A page has a field for each such address, named after its hash, so no opt-out ever conflicts with another.
The list only repeats what devices and tombstones say. So a page that grows too large can be emptied, and all of its
addresses are then looked up.
"""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum

from pushahead.cloud import number_maps
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Write
from pushahead.people.devices import Device
from pushahead.people.tombstones import Tombstone
from pushahead.values.groups import in_groups

COLLECTION = "flags"
PAGE_DIGITS = 2  # Of a hash, so there are 256 pages. More would cost every send, and fewer would hold too little.
MOST_A_PAGE = 10_000  # A fifth of what a document holds, which leaves room for a day's growth.
OVERFULL = "overfull"
PAGES_A_READ = 16  # Bounds memory.
READS_AT_ONCE = 4
FEW_PAGES = 4


class Suppression(IntEnum):
    SKIP = 0  # It has opted out, or was erased.
    LOOK_UP = 1  # Its device has moved, or its page can't say.


def suppressions_of(records: Iterable[Device | Tombstone]) -> dict[str, Suppression]:
    """By hash."""
    found = dict[str, Suppression]()
    for record in records:
        if isinstance(record, Device):
            own, *former = record.hashes
            for hashed in former:
                found.setdefault(hashed, Suppression.LOOK_UP)
            if record.said_no:
                found[own] = Suppression.SKIP
        elif record.is_of_an_address:
            found[record.id] = Suppression.SKIP
    return found


def suppression_writes(before: Mapping[str, Suppression], after: Mapping[str, Suppression]) -> list[Write]:
    pages: dict[str, dict[str, int | None]] = {}
    for hashed in sorted(before.keys() | after.keys()):
        if before.get(hashed) != after.get(hashed):
            # A field's name can't begin with a digit.
            pages.setdefault(hashed[:PAGE_DIGITS], {})[f"m{hashed}"] = after.get(hashed)
    return [number_maps.changing(COLLECTION, key, fields) for key, fields in pages.items()]


def empty_overfull_pages(store: Store) -> None:
    for pages in number_maps.read_in_pages(COLLECTION, PAGES_A_READ, store):
        for key in [key for key, fields in pages.items() if len(fields) > MOST_A_PAGE]:
            store.commit(number_maps.replacing(COLLECTION, key, {OVERFULL: 1}))


class SuppressionList:
    """Reads each page when it is first needed, and never again. So keep it no longer than a worker run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pages: dict[str, Sequence[int] | None] = {}  # As `_packed` gives them.
        self._has_all = self._has_sampled = False

    def read(self, hashes: Iterable[str]) -> None:
        wanted = sorted({hashed[:PAGE_DIGITS] for hashed in hashes} - self._pages.keys())
        if len(wanted) > FEW_PAGES // 2 and not self._has_sampled:
            self._sample()
        if self._has_all:
            return
        unread = [key for key in wanted if key not in self._pages]
        for pages in side_by_side(self._fetch, in_groups(unread, PAGES_A_READ), threads=READS_AT_ONCE):
            self._pages |= pages

    @property
    def is_empty(self) -> bool:
        """Whether the project suppresses no address at all."""
        if not self._has_sampled:
            self._sample()
        return self._has_all and not self._pages

    def of(self, hashes: Collection[str]) -> dict[str, Suppression]:
        """For those that have one."""
        self.read(hashes)
        found = {}
        for hashed in hashes:
            page = self._pages.get(hashed[:PAGE_DIGITS], ())
            if page is None:
                found[hashed] = Suppression.LOOK_UP
            elif page:
                number = int(hashed, 16)
                at = bisect_left(page, number << 1)
                if at < len(page) and page[at] >> 1 == number:
                    found[hashed] = Suppression(page[at] & 1)
        return found

    def _sample(self) -> None:
        """A query is billed only for what it finds, so a project with few pages pays next to nothing."""
        first = next(number_maps.read_in_pages(COLLECTION, FEW_PAGES, self._store), {})
        self._pages |= {key: _packed(fields) for key, fields in first.items()}
        self._has_sampled = True
        self._has_all = len(first) < FEW_PAGES

    def _fetch(self, keys: Sequence[str]) -> dict[str, Sequence[int] | None]:
        found = {key: _packed(fields) for key, fields in number_maps.read(COLLECTION, keys, self._store)}
        return {key: found.get(key, ()) for key in keys}


def _packed(fields: Mapping[str, int]) -> Sequence[int] | None:
    """Each hash as a number, in order, with its Suppression as the last bit. None if the page has been emptied."""
    if OVERFULL in fields:
        return None
    return array("Q", sorted(int(name[1:], 16) << 1 | kind for name, kind in fields.items()))
