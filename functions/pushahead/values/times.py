"""When a reservation is due: the times that people write, and the window."""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta

from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.explanations import explain
from pushahead.values.json_values import excerpt, type_name
from pushahead.values.stored import Stored
from pushahead.values.zones import at_wall, readings, wall_at, zone, zone_name

# Cloud Tasks refuses anything past 30 days; the spare day absorbs clock skew and latency.
WINDOW = timedelta(days=29)
# Enough for a slow request or a skewed clock. Anything older is a mistake, which must not send at once.
MAX_PAST = timedelta(minutes=5)
# Further than this is a mistyped year.
MAX_YEARS_AHEAD = 10

_MAX_OFFSET = "14:00"  # No clock is further from UTC.
_MAX_LENGTH = 200  # Room for JavaScript's name of a zone, in any language.
_EXAMPLE = "2027-03-01T11:00:00+09:00"

_TIME = re.compile(
    r"""
    (?P<year>\d{4}) (?P<separator>[-/]) (?P<month>\d\d?) (?P=separator) (?P<day>\d\d?)
    (
        (T|\s+) (?P<hour>\d\d?) : (?P<minute>\d\d) (: (?P<second>\d\d) ([.,] (?P<fraction>\d+))? )?
        \s* ( (?P<utc>Z|UTC|GMT) | (?P<sign>[+-]) (?P<hours>\d\d|\d(?=:|$)) (:? (?P<minutes>[0-5]\d))? )?
    )?
    """,
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(r"\d{9,19}(\.\d+)?", re.ASCII)
_LOST_PLUS = re.compile(r"(:\d\d(?:[.,]\d+)?) +(?=\d\d(:?\d\d)?$)")


class SendTime(Stored, frozen=True):
    instant: datetime  # In UTC.
    wall: datetime  # Naive: the time as the caller meant it, even if the clocks skip it.
    zone: str  # An IANA name or a fixed offset, either of which `zone()` takes.


def within_window(wake_at: datetime, *, now: datetime) -> bool:
    return wake_at - now <= WINDOW


def rfc3339(moment: datetime) -> str:
    return wall_at(moment, UTC).isoformat() + "Z"


def parse_send_at(raw: object, time_zone: str | None, *, now: datetime) -> tuple[SendTime, list[ApiWarning]]:
    name = _checked_zone(time_zone)
    text = _tidy(raw, "send_at")
    if text == "NOW":
        return _seen_from(now, name or "UTC"), []
    written, name, doubts = _match(text, "send_at", name)
    if written["hour"] is None:
        raise Invalid(
            "send_at", explain("date_without_time", f"is a date with no time of day; write it like {_EXAMPLE}")
        )
    if name is None and not (written["utc"] or written["sign"]):
        raise Invalid(
            "time_zone", explain("zone_needed", "is needed when send_at has no offset; give a name such as Asia/Tokyo")
        )
    when, warnings = _resolve(written, name, "send_at")
    if now - when.instant > MAX_PAST:
        text = 'is in the past: {time}, and it is now {now}; check the year and the zone, or use "now"'
        times = {"time": rfc3339(when.instant), "now": rfc3339(now.replace(microsecond=0))}
        raise Invalid("send_at", explain("time_in_past", text, **times))
    if when.instant > _horizon(now):
        raise Invalid("send_at", f"is more than {MAX_YEARS_AHEAD} years ahead; check the year")
    return when, [*doubts, *warnings]


def parse_instant(raw: object, field: str, time_zone: str | None = None, *, end_of_day: bool = False) -> datetime:
    """Any time, past or future, spelt as for `send_at`. A bare date is in the zone, else in UTC."""
    name = _checked_zone(time_zone)
    # In a query string, the + of an offset arrives as a space.
    text = _tidy(raw, field)
    mended = _LOST_PLUS.sub(r"\1+", text)
    written, name, _ = _match(mended if _TIME.fullmatch(mended) else text, field, name)
    if end_of_day and not written["hour"]:
        return parse_instant(f"{written[0]} 23:59:59", field, name or "UTC")
    if name is None and written["hour"] and not (written["utc"] or written["sign"]):
        raise Invalid(field, "has no offset; end it with Z for UTC, or with an offset such as +09:00")
    return _resolve(written, name, field)[0].instant


def written_time(text: str) -> date | None:
    """A date or a datetime, spelt as for `send_at`. It has a zone only if the text gives one."""
    try:
        written, name, _ = _match(_tidy(text, ""), "", None)
        wall, offset = _wall(written, ""), _offset(written, "")
    except Invalid:
        return None
    if not written["hour"]:
        return wall.date()
    name = offset or name
    return wall.replace(tzinfo=zone(name)) if name else wall


def number_advice(number: str) -> str:
    """Why a bare number is refused, and what to send in its place."""
    advice = "is a bare number, which could count seconds or milliseconds; send a string"
    if not _NUMBER.fullmatch(number) or len(whole := number.partition(".")[0]) not in (10, 13, 16, 19):
        return f'{advice} such as "{_EXAMPLE}"'
    return f'{advice}: as a Unix time it is "{rfc3339(datetime.fromtimestamp(int(whole[:10]), UTC))}"'


def _horizon(now: datetime) -> datetime:
    # Counting from the first of the month copes with 29 February.
    return now.replace(year=now.year + MAX_YEARS_AHEAD, day=1) + timedelta(days=now.day - 1)


def _checked_zone(time_zone: str | None) -> str | None:
    try:
        return None if time_zone is None else zone_name(time_zone)
    except ValueError as error:
        raise Invalid("time_zone", str(error)) from None


def _tidy(raw: object, field: str) -> str:
    if not isinstance(raw, str):
        raise Invalid(field, f'must be a string such as "{_EXAMPLE}", not {type_name(raw)}')
    if len(raw.strip()) > _MAX_LENGTH:
        raise Invalid(field, f"is too long to be a time; write it like {_EXAMPLE}")
    # NFKC turns the full-width digits of a Japanese keyboard into ASCII.
    return unicodedata.normalize("NFKC", raw.strip()).replace("\N{MINUS SIGN}", "-").upper()


def _match(text: str, field: str, name: str | None) -> tuple[re.Match[str], str | None, tuple[ApiWarning, ...]]:
    """Also returns the zone, which is the text's own if `name` is None."""
    if written := _TIME.fullmatch(text):
        return written, name, ()
    if _NUMBER.fullmatch(text):
        raise Invalid(field, number_advice(text))
    from pushahead.values.printed_times import respell  # Only other spellings pay for importing dateutil.

    try:
        respelt = respell(text, name)
        if not (written := _TIME.fullmatch(respelt.text)):
            raise ValueError("its offset is not a real one")
    except ValueError as error:
        problem = "can't be read from '{text}': {cause}; write it like " + _EXAMPLE
        raise Invalid(field, explain("time_unreadable", problem, text=excerpt(text), cause=str(error))) from None
    return written, name or respelt.zone, respelt.warnings


def _resolve(written: re.Match[str], name: str | None, field: str) -> tuple[SendTime, list[ApiWarning]]:
    wall, offset = _wall(written, field), _offset(written, field)
    try:
        if offset == "Z":
            return _seen_from(wall.replace(tzinfo=UTC), name or "UTC"), []
        return _on_the_clocks(wall, name or offset or "UTC", offset, field)
    except OverflowError:
        raise Invalid(field, "falls outside the years 1 to 9999; check the year") from None


def _wall(written: re.Match[str], field: str) -> datetime:
    year, month, day, hour, minute, second = (
        int(digits or 0) for digits in written.group("year", "month", "day", "hour", "minute", "second")
    )
    microsecond = int((written["fraction"] or "")[:6].ljust(6, "0"))
    try:
        return datetime(year, month, day, hour, minute, second, microsecond)  # noqa: DTZ001 - the zone comes next
    except ValueError as error:
        raise Invalid(field, f"is not a real date and time: {error}") from None


def _offset(written: re.Match[str], field: str) -> str | None:
    if not written["sign"]:
        return "Z" if written["utc"] else None
    size = f"{int(written['hours']):02}:{written['minutes'] or '00'}"
    if size > _MAX_OFFSET:
        raise Invalid(field, f"has an offset that no place uses; it can be {_MAX_OFFSET} at most")
    offset = f"{written['sign']}{size}"
    return "Z" if offset == "-00:00" else offset  # RFC 3339's way to say "UTC, local offset unknown".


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
