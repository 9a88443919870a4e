"""Takes the text of an erased person's pushes out of the history. Every step is safe to repeat."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from pushahead.cloud.collections.selection import Selection
from pushahead.cloud.project import Cloud
from pushahead.cloud.store import retrying
from pushahead.model.history import Change
from pushahead.people.erasure.records import Erasure

ENTRIES_A_PAGE = 20  # An entry can be most of a megabyte.


def blank_addressed_to(erasure: Erasure, cloud: Cloud) -> None:
    """Finds even the text of a push that has since been edited to reach someone else."""
    marks = {erasure.mark, *erasure.addresses}
    for mark in marks:
        _rewrite(cloud.history.reaching(mark), partial(Change.without_readers, marks=marks), cloud)


def blank_reservation(id: str, cloud: Cloud) -> None:
    _rewrite(cloud.history.newest(reservation_id=id), Change.without_text, cloud)


def blank_schedule(id: str, cloud: Cloud) -> None:
    """Its runs may have gone to others, so each answers for its own entries."""
    _rewrite(cloud.history.newest(schedule_id=id), lambda it: it if it.reservation_id else it.without_text(), cloud)


def _rewrite(entries: Selection[Change], blanked: Callable[[Change], Change], cloud: Cloud) -> None:
    def attempt() -> None:
        for entry in chain.from_iterable(entries.in_pages(ENTRIES_A_PAGE)):
            if (after := blanked(entry)) != entry:
                cloud.store.save(after)

    retrying(attempt)
