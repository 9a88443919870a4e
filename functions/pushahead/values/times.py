"""When a reservation is due: the instant that a written time means, and the window."""

from datetime import UTC, datetime, timedelta

from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.explanations import explain
from pushahead.values.stored import Stored
from pushahead.values.written_times import EXAMPLE, WrittenTime, read_time, tidy, with_plus_restored
from pushahead.values.zones import at_wall, readings, wall_at, zone, zone_name

# Cloud Tasks refuses anything past 30 days; the spare day absorbs clock skew and latency.
WINDOW = timedelta(days=29)
# Enough for a slow request or a skewed clock. Anything older is a mistake, which must not send at once.
MAX_PAST = timedelta(minutes=5)
# Further than this is a mistyped year.
MAX_YEARS_AHEAD = 10
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class SendTime(Stored, frozen=True):
    instant: datetime  # In UTC.
    wall: datetime  # Naive: the time as the caller meant it, even if the clocks skip it.
    zone: str  # An IANA name or a fixed offset, either of which `zone()` takes.


def within_window(wake_at: datetime, *, now: datetime) -> bool:
    return wake_at - now <= WINDOW


def rfc3339(moment: datetime) -> str:
    return wall_at(moment, UTC).isoformat() + "Z"


def parse_send_at(
    raw: object, time_zone: str | None, *, now: datetime, may_be_past: bool = False
) -> tuple[SendTime, list[ApiWarning]]:
    name = _checked_zone(time_zone)
    text = tidy(raw, "send_at")
    if text == "NOW":
        return _seen_from(now, name or "UTC"), []
    written = read_time(text, "send_at", name)
    if not written.has_clock:
        text = f"is a date with no time of day; write it like {EXAMPLE}"
        raise Invalid("send_at", explain("date_without_time", text))
    if not (written.zone or written.offset):
        text = "is needed when send_at has no offset; give a name such as Asia/Tokyo"
        raise Invalid("time_zone", explain("zone_needed", text))
    when, warnings = _resolve(written, "send_at")
    if now - when.instant > MAX_PAST and not may_be_past:
        text = 'is in the past: {time}, and it is now {now}; check the year and the zone, or use "now"'
        past = explain("time_in_past", text, time=rfc3339(when.instant), now=rfc3339(now.replace(microsecond=0)))
        raise Invalid("send_at", past)
    if when.instant > _horizon(now):
        raise Invalid("send_at", f"is more than {MAX_YEARS_AHEAD} years ahead; check the year")
    return when, [*written.warnings, *warnings]


def parse_instant(raw: object, field: str, time_zone: str | None = None, *, end_of_day: bool = False) -> datetime:
    """Any time, past or future, spelt as for `send_at`. A bare date is in the zone, else in UTC."""
    name = _checked_zone(time_zone)
    written = read_time(with_plus_restored(tidy(raw, field)), field, name)
    if end_of_day and not written.has_clock:
        written = written._replace(wall=written.wall.replace(hour=23, minute=59, second=59))
    if written.has_clock and not (written.zone or written.offset):
        raise Invalid(field, "has no offset; end it with Z for UTC, or with an offset such as +09:00")
    return _resolve(written, field)[0].instant


def rough_instant(text: str) -> datetime:
    """For a time that need only be right to the day. It is in UTC unless it clearly says otherwise."""
    written = read_time(with_plus_restored(tidy(text, "")), "", None, roughly=True)
    return _resolve(written, "")[0].instant


def _horizon(now: datetime) -> datetime:
    # Counting from the first of the month copes with 29 February.
    return now.replace(year=now.year + MAX_YEARS_AHEAD, day=1) + timedelta(days=now.day - 1)


def _checked_zone(time_zone: str | None) -> str | None:
    try:
        return None if time_zone is None else zone_name(time_zone)
    except ValueError as error:
        raise Invalid("time_zone", str(error)) from None


def _resolve(written: WrittenTime, field: str) -> tuple[SendTime, list[ApiWarning]]:
    wall = written.wall
    offset = written.offset
    name = written.zone
    try:
        if offset == "Z":
            return _seen_from(wall.replace(tzinfo=UTC), name or "UTC"), []
        return _on_the_clocks(wall, name or offset or "UTC", offset, field)
    except OverflowError:
        raise Invalid(field, "falls outside the years 1 to 9999; check the year") from None


def _seen_from(moment: datetime, name: str) -> SendTime:
    return SendTime(instant=moment.astimezone(UTC), wall=wall_at(moment, zone(name)), zone=name)


def _on_the_clocks(wall: datetime, name: str, offset: str | None, field: str) -> tuple[SendTime, list[ApiWarning]]:
    first, second = readings(wall, zone(name))
    skipped, repeated = first > second, first < second
    instant = at_wall(wall, zone(offset)) if offset else first
    if instant != first and not (repeated and instant == second):
        raise Invalid(
            field,
            f"has the offset {offset}, but in {name} that time is {wall.replace(tzinfo=zone(name)).isoformat()}; "
            "correct the offset or time_zone, or leave one out",
        )
    warnings = []
    if skipped:
        message = f"The clocks in {name} skip {wall}, so it moves forward to {wall_at(instant, zone(name))}."
        warnings.append(ApiWarning(code="time_skipped", message=message))
    elif repeated and not offset:
        text = "{wall} comes twice in {zone}. The first is used, {time}; an offset can pick the second."
        message = explain("time_repeated", text, wall=str(wall), zone=name, time=rfc3339(first))
        warnings.append(ApiWarning(code="time_repeated", message=message))
    return SendTime(instant=instant, wall=wall, zone=name), warnings
