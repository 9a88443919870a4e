"""Brings over the pushes and schedules that were booked after the backup, so that none is lost or sent again."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.queries import select
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Conflict
from pushahead.operations.restoring.attempts import was_tried
from pushahead.operations.restoring.copying import copy_recipients
from pushahead.operations.restoring.pushes import (
    PARTLY_SENT,
    SENT,
    cancel,
    for_each,
    is_from_before,
    pause,
    restore_pause,
    was_rebooked,
)
from pushahead.project.callers import RESTORER
from pushahead.project.idempotency import StoredAnswer
from pushahead.project.restores import Restore
from pushahead.reservations.chunk_storage import orphaning
from pushahead.reservations.history import recording
from pushahead.reservations.outcomes import Tally
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import UNFINISHED, Reservation
from pushahead.reservations.stops import Cancellation
from pushahead.schedules.schedule import Schedule, Schedules

BOOKED_TWICE = "The database was restored. The old one has this id too, and may have had an edit, a pause or a cancel."
BOOKED_SINCE = "The database was restored. This was booked after the backup, and was copied from the old database."


def jobs(restore: Restore, old: Store, left_behind: set[str]) -> list[Job]:
    """They add to `left_behind` the id of each that can't be copied."""
    since = restore.backup_at or datetime.fromtimestamp(0, UTC)
    ended = select(Reservation, old, ("finished_at", ">=", since), order=("finished_at",))
    return [
        for_each(
            "booked", Reservations(old).listed(statuses=UNFINISHED), partial(_copy_push, restore, old, left_behind)
        ),
        for_each("sent", ended, partial(_use_up_id, restore, old)),
        for_each("new_schedules", Schedules(old).newest(), partial(_copy_schedule, old, left_behind)),
    ]


def _copy_push(restore: Restore, old: Store, left_behind: set[str], theirs: Reservation, cloud: Cloud) -> None:
    """A booking was acknowledged, so it must not be lost. It is paused, since the old database may be damaged."""
    _copy_answer(theirs, old, cloud)
    ours = cloud.store.get(Reservation, theirs.id)
    if ours and not was_rebooked(ours, theirs):
        _check_repeat(ours, theirs, old, restore, cloud)
        return
    if not copy_recipients(theirs.booking.to, old, cloud):
        left_behind.add(theirs.id)
        return
    copy = theirs.unsent().but(version=ours and ours.version, nonces=(), restored_at=restore.found_at)
    if was_tried(theirs, old):
        copy = copy.but(pause=restore_pause(PARTLY_SENT))
    elif copy.paused_by != "person":  # A draft stays one, so that resuming all that are under review can't send it.
        copy = copy.but(pause=restore_pause(BOOKED_SINCE))
    entry = recording("rebooked" if ours else "created", ours, copy, cloud, by=RESTORER)
    unused = [orphaning(owner, cloud) for owner in _owned_by(ours) - _owned_by(copy)] if ours else []
    try_to_enqueue([cloud.store.save(copy.awaiting_start(cloud.clock.now()), entry, *unused)], cloud)


def _copy_schedule(old: Store, left_behind: set[str], theirs: Schedule, cloud: Cloud) -> None:
    if not (theirs.wakes or theirs.paused) or cloud.store.has_ever_held(Schedule, theirs.id):
        return
    if not copy_recipients(theirs.booking.to, old, cloud):
        left_behind.add(theirs.id)
        return
    copy = theirs.but(version=None, nonces=(), wakes={}, paused=True)
    cloud.store.save(copy, recording("created", None, copy, cloud, by=RESTORER))


def _owned_by(push: Reservation) -> set[str]:
    return {push.send_id, *([push.booking.to.stored.id] if push.booking.to.stored else [])}


def _copy_answer(theirs: Reservation, old: Store, cloud: Cloud) -> bool:
    """A Gaurun batch with an Idempotency-Key is known by its stored answer, and not by its reservations."""
    answer = old.get(StoredAnswer, theirs.id.rpartition("-")[0]) if theirs.origin == "gaurun" else None
    if answer:
        with suppress(Conflict):  # This database has it.
            cloud.store.save(answer.but(version=None, nonces=()))
    return answer is not None


def _use_up_id(restore: Restore, old: Store, theirs: Reservation, cloud: Cloud) -> None:
    """For a push that was booked and sent after the backup, so that a repeat of its request can't send it again."""
    has_key = _copy_answer(theirs, old, cloud)
    if not (has_key or theirs.created_from or theirs.last_put):  # Any other request makes a new id each time.
        return
    if not (ours := cloud.store.get(Reservation, theirs.id)):
        if theirs.started_at:
            cloud.store.bury(theirs.but(version=None), "retention")
        else:  # It was cancelled, and a repeat of its request must find it so.
            _copy_cancelled(theirs, old, cloud)
    elif was_rebooked(ours, theirs) and theirs.started_at and ours.status_reason != SENT:
        # The cancel is then no longer its caller's own to take back.
        cloud.store.save(ours.but(cancellation=Cancellation(detail=SENT)))
    else:
        _check_repeat(ours, theirs, old, restore, cloud)


def _copy_cancelled(theirs: Reservation, old: Store, cloud: Cloud) -> None:
    if theirs.booking.to.stored:
        copy_recipients(theirs.booking.to, old, cloud)
    cloud.store.save(theirs.unsent().but(version=None, nonces=(), tally=Tally()))


def _check_repeat(push: Reservation, theirs: Reservation, old: Store, restore: Restore, cloud: Cloud) -> None:
    """For an id that was booked after the backup, and again here before the check had come to it."""
    if is_from_before(push, restore) or push.status not in UNFINISHED:
        return
    same_request = (push.last_put, push.created_from) == (theirs.last_put, theirs.created_from)
    if same_request and theirs.ending not in (None, "cancelled"):
        cancel(push, SENT, cloud)
    else:
        pause(push, PARTLY_SENT if was_tried(theirs, old) else BOOKED_TWICE, restore, cloud)
