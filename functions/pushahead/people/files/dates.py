"""Dates and numbers as exports and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal

from pushahead.values.errors import Invalid
from pushahead.values.tables.rows import column_words
from pushahead.values.times import rough_instant
from pushahead.values.written_times import UnclearDate

_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3})?(?:\.\d+)?", re.ASCII)  # In seconds or milliseconds.
_LONGEST_TIME = 100
_SERIAL = re.compile(r"[1-6][0-9]{4}(?:[.,][0-9]+)?")  # From 1927 to 2091.
_RECENT_SERIAL = re.compile(r"[45][0-9]{4}(?:\.[0-9]+)?")  # A spreadsheet's count of days, from 2009 to 2064.
_DATE_NAME = re.compile(
    r"^date(?: of \w+| \w+ed)?$|(?<!to) date$|\w (?:at|since|until)$|(?:ed|es|due|born) on$|(?:日|日付|日時|期限)$"
    r"|\b(?:birthday|birthdate|dob|born|anniversary|deadline|expiry|expires|expiration)$"
    r"|^(?:joined|created|updated|registered|signed up)$|^(?:last|first) (?:login|seen|visit|active|updated)$"
)
# last_purchase may be a day or a price.
_EVENT_NAME = re.compile(r"(?:last|first|next|latest) \w+$|sign ?up$|renewal$")
_DAY_AND_CLOCK = re.compile(r"(?P<day>[^:]{6,30}[0-9]) ([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")
# 1,200 and 1.200 are each 1200 in some countries and 1.2 in others.
_PUNCTUATED = re.compile(
    r"-?(?:\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?:[.,]\d+)?|[1-9]\d{0,2}(?:\.\d{3})*\.\d\d0|[\d.]+,\d\d?)"
)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+[1-9]\d")  # A spreadsheet writes a number of 12 digits or more like this.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
# Either the day or the month could be first, or the year has no century. Other spellings compare as dates.
_LOCAL_DATE = re.compile(
    rf"(?:\d\d?([/.-])\d\d?\1(?:19|20)\d\d|\d\d?/\d\d?/\d\d|\d\d?[ -]{_MONTH}[ -]\d\d)(?:,? \d\d?:\d\d.{{0,20}})?"
)
# How a spreadsheet respells a value, and what its owner should know.
_RESPELLINGS = (
    (_PUNCTUATED, "number_unclear", "like 1,200 or 1.200. To compare it, write it as in 1200 or 1.2"),
    (_ROUNDED, "number_unclear", "like 1.23E+11. If a spreadsheet rounded it, format the column as text"),
    (_LOCAL_DATE, "date_unclear", "like 1/3/2027. To compare it as a date, write it as in 2027-03-01"),
)
_ANY_RESPELLING = re.compile("|".join(pattern.pattern for pattern, _, _ in _RESPELLINGS))


def a_time(cell: str) -> datetime:
    """Exports seldom give an offset. UTC is near enough, since segments count in days."""
    if unix := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    if _RECENT_SERIAL.fullmatch(cell):
        return _from_serial(cell)
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(cell)).year >= 1970:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    # Other spellings are slow to read, and a file has far fewer days than times.
    clock = _DAY_AND_CLOCK.fullmatch(cell)
    if not clock:
        return _instant(cell)
    hours, minutes, seconds = (int(it or 0) for it in clock.groups()[1:])
    return _instant(clock["day"]) + timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _instant(text: str) -> datetime:
    found = _instant_or_cause(text) if len(text) <= _LONGEST_TIME else ""
    if isinstance(found, datetime):
        return found
    raise ValueError(f"{found}must be a date or a time with the year first, such as 2027-03-01 11:00, or a Unix time")


@lru_cache(maxsize=8_192)
def _instant_or_cause(text: str) -> datetime | str:
    """It doesn't raise, so that a failure is cached too."""
    try:
        return rough_instant(text)
    except UnclearDate:
        return "is incomplete or could be read two ways, so it "
    except Invalid:
        return ""


def with_date_restored(name: str, cell: str) -> str:
    """A spreadsheet's date that has lost its format is a count of days. Only its header tells it from a number."""
    if not (_SERIAL.fullmatch(cell) and _dates_in(name) == "surely"):
        return cell
    return _from_serial(cell).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


@lru_cache(maxsize=1_024)
def _dates_in(name: str) -> Literal["surely", "perhaps"] | None:
    words = column_words(name)
    if _DATE_NAME.search(words):
        return "surely"
    return "perhaps" if _EVENT_NAME.match(words) else None


def _from_serial(cell: str) -> datetime:
    seconds = round(float(cell.replace(",", ".")) * 86_400)
    return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)


def spelling_warning(name: str, cell: str) -> tuple[str, str] | None:
    """A code and advice, for an attribute that a spreadsheet may have respelt."""
    if _ANY_RESPELLING.fullmatch(cell):
        code, advice = next((code, advice) for pattern, code, advice in _RESPELLINGS if pattern.fullmatch(cell))
        return code, f"is kept as typed, {advice}"
    if _SERIAL.fullmatch(cell) and cell[0] == "4" and _dates_in(name) == "perhaps":
        advice = "If that is a spreadsheet's date, format the column as in 2027-03-01"
        return "date_unclear", f"is kept as a number, like 46023. {advice}"
    return None
