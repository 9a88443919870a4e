"""When a wave may start: outside quiet hours, and clear of FCM's peaks."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from pushahead.values.inputs import Bounded
from pushahead.values.stored import Stored
from pushahead.values.zones import offset_at, wall_at

# Kiritimati's: no clock reaches a given time sooner.
EARLIEST_ZONE = timezone(timedelta(hours=14))

# FCM is busiest within two minutes of each quarter hour. Every zone in use has the same quarter hours as UTC.
PEAK_EVERY = timedelta(minutes=15)
PEAK_MARGIN = timedelta(minutes=2)

# Quiet hours and peaks both repeat daily, and a clock change can take away one day's opening.
_LONGEST_HOLD = timedelta(days=3)
_DAY = timedelta(days=1)
_CLOCK_TIME = re.compile(r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])(:00)?")


def _clock_time(raw: object) -> time:
    text = raw.isoformat() if isinstance(raw, time) else raw
    found = _CLOCK_TIME.fullmatch(text.strip()) if isinstance(text, str) else None
    if not found:
        raise ValueError('must be a 24-hour time in whole minutes, such as "22:00"')
    return time(int(found[1]) % 24, int(found[2]))


ClockTime = Annotated[
    time,
    BeforeValidator(_clock_time),
    PlainSerializer(lambda value: value.isoformat("minutes"), return_type=str),
    WithJsonSchema({"type": "string", "pattern": "^[0-9]{1,2}:[0-5][0-9](:00)?$", "examples": ["22:00"]}),
]


class QuietHours(Stored, frozen=True, serialize_by_alias=True):
    """Quiet whenever the local clock shows `from` or later, and not yet `to`. It may span midnight."""

    start: ClockTime = Field(alias="from")
    end: ClockTime = Field(alias="to")

    def covers(self, moment: datetime, zone: tzinfo) -> bool:
        shown = wall_at(moment, zone).time()
        if self.start < self.end:
            return self.start <= shown < self.end
        return shown >= self.start or shown < self.end


class QuietHoursInput(QuietHours, Bounded, frozen=True, extra="forbid"):
    """Quiet whenever the local clock shows `from` or later, and not yet `to`. It may span midnight."""

    @model_validator(mode="after")
    def _leave_some_of_the_day(self) -> Self:
        if self.start == self.end:
            raise ValueError("from and to are the same time, which could mean never or always; make them differ")
        return self


class Quiet(NamedTuple):
    """All the quiet hours that apply to one push: its own, and its category's."""

    hours: tuple[QuietHours, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.hours)

    @property
    def always(self) -> bool:
        """Whether together they leave no time of day. If any is left, some begins where one of them ends."""
        ends = (datetime.combine(date.max, it.end, UTC) for it in self.hours)
        return bool(self) and all(self.covers(end, UTC) for end in ends)

    def covers(self, moment: datetime, zone: tzinfo) -> bool:
        return any(it.covers(moment, zone) for it in self.hours)

    def ends_after(self, moment: datetime, zone: tzinfo) -> datetime:
        """The first instant at or after `moment` that isn't quiet. If there is none, one that is days away."""
        start = moment
        while moment - start <= _LONGEST_HOLD and (ends := [it.end for it in self.hours if it.covers(moment, zone)]):
            moment = _advance(moment, ends[0], zone)
        return moment

    def next_start(self, moment: datetime, zone: tzinfo) -> datetime:
        """The first quiet instant at or after `moment`."""
        while not self.covers(moment, zone):
            moment = min(_advance(moment, it.start, zone) for it in self.hours)
        return moment


def _advance(moment: datetime, target: time, zone: tzinfo) -> datetime:
    """When the clocks next show `target`, or when they change if that comes first: a jump can cross either edge."""
    wall = wall_at(moment, zone)
    offset = offset_at(moment, zone)
    reached = moment.astimezone(UTC) + (datetime.combine(wall.date(), target) - wall) % _DAY
    if offset_at(reached, zone) == offset:
        return reached
    # zoneinfo doesn't list its changes, so find this one by halving.
    before = int(moment.timestamp())
    after = int(reached.timestamp())
    while after - before > 1:
        middle = (before + after) // 2
        if offset_at(datetime.fromtimestamp(middle, UTC), zone) == offset:
            before = middle
        else:
            after = middle
    return datetime.fromtimestamp(after, UTC)


def _last_peak_start(moment: datetime) -> datetime:
    moment = moment.astimezone(UTC)
    return moment - (moment + PEAK_MARGIN - datetime.fromtimestamp(0, UTC)) % PEAK_EVERY


def after_peak(moment: datetime) -> datetime:
    """The first instant at or after `moment` outside a peak. 10:58:00 is inside one, and 11:02:00 is not."""
    return max(moment, _last_peak_start(moment) + 2 * PEAK_MARGIN)


def clear_start(moment: datetime, zone: tzinfo, quiet: Quiet, avoid_peaks: bool) -> datetime:
    """The first instant at or after `moment` that is neither quiet nor, if asked, in a peak."""
    start = moment.astimezone(UTC)
    while start - moment <= _LONGEST_HOLD:
        awake = quiet.ends_after(start, zone)
        start = after_peak(awake) if avoid_peaks else awake
        if start == awake:
            return start
    raise ValueError("the only time outside quiet hours falls in a peak; shorten them, or turn avoid_peaks off")
