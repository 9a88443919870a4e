"""The one reader of dates and times, whether in a booking, a query, a file, a condition or a person's attribute.

It reads a time with the year first. printed_times.py respells every other form that way, at a far higher cost.
"""

import re
import unicodedata
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.explanations import explain
from pushahead.values.json_values import excerpt, type_name
from pushahead.values.zones import zone

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
LONGEST_TIME = 80  # Of a value that is compared. JavaScript's is the longest.
_MAX_OFFSET = "14:00"  # No clock is further from UTC.
_MAX_LENGTH = 200  # Room for JavaScript's name of a zone, in any language.
EXAMPLE = "2027-03-01T11:00:00+09:00"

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

# The usual spellings, which a scan of millions of values reads by a short cut.
_USUAL_DAY = re.compile(r"(\d{4})(?:([-/])|年)(\d\d?)(?(2)\2|月)(\d\d?)(?(2)|日)", re.ASCII)
_USUAL_TIME = re.compile(
    r"\d{4}([-/])\d\d\1\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::\d\d)?)?)?", re.ASCII
)
# What any other spelling must have, which spares the reader most texts.
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|^\d{4}([-/])\d\d?\1\d\d?(?!\d)", re.ASCII)
_SHORT_NUMBER = re.compile(r"\d(?<!\d\d)\d?(?!\d)")
_TWO_SHORT_NUMBERS = re.compile(f"{_SHORT_NUMBER.pattern}.*?{_SHORT_NUMBER.pattern}", re.DOTALL)
_MONTH_NAME = re.compile("|".join(MONTHS))


class WrittenTime(NamedTuple):
    wall: datetime  # Naive. Midnight, if it has no clock.
    has_clock: bool
    offset: str | None  # Z, or such as +09:00.
    zone: str | None  # The one that was given with the text, or else the one that it names.
    warnings: tuple[ApiWarning, ...]


class UnclearDate(Invalid):
    """It lacks a part, or either the day or the month could be first."""


def tidy(raw: object, field: str) -> str:
    if not isinstance(raw, str):
        raise Invalid(field, f'must be a string such as "{EXAMPLE}", not {type_name(raw)}')
    if len(raw.strip()) > _MAX_LENGTH:
        raise Invalid(field, f"is too long to be a time; write it like {EXAMPLE}")
    # NFKC turns the full-width digits of a Japanese keyboard into ASCII.
    return unicodedata.normalize("NFKC", raw.strip()).replace("\N{MINUS SIGN}", "-").upper()


def with_plus_restored(text: str) -> str:
    """In a query string, the + of an offset arrives as a space."""
    if " " not in text:
        return text
    mended = _LOST_PLUS.sub(r"\1+", text)
    return mended if _TIME.fullmatch(mended) else text


def read_time(text: str, field: str, time_zone: str | None, *, roughly: bool = False) -> WrittenTime:
    """`text` must be tidy. `roughly` lets a year have two digits, and ignores an unclear abbreviation."""
    warnings: tuple[ApiWarning, ...] = ()
    written = _TIME.fullmatch(text)
    if not written:
        if _NUMBER.fullmatch(text):
            raise Invalid(field, number_advice(text))
        from pushahead.values.printed_times import Unclear, respell  # Only other spellings pay for importing dateutil.

        try:
            respelt = respell(text, time_zone, roughly=roughly)
            if not (written := _TIME.fullmatch(respelt.text)):
                raise ValueError("its offset is not a real one")
        except ValueError as error:
            kind = UnclearDate if isinstance(error, Unclear) else Invalid
            problem = "can't be read from '{text}': {cause}; write it like " + EXAMPLE
            raise kind(field, explain("time_unreadable", problem, text=excerpt(text), cause=str(error))) from None
        time_zone = time_zone or respelt.zone
        warnings = respelt.warnings
    return WrittenTime(_wall(written, field), bool(written["hour"]), _offset(written, field), time_zone, warnings)


def time_in(text: str) -> date | None:
    """The date or datetime that a value spells, if any. It has a zone only if the text gives one."""
    try:
        if found := _USUAL_DAY.fullmatch(text):
            return date(int(found[1]), int(found[3]), int(found[4]))
        if _USUAL_TIME.fullmatch(text):
            return datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return None
    return _unusual_time_in(text) if _has_month_and_day(text) else None


def is_slow_to_read(value: object) -> bool:
    """Whether `time_in` has to try it against all the ways in which programs print a time."""
    if not isinstance(value, str) or _USUAL_DAY.fullmatch(value) or _USUAL_TIME.fullmatch(value):
        return False
    return _has_month_and_day(value)


def has_year_and_number(text: str) -> bool:
    """As a date has, whether or not it can be read."""
    return len(text) <= LONGEST_TIME and bool(_YEAR.search(text) and _SHORT_NUMBER.search(text))


def number_advice(number: str) -> str:
    """Why a bare number is refused, and what to send in its place."""
    advice = "is a bare number, which could count seconds or milliseconds; send a string"
    whole = number.partition(".")[0]
    if not _NUMBER.fullmatch(number) or len(whole) not in (10, 13, 16, 19):
        return f'{advice} such as "{EXAMPLE}"'
    return f'{advice}: as a Unix time it is "{datetime.fromtimestamp(int(whole[:10]), UTC):%Y-%m-%dT%H:%M:%SZ}"'


def _has_month_and_day(text: str) -> bool:
    return has_year_and_number(text) and bool(_TWO_SHORT_NUMBERS.search(text) or _MONTH_NAME.search(text.lower()))


@lru_cache(maxsize=4_096)
def _unusual_time_in(text: str) -> date | None:
    try:
        written = read_time(tidy(text, ""), "", None)
    except Invalid:
        return None
    if not written.has_clock:
        return written.wall.date()
    name = written.offset or written.zone
    return written.wall.replace(tzinfo=zone(name)) if name else written.wall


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
