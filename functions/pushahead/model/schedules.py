"""Recurring pushes. A run becomes a reservation at the moment that it starts, so any edit reaches all later ones."""

import operator
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Literal, NamedTuple, Self

from pydantic import Field

from pushahead.model.bookings import Booking
from pushahead.model.project.settings import Settings
from pushahead.model.records import Queue, Requested, Wakeful
from pushahead.model.reservations import reach_of, used_by
from pushahead.model.waves import ALL_ZONES, first_start, last_expiry, lifetime
from pushahead.values.cron import runs_after
from pushahead.values.errors import Caution, Json
from pushahead.values.times import SendTime, parse_instant

RUN = "run"  # A schedule's only lane.
RUNS_SHOWN = 5
LONGEST_SHIFT = timedelta(days=3)  # More than zones and quiet hours together can delay a run.
INSTANT = timedelta(microseconds=1)


def read_until(text: str, time_zone: str) -> datetime:
    return parse_instant(text, "until", time_zone, end_of_day=True)


class Run(NamedTuple):
    time: SendTime
    starts_at: datetime

    @property
    def due_everywhere(self) -> datetime:
        return max(self.time.instant, self.starts_at)


class Schedule(Wakeful, Requested, frozen=True):
    collection = "schedules"

    booking: Booking
    cron: str
    until: datetime | None = None
    paused: bool = False
    done_until: datetime  # Runs planned up to here have been made, or missed for good.
    active_since: datetime  # When its times were last set, or it was resumed.
    warnings: tuple[Caution, ...] = ()
    revision: int = 1
    edited_by: str | None = Field(default=None, exclude_if=operator.not_)

    @property
    def status(self) -> Literal["active", "paused", "finished"]:
        return "paused" if self.paused else "active" if self.wakes else "finished"

    @property
    def queue(self) -> Queue:
        """A run is made at its start time, so its task must not wait behind notices or bulk sends."""
        return "express"

    def indexed(self) -> Json:
        own = {"created_at": self.created_at, "uses": used_by(self.booking), "reach": reach_of(self.booking)}
        return super().indexed() | own

    def from_now(self, now: datetime) -> Self:
        """Gives up on runs planned before now."""
        return self.but(done_until=max(self.done_until, now), active_since=now)

    def edited_to(self, edited: Self, settings: Settings, now: datetime) -> Self:
        """An edit never reaches into the past, and keeps a run that is late if the new times have it too."""
        if not self.wakes:
            return edited.from_now(now)
        if (edited.cron, edited.booking.time_zone) == (self.cron, self.booking.time_zone):
            # Turning local_time on must not send at once to the zones whose time has gone.
            same_waves = edited.booking.delivery.local_time == self.booking.delivery.local_time
            return edited if same_waves else edited.but(active_since=now)
        if late := self.next_run(settings, now):
            just_before = late.time.instant - INSTANT
            due = takewhile(lambda time: time.instant <= now, edited._times(just_before))
            if [time.instant for time in islice(due, 2)] == [late.time.instant]:
                return edited.but(done_until=just_before, active_since=now)
        return edited.from_now(now)

    def warnings_at(self, now: datetime) -> list[Caution]:
        """Zones can have passed only for the first run after its times were set."""
        over = now > self.active_since + ALL_ZONES
        return [warning for warning in self.warnings if not (over and warning.code == "zones_passed")]

    def run_id(self, time: SendTime) -> str:
        return f"{self.id}-{time.instant:%Y%m%dT%H%M%SZ}"

    def next_runs(self, now: datetime) -> list[datetime]:
        times = () if self.paused else self._times(max(now, self.done_until))
        return [time.instant for time in islice(times, RUNS_SHOWN)]

    def next_run(self, settings: Settings, now: datetime) -> Run | None:
        """The run to make next. After an outage that is the latest one due, and only if it has not expired."""
        chosen = None
        for time in self._times(max(self.done_until, now - lifetime(self.booking) - LONGEST_SHIFT)):
            run = Run(time, first_start(self.booking, time, settings))
            if chosen and run.due_everywhere > now:
                break
            expired = last_expiry(self.booking, time, settings, starts_at=run.starts_at) <= now
            # Runs that quiet hours or a peak shifted to one moment were not missed, so none replaces another.
            if not expired and (chosen is None or run.due_everywhere > chosen.due_everywhere):
                chosen = run
        return chosen

    def past_missed_runs(self, run: Run | None, now: datetime) -> Self:
        """Skips the runs that `next_run` passed over when it chose `run`. Unchanged if there were none."""
        if next(self._times(self.done_until), None) == (run.time if run else None):
            return self
        return self.but(done_until=min(now, run.time.instant - INSTANT) if run else now)

    def _times(self, after: datetime) -> Iterator[SendTime]:
        assert self.booking.time_zone
        times = runs_after(self.cron, self.booking.time_zone, after)
        return takewhile(lambda time: self.until is None or time.instant <= self.until, times)
