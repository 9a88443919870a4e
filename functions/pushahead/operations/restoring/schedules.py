"""Copies the schedules that were made after the backup, pauses those that changed, and holds their overdue runs."""

from functools import partial

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Store
from pushahead.operations.restoring.copying import copy_recipients
from pushahead.operations.restoring.pushes import CHANGED, UNKNOWN, UNSENT, each, restore_pause
from pushahead.project.callers import RESTORER
from pushahead.project.current import current_settings
from pushahead.project.restores import Restore
from pushahead.reservations.history import recording
from pushahead.schedules import edit, occurrences
from pushahead.schedules.schedule import Schedule, Schedules
from pushahead.values.errors import Gone


def jobs(restore: Restore, old: Store | None, left_behind: set[str], cloud: Cloud) -> list[Job]:
    copying = [each("new_schedules", Schedules(old).newest(), partial(_copy_schedule, old, left_behind))] if old else []
    return [*copying, each("schedules", Schedules(cloud.store).newest(), partial(_check_schedule, restore, old))]


def _copy_schedule(old: Store, left_behind: set[str], later: Schedule, cloud: Cloud) -> None:
    if not (later.wakes or later.paused) or cloud.store.has_ever_held(Schedule, later.id):
        return
    if not copy_recipients(later.booking.to, old, cloud):
        left_behind.add(later.id)
        return
    copy = later.but(version=None, nonces=(), wakes={}, paused=True)
    cloud.store.save(copy, recording("created", None, copy, cloud, by=RESTORER))


def _check_schedule(restore: Restore, old: Store | None, schedule: Schedule, cloud: Cloud) -> None:
    if schedule.created_at >= restore.found_at:
        return
    try:
        later = old.get_even_if_deleted(Schedule, schedule.id) if old else None
    except Gone:
        later = schedule.but(paused=True)
    theirs = later or schedule
    edited = (theirs.booking, theirs.cron, theirs.until) != (schedule.booking, schedule.cron, schedule.until)
    pause = restore_pause(CHANGED if edited else UNSENT if later else UNKNOWN)
    now, settings, done_until = cloud.clock.now(), current_settings(cloud), max(schedule.done_until, theirs.done_until)
    schedule = edit.carry_over(schedule, cloud, done_until=done_until, pause=theirs.paused or edited, by=RESTORER)
    while not theirs.paused and (run := schedule.next_run(settings, now)) and run.starts_at <= now:
        schedule = occurrences.make_run(schedule, run, cloud, pause=pause, restored_at=restore.found_at)
