"""Makes history entries, and takes erased people's texts out of them.

Each entry is a new document that needs no read, so it can't make its commit conflict.
"""

from contextlib import suppress
from itertools import chain

from pushahead.cloud.logs import Event, log
from pushahead.cloud.project import Cloud
from pushahead.cloud.writes import Write, overwriting
from pushahead.model.chunks import ErasedAt
from pushahead.model.history import Action, Change
from pushahead.model.reservations import Reservation
from pushahead.model.schedules import Schedule
from pushahead.values.errors import Gone

ENTRIES_A_PAGE = 20  # An entry can be most of a megabyte.


def new_change(action: Action, cloud: Cloud, *, by: str) -> Change:
    return Change(id=cloud.new_id(), at=cloud.clock.now(), by=by, action=action)


def recording(
    action: Action,
    before: Reservation | Schedule | None,
    after: Reservation | Schedule | None,
    cloud: Cloud,
    *,
    by: str,
) -> Write:
    """For the commit that saves `after`."""
    return overwriting(new_change(action, cloud, by=by).of(before, after))


def record_erasure(action: Action, cloud: Cloud, *, by: str, devices: int, everything: bool = False) -> None:
    """It says that someone was erased, and never who."""
    log(Event.ERASED, action=action, devices=devices, everything=everything, by=by)
    after = {"devices": 0} | ({"everything": True} if everything else {})
    cloud.store.commit(overwriting(new_change(action, cloud, by=by).between({"devices": devices}, after)))


def forget_readers(entry: Change, erased: ErasedAt, cloud: Cloud) -> None:
    """Finds even the text of a push that has since been edited to reach someone else. Raises Conflict."""
    subject: Reservation | Schedule | None = None
    with suppress(Gone):
        if entry.reservation_id:
            subject = cloud.store.get(Reservation, entry.reservation_id)
        elif entry.schedule_id:
            subject = cloud.store.get(Schedule, entry.schedule_id)
    # An edit after the erasure can still hold a text from before it.
    since = subject.created_at if subject else entry.at
    if hashes := {hashed for side in entry.readers for hashed in side if hashed in erased and since <= erased[hashed]}:
        cloud.store.save(entry.without_readers(hashes))


def forget_texts(cloud: Cloud, *, reservation_id: str | None = None, schedule_id: str | None = None) -> None:
    """Of one push or one schedule. A schedule's runs may have gone to others, and are left alone. Raises Conflict."""
    entries = cloud.history.newest(reservation_id=reservation_id, schedule_id=schedule_id)
    for entry in chain.from_iterable(entries.in_pages(ENTRIES_A_PAGE)):
        if entry.reservation_id == reservation_id and entry.without_text() != entry:
            cloud.store.save(entry.without_text())
