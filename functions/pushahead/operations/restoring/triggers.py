"""Brings over what triggers were waiting to send, and keeps them from sending again what has gone since the backup."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Selection
from pushahead.cloud.store import Store
from pushahead.cloud.writes import deleting, in_commits, overwriting
from pushahead.operations.restoring.pushes import for_each
from pushahead.project.callers import RESTORER
from pushahead.project.restores import Restore
from pushahead.reservations.queries import Reservations
from pushahead.triggers import edit
from pushahead.triggers.records import REPEATS_IGNORED, AllDuePushes, DuePushes, Event, Events, Wait, Waits
from pushahead.triggers.rules import after_push
from pushahead.triggers.trigger import Trigger, Triggers
from pushahead.values.times import EPOCH


def jobs(restore: Restore, old: Store | None, cloud: Cloud) -> list[Job]:
    gone_by = _last_gathered(old) if old else restore.found_at
    gone = [
        _by_page(
            f"gone_{it.kind.collection}", it.due(min(gone_by, restore.found_at)), partial(_drop_what_has_gone, old)
        )
        for it in (Waits(cloud.store), AllDuePushes(cloud.store))
    ]
    if old is None:
        return gone
    since = restore.backup_at or EPOCH
    return [
        for_each("triggers", Triggers(cloud.store).every(), partial(_check_trigger, restore, old)),
        for_each("new_triggers", Triggers(old).every(), partial(_copy_trigger, since)),
        *gone,
        _by_page("events", Events(old).kept_beyond(since + REPEATS_IGNORED), _copy_events),
        _by_page("waits", Waits(old).every(), partial(_copy_waits, since, restore.found_at)),
        _by_page("due_pushes", AllDuePushes(old).every(), partial(_copy_due, since)),
    ]


def _by_page(name: str, records: Selection[Any], act: Callable[[list[Any], Cloud], None]) -> Job:
    """A page that meets a Conflict fails, and the check then makes another pass."""

    def act_on_page(page: list[Any], cloud: Cloud) -> None:
        for some in in_commits(page):
            act(some, cloud)

    return Job(name, records, act_on_page, by_page=True, page=200)


def _last_gathered(old: Store) -> datetime:
    """A push that fell due later was not sent from there, even if it is missing: that database may be damaged."""
    latest = Reservations(old).listed(origins=["trigger"], descending=True).first(100)
    return max((it.created_at for it in latest), default=EPOCH)


def _check_trigger(restore: Restore, old: Store, ours: Trigger, cloud: Cloud) -> None:
    theirs = old.get(Trigger, ours.id)
    is_same = theirs and (theirs.in_history(), theirs.booking) == (ours.in_history(), ours.booking)
    if ours.active_since < restore.found_at and not is_same:
        edit.store("paused", ours, ours.but(paused=True), cloud, by=RESTORER)


def _copy_trigger(since: datetime, theirs: Trigger, cloud: Cloud) -> None:
    if theirs.created_at >= since and not cloud.store.get(Trigger, theirs.id):
        edit.store("created", None, theirs.but(version=None, nonces=(), paused=True), cloud, by=RESTORER)


def _drop_what_has_gone(old: Store | None, page: list[Wait | DuePushes], cloud: Cloud) -> None:
    """With no old database to ask, what fell due before the restore has most likely been sent."""
    theirs: dict[str, Wait | DuePushes] = old.get_all(type(page[0]), [it.id for it in page]) if old else {}
    gone = [it for it in page if it.id not in theirs or theirs[it.id].pushes != it.pushes]
    now = cloud.clock.now()
    writes = [
        it.but(state=after_push(it.state, None, now)).storing() if isinstance(it, Wait) else deleting(it) for it in gone
    ]
    if writes:
        cloud.store.commit(*writes)


def _copy_events(page: list[Event], cloud: Cloud) -> None:
    """They call off what was paid for since, and make a late repeat of a call harmless."""
    cloud.store.commit(*map(overwriting, page))


def _copy_waits(since: datetime, found_at: datetime, page: list[Wait], cloud: Cloud) -> None:
    stored, copies = Waits(cloud.store).get_all(it.id for it in page), []
    for theirs in page:
        ours = stored.get(theirs.id)
        if ours and ours.changed_at >= found_at:  # An event has come here since.
            copy = ours.but(state=ours.state.but(was_sent=ours.state.was_sent or theirs.state.was_sent))
        elif (
            theirs.changed_at >= since or not theirs.pushes
        ):  # An earlier push is here already, or has been dealt with.
            copy = theirs.but(version=ours and ours.version, nonces=ours.nonces if ours else ())
        else:
            continue
        copies += [copy] if copy != ours else []
    if copies:
        cloud.store.save_all(copies)


def _copy_due(since: datetime, page: list[DuePushes], cloud: Cloud) -> None:
    if new := [it for it in page if it.wake_at >= since]:
        cloud.store.commit(*map(overwriting, new))
