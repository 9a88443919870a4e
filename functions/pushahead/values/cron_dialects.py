"""Other schedulers' crons, respelt in the five plain fields that a schedule stores."""

import re
from typing import NamedTuple

from pushahead.values.errors import Invalid
from pushahead.values.explanations import explain
from pushahead.values.json_values import excerpt

FORM = 'five fields (minute, hour, day of month, month, day of week), such as "0 9 * * MON-FRI"'
_MAX_LENGTH = 1000  # Characters. Even listing every value of every field takes under 500.
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_AWS_WRAPPER = re.compile(r"cron\((.*)\)", re.IGNORECASE | re.DOTALL)
_RANGE = re.compile(r"(\w+)-(\w+)(?:/([1-9]\d{0,3}))?", re.ASCII)
_WEEKDAY_NUMBER = re.compile(r"(?<![#/\d])\d")


class CronField(NamedTuple):
    name: str
    values: range
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int | None:
        short = [word[:3] for word in self.words]
        if text.upper() in short:
            return self.values[short.index(text.upper())]
        return int(text) if text.isdecimal() and int(text) in self.values else None


_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_DAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY"
FIELDS = (
    CronField("minute", range(60)),
    CronField("hour", range(24)),
    CronField("day of month", range(1, 32)),
    CronField("month", range(1, 13), tuple(_MONTHS.split())),
    CronField("day of week", range(7), tuple(_DAYS.split())),
)


def plain_cron(raw: str) -> str:
    text = raw.strip() if len(raw) <= _MAX_LENGTH else ""
    if text.upper().startswith(("TZ=", "CRON_TZ=")):
        raise Invalid("cron", explain("cron_has_zone", "starts with a zone; put that in time_zone instead"))
    if wrapped := _AWS_WRAPPER.fullmatch(text):
        text = wrapped[1]
    fields = _NICKNAMES.get(text.lower(), text).split()
    if len(fields) in (6, 7):
        fields = _without_seconds_and_year(fields)
    if len(fields) != 5:
        raise Invalid("cron", f"must have {FORM}, or be one of {', '.join(_NICKNAMES)}")
    return " ".join(map(_plain_field, fields, FIELDS))


def _plain_field(given: str, field: CronField) -> str:
    if given == "?" and field.name.startswith("day"):
        return "*"
    return ",".join(_term(it, field) for it in given.split(","))


def _without_seconds_and_year(fields: list[str]) -> list[str]:
    """Quartz and Spring put seconds first. AWS puts a year last, and always has a ? in one of its day fields."""
    if len(fields) == 6 and "?" in (fields[2], fields[4]):
        fields = ["0", *fields]
    elif len(fields) == 6 and fields[5] == "*" and fields[3] != "?":
        first = excerpt(" ".join(fields[1:]))
        last = excerpt(" ".join(fields[:5]))
        raise Invalid(
            "cron",
            f'has six fields, which is ambiguous; write "{first}" if seconds are first, or "{last}" if a year is last',
        )
    seconds = fields[0]
    five = fields[1:6]
    year = fields[6:]
    if year not in ([], ["*"]) or re.match(r"\d{4}", five[4]):
        raise Invalid("cron", "names a year; leave that field out, and end the schedule with until")
    if seconds not in ("0", "00"):
        raise Invalid("cron", f"has seconds other than 0, but runs start on the minute; write {FORM}")
    if (year or "?" in five) and _WEEKDAY_NUMBER.search(five[4]):
        raise Invalid(
            "cron", "has an ambiguous day of week, since 1 is Sunday in Quartz and AWS but Monday elsewhere; write MON"
        )
    return five


def _term(term: str, field: CronField) -> str:
    term = re.sub(r"[A-Za-z]{4,}", lambda word: _shortened(word[0], field), term)
    if field.name == "day of week" and term.upper().endswith("L") and term[:-1].isalpha():
        day = field.number(term[:-1])
        return term if day is None else f"{day}L"
    # Reversed minutes are likelier a slip, and wrapping them would send nearly every minute.
    if field.name == "minute" or not (span := _RANGE.fullmatch(term)):
        return term
    start = 7 if span[1] == "7" else field.number(span[1])  # Sunday is 7 as well as 0.
    end = field.number(span[2])
    if start is None or end is None or start <= end:
        return term
    # A range that wraps around, such as FRI-MON or 22-2.
    values = [*range(start, field.values.stop), *range(field.values.start, end + 1)]
    names = [field.words[value - field.values.start][:3] if field.words else str(value) for value in values]
    return ",".join(names[:: int(span[3] or 1)])


def _shortened(word: str, field: CronField) -> str:
    return word[:3] if any(full.startswith(word.upper()) for full in field.words) else word
