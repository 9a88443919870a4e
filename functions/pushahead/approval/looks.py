"""What has changed since an approver last looked."""

from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import Literal, NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.writes import Conflict
from pushahead.project.callers import Caller
from pushahead.project.history import ENTRIES_A_PAGE, Change, Difference, History
from pushahead.reservations.approvals import Look
from pushahead.reservations.booked import Booked

MOST_ENTRIES = 200
REVISING = ("edited", "amended", "rebooked")  # The actions that each make one revision.


class Changes(NamedTuple):
    since: Literal["look", "approval"]
    differences: dict[str, Difference]  # By field, as in the history.
    by: list[str]
    is_whole: bool  # False if the history no longer has every edit.


def changes_for(viewer: Caller, record: Booked, cloud: Cloud) -> Changes | None:
    """Also notes that they have now seen it. None if they have seen no earlier revision, and none was approved."""
    seen = _look(viewer, record, cloud).previous
    if not (since := seen or record.approved_revision):
        return None
    entries = _edits_after(since, record, cloud)
    differences: dict[str, Difference] = {}
    for entry in entries:  # Newest first.
        differences |= {name: it.but(after=differences.get(name, it).after) for name, it in entry.changes.items()}
    # One list can replace another of the same size, which the history shows as two equal counts.
    kept = {
        name: it for name, it in differences.items() if name != "status" and (it.before != it.after or name == "to")
    }
    by = list(dict.fromkeys(entry.by.name for entry in reversed(entries)))
    return Changes("look" if seen else "approval", kept, by, is_whole=len(entries) == record.revision - since)


def _look(viewer: Caller, record: Booked, cloud: Cloud) -> Look:
    """The look before this revision is kept, so that loading the page again still shows the changes."""
    last = record.looks.get(viewer.name)
    if last and last.latest == record.revision:
        return last
    look = Look(latest=record.revision, previous=last.latest if last else 0)
    with suppress(Conflict, Unavailable):  # They are then shown more changes next time, and never fewer.
        cloud.store.save(record.but(looks=record.looks | {viewer.name: look}))
    return look


def _edits_after(revision: int, record: Booked, cloud: Cloud) -> list[Change]:
    pages = History(cloud.store).newest(**{record.history_key: record.id}).in_pages(ENTRIES_A_PAGE)
    # A schedule's history has its runs' entries too.
    keys = {"reservation_id": None} | record.history_keys()
    own = (it for it in islice(chain.from_iterable(pages), MOST_ENTRIES) if it.reservation_id == keys["reservation_id"])
    edits = (it for it in own if it.action in REVISING and (it.revision or 0) <= record.revision)
    return list(takewhile(lambda it: (it.revision or 0) > revision, edits))
