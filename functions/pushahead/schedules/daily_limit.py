"""Keeps a change of a schedule's times from sending a day's push a second time."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import takewhile

from pushahead.cloud.context import Cloud
from pushahead.reservations.queries import Reservations
from pushahead.schedules.schedule import INSTANT, Schedule
from pushahead.values.zones import at_wall, wall_at, zone


def without_added_runs(before: Schedule, after: Schedule, cloud: Cloud) -> Schedule:
    """Skips the earliest of the day's new times, as far as they would add to the runs that it has had."""
    if (after.cron, after.booking.time_zone) == (before.cron, before.booking.time_zone):
        return after
    moment = max(before.done_until, cloud.clock.now())  # A run at local time is made up to a day early.
    for name in sorted({str(before.booking.time_zone), str(after.booking.time_zone)}):
        midnight = datetime.combine(wall_at(moment, zone(name)).date(), time())
        start, end = (at_wall(midnight + timedelta(days=days), zone(name)) for days in (0, 1))
        if not (made := Reservations(cloud.store).listed(schedule_id=before.id, start=start, until=end).count()):
            continue
        allowed = len(list(_times(before, after.done_until, end)))
        if allowed:  # The day is not over, so it may have as many as the new times give a whole day.
            allowed = max(allowed, len(list(_times(after, start - INSTANT, end))) - made)
        ahead = list(_times(after, after.done_until, end))
        if len(ahead) > allowed:
            after = after.but(done_until=ahead[-allowed - 1])
    return after


def _times(schedule: Schedule, after: datetime, end: datetime) -> Iterator[datetime]:
    return takewhile(lambda instant: instant < end, (it.instant for it in schedule.times(after)))
