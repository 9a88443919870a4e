"""Brings what is already booked in line with a change to the categories' quiet hours or the project's zone."""

from collections import Counter
from datetime import datetime, timedelta
from typing import get_args

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.wakes import Wake
from pushahead.operations.revisiting import revisit_booked
from pushahead.project.current import current_settings
from pushahead.project.settings import StoredSettings
from pushahead.reservations.queries import Reservations, Shards
from pushahead.reservations.reservation import UNFINISHED, Reservation
from pushahead.reservations.shards import SHARDS_A_PAGE, Shard
from pushahead.reservations.timetable import Timetable, lifetime
from pushahead.schedules.schedule import RUN, Schedule
from pushahead.triggers.listeners import MOST_TRIGGERS, triggers_in_use
from pushahead.triggers.trigger import Triggers
from pushahead.values.addresses import Provider
from pushahead.values.errors import Invalid

RETIME = "retime"
RETIME_AFTER = timedelta(seconds=5)  # By then no instance books by the old settings.
MOST_CHECKED = 1_000


def bear_on_times(before: StoredSettings, after: StoredSettings) -> bool:
    def rules(settings: StoredSettings) -> object:
        categories = (settings.removed | settings.values.categories).items()
        return settings.values.time_zone, {name: it.quiet_hours for name, it in categories if it.quiet_hours}

    return rules(before) != rules(after)


def check_zones(before: StoredSettings, after: StoredSettings, cloud: Cloud) -> None:
    """Refuses a change that would leave a booked push with quiet hours and no clock to go by."""
    if after.values.time_zone or not bear_on_times(before, after):
        return
    booked, more = Reservations(cloud.store).listed(statuses=UNFINISHED).page(MOST_CHECKED)
    triggers = Triggers(cloud.store).every().first(MOST_TRIGGERS) if triggers_in_use(cloud) else []
    now, advice = cloud.clock.now(), "give a name such as Asia/Tokyo"
    named = [(it.id, it.booking, it.time) for it in booked] + [
        (f"the trigger {it.id}", it.booking, it.time_at(now)) for it in triggers
    ]
    for name, booking, time in named:
        if Timetable(booking, time, after).lacks_zone and not Timetable(booking, time, before).lacks_zone:
            raise Invalid("time_zone", f"is needed, because {name} would have quiet hours and no zone; {advice}")
    if more:
        raise Invalid("time_zone", f"is needed, because some of the booked pushes may have no zone; {advice}")


def retime(cloud: Cloud, *, place: str = "") -> Counter[str]:
    """Sending heeds the hours by itself. This moves the starts that they set, and so the expiries that follow."""
    return revisit_booked(RETIME, _retime_push, _retime_schedule, cloud, place=place)


def _retime_push(push: Reservation, cloud: Cloud) -> None:
    now, timetable = cloud.clock.now(), push.timetable(current_settings(cloud))
    if push.editable:
        # One that was being held starts now. Counted from its booked time, it might have expired.
        if (starts_at := max(timetable.first_start(), min(now, push.starts_at))) != push.starts_at:
            try_to_enqueue([cloud.store.save(push.but(starts_at=starts_at).awaiting_start(now))], cloud)
    elif (push.booking.category or timetable.quiet) and push.plan.complete and push.status in UNFINISHED:
        for provider in get_args(Provider):
            for page in Shards(cloud.store).open(push.send_id, provider).in_pages(SHARDS_A_PAGE):
                push = _save_moved(push, [it for shard in page if (it := _moved(shard, push, timetable, now))], cloud)


def _moved(shard: Shard, push: Reservation, timetable: Timetable, now: datetime) -> Shard | None:
    """With its new start. One that has begun is only woken, in case quiet hours have put it to rest."""
    if shard.waits or shard.lease:
        return None
    if (old := shard.expires_at - lifetime(push.booking).total_seconds()) <= now.timestamp():
        resting = shard.wake_at and shard.slot.begin <= now.timestamp() < shard.wake_at.timestamp()
        return shard.but(wake_at=now) if resting else None
    start = timetable.clear_from(max(timetable.due_in(shard.zone), now), shard.zone)
    shift = round(start.timestamp() - old, 3)
    return shard.moved_by(shift) if shift else None


def _save_moved(push: Reservation, shards: list[Shard], cloud: Cloud) -> Reservation:
    if not shards:
        return push
    saved, _ = cloud.store.save_with(push.with_shards(shards, cloud.clock.now()), shards)
    return try_to_enqueue([saved], cloud)[0]


def _retime_schedule(schedule: Schedule, cloud: Cloud) -> None:
    now, wake = cloud.clock.now(), schedule.wakes.get(RUN)
    if not wake or wake.held or wake.at <= now:
        return
    freed = schedule.freed(now)
    if (run := freed.next_run(current_settings(cloud), now)) and run.starts_at < wake.at:
        try_to_enqueue([cloud.store.save(freed.waking(RUN, Wake.of(max(now, run.starts_at), now=now)))], cloud)
