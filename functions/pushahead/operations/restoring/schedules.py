"""Pauses the schedules that changed after the backup, and holds every schedule's overdue runs for review."""

from functools import partial

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Store
from pushahead.operations.restoring.pushes import CHANGED, UNKNOWN, UNSENT, for_each, keeping_a_rejection, restore_pause
from pushahead.project.callers import RESTORER
from pushahead.project.current import current_settings
from pushahead.project.restores import Restore
from pushahead.schedules import edit, occurrences
from pushahead.schedules.schedule import Schedule, Schedules
from pushahead.values.errors import Gone


def job(restore: Restore, old: Store | None, cloud: Cloud) -> Job:
    return for_each("schedules", Schedules(cloud.store).newest(), partial(_check_schedule, restore, old))


def _check_schedule(restore: Restore, old: Store | None, schedule: Schedule, cloud: Cloud) -> None:
    if schedule.created_at >= restore.found_at:
        return
    try:
        theirs = old.get_even_if_deleted(Schedule, schedule.id) if old else None
    except Gone:
        theirs = schedule.but(paused=True)
    reason = UNSENT if theirs else UNKNOWN
    schedule, theirs = keeping_a_rejection(schedule, theirs, cloud), theirs or schedule
    edited = (theirs.booking, theirs.cron, theirs.until) != (schedule.booking, schedule.cron, schedule.until)
    done_until = max(schedule.done_until, theirs.done_until)
    stopped = theirs.paused or (theirs.lacks_approval and not schedule.lacks_approval)
    schedule = edit.carry_over(schedule, cloud, done_until=done_until, pause=stopped or edited, by=RESTORER)
    if not theirs.is_paused:
        _hold_overdue_runs(schedule, CHANGED if edited else reason, restore, cloud)


def _hold_overdue_runs(schedule: Schedule, reason: str, restore: Restore, cloud: Cloud) -> None:
    settings, now = current_settings(cloud), cloud.clock.now()
    while (run := schedule.next_run(settings, now)) and run.starts_at <= now:
        schedule = occurrences.make_run(schedule, run, cloud, pause=restore_pause(reason), restored_at=restore.found_at)
