"""Times as programs print them, respelt with the year first for written_times.py.

dateutil reads the date and the clock. It is kept away from zones: it takes GMT+9 to be west of Greenwich, and reads an
abbreviation by the machine's own zone. It also guesses whatever is missing, which we refuse to do.
"""

import re
from collections import Counter
from datetime import datetime, timedelta
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from dateutil import parser

from pushahead.values.errors import ApiWarning
from pushahead.values.zones import zone, zone_name

# JavaScript's name for the zone, Go's monotonic clock and Temporal's calendar.
_NOTES = re.compile(r"\([^()]*\)$|\sM=[+-][\d.]+$|\[U-CA=ISO8601\]")
_KANJI_DATE = re.compile(r"(\d{4})年\s*(\d\d?)月\s*(\d\d?)日")
_DOTTED_CLOCK = re.compile(r"(?<= )(\d\d)\.(\d\d)\.(\d\d)(?!\d)")  # Oracle's.
_CLOCK = re.compile(r"(\d:\d\d(:\d\d([.,]\d+)?)?|(?<=\d{8})T\d{4}(\d\d(\.\d+)?)?)(\s*[AP]\.?M\b\.?)?|\d\s*[AP]M\b")
_ZONE = re.compile(r"\[!?([^\]]+)\]|\b([A-Z]+/[A-Z][\w/+-]*)")
_OFFSET = re.compile(r"(?<!\w)(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d))?(?![\d:])")
_JOINED_OFFSET = re.compile(r"(?<=[A-Z]T)(?=[+-]\d\d:?\d\d)")  # As in JST+0900. POSIX's JST-9 has the other sign.
_WORD = re.compile(r"\b[A-Z]+\b")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?\d{4}\b")
_ALL_SHORT = re.compile(r"(?<![\d:./-])(\d\d?)[-/.](\d\d?)[-/.]\d\d?\b")
_SHORT_YEAR = re.compile(r"\b\d\d?[- ][A-Z]{3}[- ]\d\d ")  # RFC 822 and Oracle both put the day first.
_RFC_2822 = re.compile(r"([A-Z]{3}, )?\d\d? [A-Z]{3} \d{4} [\d:]+ [A-Z]{3}")
# RFC 2822 gives these to North America. It has CST too, but programs in China print that in the same form.
_RFC_2822_HOURS = {"PST": -8, "CDT": -5}
_LONGEST_ABBREVIATION = 5
_UTC = ("Z", "UT", "UTC", "GMT")
_WORDS = parser.parserinfo()
# Both are leap years and long months, so that any day fits. A part that differs between the readings was missing.
_DEFAULTS = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)  # noqa: DTZ001 - wall-clock times
_UNREADABLE = "it is in no form that we know"


class Respelt(NamedTuple):
    text: str
    zone: str | None = None  # One that the text itself names.
    warnings: tuple[ApiWarning, ...] = ()


class Unclear(ValueError):
    """The date lacks a part, or either the day or the month could be first."""


class _Tail(NamedTuple):
    """What follows the clock."""

    name: str  # Of a zone.
    offset: str
    abbreviation: str
    rest: str  # Such as the year, which Java prints last.


def respell(printed: str, time_zone: str | None, *, roughly: bool) -> Respelt:
    """`printed` is in upper case. Raises ValueError with the cause, if it could mean no time or several."""
    text = _KANJI_DATE.sub(r"\1-\2-\3 ", _NOTES.sub("", printed))
    text = _DOTTED_CLOCK.sub(r"\1:\2:\3", text).strip(' "')
    if not text.isascii():
        raise ValueError(_UNREADABLE)
    if not (clock := _CLOCK.search(text)):
        return Respelt(_wall(text, has_clock=False, roughly=roughly).date().isoformat())

    name, offset, abbreviation, rest = _split_tail(text[clock.end() :])
    wall = _wall(f"{text[: clock.end()]} {rest}", has_clock=True, roughly=roughly)
    own_zone = zone_name(name) if name and not _OFFSET.fullmatch(name) else None
    warnings: tuple[ApiWarning, ...] = ()
    says_utc = abbreviation in _UTC or "UNIVERSAL" in printed
    if says_utc and offset in ("", "+00:00"):
        offset = "Z"
    elif abbreviation and not offset:
        if _RFC_2822.fullmatch(text) and abbreviation in _RFC_2822_HOURS and not time_zone:
            offset = _written(timedelta(hours=_RFC_2822_HOURS[abbreviation]))
        else:
            try:
                offset, warnings = _offset_of(abbreviation, wall, own_zone or time_zone)
            except ValueError:
                if not (roughly and len(abbreviation) <= _LONGEST_ABBREVIATION):
                    raise
    elif own_zone and not offset and time_zone not in (None, own_zone):
        offset = _written(wall.replace(tzinfo=zone(own_zone)).utcoffset())  # So that the two must agree.
    return Respelt(wall.isoformat() + offset, own_zone, warnings)


