"""Deletes what has passed retention, and what nothing refers to any more."""

from contextlib import suppress
from datetime import timedelta

from pushahead.cloud.chunk_storage import orphaning
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.lookup import in_use
from pushahead.cloud.project import Cloud
from pushahead.cloud.tasks import CHORES, Task
from pushahead.cloud.writes import Write, deleting
from pushahead.model.chunks import Orphan
from pushahead.model.history import Change
from pushahead.model.opens import OPENS
from pushahead.model.records import Record
from pushahead.model.reservations import Reservation
from pushahead.people.caps.pages import CapPages
from pushahead.people.consent.withdrawals import WITHDRAWALS_KEPT, Withdrawals
from pushahead.sweeping.paged_jobs import Job
from pushahead.values.errors import Gone

CLEAR_OPENS = "clear_opens"  # A send can have millions, so deleting them is a chore with its own tasks.


def retention_jobs(cloud: Cloud) -> list[Job]:
    now, retention = cloud.clock.now(), timedelta(days=cloud.settings().values.retention_days)
    return [
        Job("retired", cloud.reservations.finished_by(now - retention), _retire),
        Job("history", cloud.history.kept_since(now - retention), _age),
        Job("orphans", cloud.orphans.due(now), _clear_orphan),
        Job("caps", CapPages(cloud.store).stale(now), _forget),
        Job("withdrawals", Withdrawals(cloud.store).until(now - WITHDRAWALS_KEPT), _forget),
    ]


def _retire(reservation: Reservation, cloud: Cloud) -> None:
    """The tombstone comes first, and its children are a later job's orphans, so nobody sees it half deleted."""
    if in_use(f"unsent_of/{reservation.id}", cloud):
        return
    stored, already_due = reservation.booking.to.stored, -timedelta(hours=1)
    owners = [reservation.send_id, *([stored.id] if stored else [])]
    orphans = [orphaning(owner, cloud, grace=already_due) for owner in owners]
    if reservation.booking.track:  # These wait for the next sweep, since an instance with the key may yet add one.
        orphans.append(orphaning(OPENS + reservation.send_id, cloud))
    cloud.store.bury(reservation, "retention", *orphans)


def _age(change: Change, cloud: Cloud) -> None:
    """An entry stays for as long as its reservation does, even one that was booked years ahead."""
    with suppress(Gone):
        if reservation := change.reservation_id and cloud.store.get(Reservation, change.reservation_id):
            cloud.store.save(change.but(kept_from=reservation.finished_at or cloud.clock.now()))
            return
    _forget(change, cloud)


def _clear_orphan(orphan: Orphan, cloud: Cloud) -> None:
    if orphan.id.startswith(OPENS):
        _call_clear_opens(orphan.id.removeprefix(OPENS), cloud)
        return
    # Writing to it first means that a stalled booking can no longer publish the list that is about to go.
    orphan = cloud.store.save(orphan)
    cloud.shards.of(orphan.id).delete_all()
    cloud.chunks.of(orphan.id).delete_all()
    cloud.store.commit(deleting(orphan))


def clear_opens(cloud: Cloud, *, place: str) -> None:
    """`place` is a send's id, and the key to carry on after. Its orphan goes last, in case a task is lost."""
    ends_at, (send_id, _, after) = cloud.clock.seconds() + WORK_SECONDS, place.partition("~")
    while after := cloud.opens.delete_some_of(send_id, after):
        if cloud.clock.seconds() >= ends_at:
            _call_clear_opens(f"{send_id}~{after}", cloud)
            return
    cloud.store.commit(Write(Orphan.collection, Orphan.key(OPENS + send_id), None))


def _call_clear_opens(place: str, cloud: Cloud) -> None:
    cloud.tasks.create(Task(kind=CHORES, id=CLEAR_OPENS, detail=place), "chores", cloud.clock.now())


def _forget(record: Record, cloud: Cloud) -> None:
    cloud.store.commit(deleting(record))
