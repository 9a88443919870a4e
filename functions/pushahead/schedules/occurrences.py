"""Makes a schedule's runs. One commit creates a run and moves the schedule past it, so each is made exactly once."""

from functools import partial
from itertools import chain
from typing import Any

from pushahead.booking.storing import new_reservation
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Write
from pushahead.project.current import current_settings
from pushahead.reservations.chunk_storage import read_chunks, stage
from pushahead.reservations.chunks import Recipient
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.edit import ask_if_needed
from pushahead.schedules.schedule import RUN, Run, Schedule
from pushahead.sending.waits import HELD_RECHECK
from pushahead.values.times import rfc3339

RUNS_A_TASK = 50  # Bounds one handler's work when many runs are due together.


def wake(task: Task, cloud: Cloud) -> None:
    for runs_left in range(RUNS_A_TASK, -1, -1):
        if not retrying(partial(_advance, task, cloud, may_run=runs_left > 0)):
            return


def _advance(task: Task, cloud: Cloud, *, may_run: bool) -> bool:
    """Makes the run that is due and returns True, or else leaves the next task."""
    schedule, settings, now = cloud.store.get(Schedule, task.id), current_settings(cloud), cloud.clock.now()
    if schedule is None or RUN not in schedule.wakes:
        return False
    run = schedule.next_run(settings, now)
    if (caught_up := schedule.past_missed_runs(run, settings, now)) != schedule:
        since, schedule = schedule.done_until, cloud.store.save(caught_up)
        log(Event.RUNS_MISSED, schedule=schedule.id, since=rfc3339(since))
    if run is None:
        cloud.store.save(schedule.waking(RUN, None))
        return False
    # A project-wide pause is an outage like any other: afterwards only the latest run is made.
    held = settings.values.paused and run.starts_at <= now
    if may_run and run.starts_at <= now and not held:
        # A run that has outgrown the limit waits by itself. Asking for the schedule keeps more from piling up.
        ask_if_needed(make_run(schedule, run, cloud), cloud)
        return True
    at = now + HELD_RECHECK if held else run.starts_at
    cloud.store.save_if_changed(schedule, waking_at(schedule, RUN, at, cloud, running_task=task.name, held=held))
    return False


def make_run(schedule: Schedule, run: Run, cloud: Cloud, **fields: Any) -> Schedule:
    """`fields` are the reservation's. Returns the schedule, moved past the run. Raises Conflict."""
    id, booking, now = schedule.run_id(run.time), schedule.booking, cloud.clock.now()
    moved_on = schedule.but(done_until=run.time.instant)
    if cloud.store.has_ever_held(Reservation, id):
        return cloud.store.save(moved_on)  # Someone booked this very id by hand, and so has replaced the run.
    writes: list[Write] = []
    if booking.to.stored:
        # Its own copy, so that editing the schedule leaves the run and its results whole.
        chunks = read_chunks(booking.to.stored.chunk_ids(), cloud)
        first = next(chunks)
        pieces = (list(map(Recipient, chunk.addresses)) for chunk in chain([first], chunks))
        stored, writes = stage(pieces, first.kind, cloud, made_at=first.made_at)
        booking = booking.but(to=booking.to.but(stored=stored))
    facts: dict[str, Any] = {"booked_at": schedule.active_since, "started_at": now, "schedule_id": schedule.id}
    if schedule.approval and schedule.is_approved:
        facts |= {"approval": schedule.approval.but(revision=1), "approved_revision": 1}
    else:
        facts |= {"changed_by": schedule.authors}
    by = schedule.edited_by or schedule.created_by
    reservation = new_reservation(id, booking, run.time, run.starts_at, cloud, by=by, **facts, **fields)
    saved, (after,) = cloud.store.save_with(reservation, [moved_on], *writes)
    log(Event.BOOKED, reservation=id, starts_at=rfc3339(run.starts_at), schedule=schedule.id)
    try_to_enqueue([saved], cloud)
    return after