def _split_tail(tail: str) -> _Tail:
    names = {"".join(found) for found in _ZONE.findall(tail)}
    tail = _JOINED_OFFSET.sub(" ", _ZONE.sub(" ", tail))
    offsets = {f"{sign}{hours:0>2}:{minutes or '00'}" for sign, hours, minutes in _OFFSET.findall(tail)}
    tail = _OFFSET.sub(" ", tail)
    letters = {word for word in _WORD.findall(tail) if _WORDS.month(word) is None and _WORDS.weekday(word) is None}
    rest = _WORD.sub(lambda word: " " if word[0] in letters else word[0], tail)
    if max(len(names), len(offsets), len(letters)) > 1:
        raise ValueError("it has more than one zone or offset, or words that are neither")
    return _Tail("".join(names), "".join(offsets), "".join(letters), rest)


def _wall(text: str, *, has_clock: bool, roughly: bool) -> datetime:
    numbers = _YEAR_LAST.search(text) or _ALL_SHORT.search(text)
    if numbers and _could_swap(int(numbers[1]), int(numbers[2])):
        raise Unclear(f"{numbers[0]} is ambiguous, since either the day or the month could be first")
    short = bool(_SHORT_YEAR.search(text))
    try:
        wall, other = (parser.parse(text, default=it, tzinfos=_no_zone, dayfirst=short) for it in _DEFAULTS)
    except (ValueError, ArithmeticError):
        raise ValueError(_UNREADABLE) from None
    if wall.date() != other.date():
        raise Unclear("it lacks a year, a month or a day")
    if roughly:
        return wall
    if has_clock != (wall.hour == other.hour):
        raise ValueError(_UNREADABLE)
    if not short and f"{wall.year:04}" not in text:
        raise ValueError("its year is ambiguous without all four digits")
    for word in _WORD.findall(text):
        if _WORDS.weekday(word) not in (None, wall.weekday()):
            raise ValueError(f"{wall.date()} is a {wall:%A}, so the date or the day of the week is wrong")
    return wall


def _could_swap(first: int, second: int) -> bool:
    return first != second and max(first, second) <= 12


def _no_zone(name: str | None, offset: int | None) -> None:
    if name or offset is not None:
        raise ValueError(_UNREADABLE)


def _offset_of(abbreviation: str, wall: datetime, time_zone: str | None) -> tuple[str, tuple[ApiWarning, ...]]:
    if time_zone:
        for fold in (0, 1):
            there = wall.replace(tzinfo=zone(time_zone), fold=fold)
            if str(there.tzname()).upper() == abbreviation:
                return _written(there.utcoffset()), ()
    users = _abbreviations(wall.year).get(abbreviation, {})
    offsets = sorted(set(users.values()))
    if not offsets:
        raise ValueError(f"{abbreviation} is not a zone's abbreviation that we know, so it needs an offset")
    if len(offsets) > 1:
        raise ValueError(
            f"{abbreviation} is ambiguous, since it stands for {' and '.join(offsets)}, so it needs an offset or a "
            "time_zone that uses it"
        )
    in_use = Counter(str(wall.replace(tzinfo=zone(name)).tzname()).upper() for name in users).most_common(1)[0][0]
    if in_use == abbreviation:
        return offsets[0], ()
    message = (
        f"{abbreviation} is read as {offsets[0]}, but most places that use it are on {in_use} that day. To follow "
        "summer time, leave it out and give time_zone."
    )
    return offsets[0], (ApiWarning(code="abbreviation_out_of_season", message=message),)


@lru_cache(maxsize=200)  # People's attributes have dates from any year of two centuries.
def _abbreviations(year: int) -> dict[str, dict[str, str]]:
    """For each, the zones that use it in that year, with its offset there."""
    found: dict[str, dict[str, str]] = {}
    for line in files("tzdata").joinpath("zoneinfo/zone1970.tab").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            name = line.split("\t")[2]
            for month in (1, 7):
                moment = datetime(year, month, 15, tzinfo=zone(name))
                found.setdefault(str(moment.tzname()).upper(), {})[name] = _written(moment.utcoffset())
    return found


def _written(offset: timedelta | None) -> str:
    minutes = (offset or timedelta()) // timedelta(minutes=1)
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
