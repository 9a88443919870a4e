"""Of a schedule's runs that quiet hours hold, only the latest is sent.

It is decided as the hours end, since until then the schedule may be edited or paused, and the later run never be made.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from pushahead.cloud.context import Cloud
from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import SUPERSEDED
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Candidates, RecipientFilter
from pushahead.reservations.timetable import Timetable
from pushahead.schedules.schedule import INSTANT, Schedule
from pushahead.values.errors import Gone

EARLY = timedelta(seconds=5)  # A shard can be claimed just before it is due.


def superseded_filter(run: Reservation, cloud: Cloud) -> RecipientFilter | None:
    return _SupersededFilter(run, run.schedule_id, cloud) if run.schedule_id else None


class _SupersededFilter(RecipientFilter):
    def __init__(self, run: Reservation, schedule_id: str, cloud: Cloud) -> None:
        self._run = run
        self._schedule_id = schedule_id
        self._cloud = cloud

    def apply(self, candidates: Candidates) -> None:
        zone, now = candidates.shard.zone, self._cloud.clock.now() + EARLY
        released = self._run.timetable(current_settings(self._cloud)).held_until(zone, by=now)
        later = released and _next_run(self._schedule_id, self._run.time.instant, now, self._cloud)
        if released and later and later.due_in(zone) <= released:
            candidates.stop_reason = SUPERSEDED


def _next_run(id: str, after: datetime, now: datetime, cloud: Cloud) -> Timetable | None:
    """One that has been made, or is due to be. The schedule is read first, so that none slips between the two."""
    schedule = None
    with suppress(Gone):
        schedule = cloud.store.get(Schedule, id)
    for made in Reservations(cloud.store).listed(schedule_id=id, start=after + INSTANT).first(1):
        return made.timetable(current_settings(cloud))
    if schedule and schedule.status == "active":
        time = next(schedule.times(schedule.done_until), None)
        return Timetable(schedule.booking, time, current_settings(cloud)) if time and time.instant <= now else None
    return None
