"""Runs that are not reservations yet: those ahead, and those that a stop, quiet hours or a peak is holding."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import overwriting
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.history import new_change
from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import INSTANT, Run, Schedule, Schedules
from pushahead.values.cron import runs_after
from pushahead.values.errors import WrongState
from pushahead.values.times import rfc3339

LONGEST_HOLD = timedelta(hours=26)  # Quiet hours last under a day, even across a change of the clocks.
SCHEDULES_READ = 200
MOST_WAITING = 100


def runs_to_come(schedule: Schedule, settings: StoredSettings, now: datetime) -> Iterator[Run]:
    while schedule.wakes and (run := schedule.next_run(settings, now)):
        yield run
        schedule = schedule.but(done_until=run.time.instant)


def is_waiting(run: Run, now: datetime) -> bool:
    return min(run.time.instant, run.starts_at) <= now


def waiting_runs(schedule: Schedule, settings: StoredSettings, now: datetime) -> list[Run]:
    runs = takewhile(lambda run: is_waiting(run, now), runs_to_come(schedule, settings, now))
    return list(islice(runs, MOST_WAITING))


def due_soon(cloud: Cloud) -> list[Schedule]:
    """Any schedule with a waiting run is among these."""
    return Schedules(cloud.store).to_repair(cloud.clock.now() + LONGEST_HOLD).page(SCHEDULES_READ)[0]


def skip(id: str, through: datetime, cloud: Cloud, *, by: Caller) -> Reservation | None:
    """Drops the waiting runs planned up to `through`. If that run has been made meanwhile, it is returned instead."""

    def skip_runs(schedule: Schedule) -> Reservation | None:
        assert schedule.booking.time_zone
        if through <= schedule.done_until:
            time = next(
                runs_after(schedule.cron, schedule.booking.time_zone, max(through, schedule.created_at) - INSTANT)
            )
            return cloud.store.get(Reservation, schedule.run_id(time)) if time.instant == through else None
        now = cloud.clock.now()
        if through > max([now, *(run.time.instant for run in waiting_runs(schedule, current_settings(cloud), now))]):
            raise WrongState("not_waiting", "That run is not waiting. To stop later runs, pause the schedule.")
        change = new_change("cancelled", cloud, by=by).between({"run": rfc3339(through)}, {}).but(schedule_id=id)
        # Its task stays as it is, and finds the next run when it goes off.
        cloud.store.save(schedule.but(done_until=through), overwriting(change))
        return None

    return cloud.store.update(Schedule, id, skip_runs)
