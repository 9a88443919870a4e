"""When a schedule runs, and how to say so.

cronsim only lists wall-clock times here. Its own handling of clock changes is Debian's, which differs from send_at's.
"""

import heapq
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from pushahead.values.cron_dialects import FIELDS, FORM, CronField, plain_cron
from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.explanations import explain
from pushahead.values.times import SendTime
from pushahead.values.zones import offset_at, readings, wall_at, zone

_STEP = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)/(\d+)")
# cronsim searches 50 years, and the calendar repeats every 28, so where the search starts doesn't matter.
_ANY_TIME = datetime(2001, 1, 1, tzinfo=UTC)


def clean_cron(raw: str) -> str:
    cron = plain_cron(raw)
    try:
        first = next(CronSim(cron, _ANY_TIME), None)
    except CronSimError as error:
        part = str(error).removeprefix("Bad ")
        text = "has a {part} field that is malformed or can never match; write " + FORM
        raise Invalid("cron", explain("cron_part_invalid", text, part=part)) from None
    if first is None:
        raise Invalid("cron", "never runs, because no date matches it; check the days and months")
    return cron


class CronDescription(NamedTuple):
    words: str  # Such as "At 09:00 on Monday through Friday".
    frequency: str  # Such as "once a day, on 5 days a week". Counted from its runs, leaving clock changes aside.


def describe_cron(cron: str) -> CronDescription:
    """`cron` must be cleaned already."""
    parsed = CronSim(cron, _ANY_TIME)
    _, hours, *day_fields = cron.split()
    frequency = _times_a_day(parsed, round_the_clock=hours.startswith("*"))
    if days := _which_days(day_fields):
        frequency += f", on {days}"
    return CronDescription(parsed.explain(), frequency)


def _times_a_day(cron: CronSim, *, round_the_clock: bool) -> str:
    minutes = sorted(hour * 60 + minute for hour in cron.hours for minute in cron.minutes)
    if len(minutes) == 1:
        return "once a day"
    tomorrows_first = [minutes[0] + 24 * 60] if round_the_clock else []
    gaps = _gaps(minutes + tomorrows_first)
    if any(gap % 60 for gap in gaps):
        return f"{len(minutes):,} times a day, {_apart(gaps, 'minute')}"
    return f"{len(minutes):,} times a day, {_apart([gap // 60 for gap in gaps], 'hour')}"


def _which_days(day_fields: list[str]) -> str | None:
    """None for every day."""
    midnights = CronSim(" ".join(["0", "0", *day_fields]), _ANY_TIME)
    # Sixty years hold two runs of the rarest cron.
    days = [day.toordinal() for day in islice(takewhile(lambda day: day.year < 2061, midnights), 500)]
    gaps = _gaps(days)
    if set(gaps) <= {1}:
        return None
    weekdays = len({day % 7 for day in days})
    if max(gaps) <= 7 and all(days[n + weekdays] - days[n] == 7 for n in range(len(days) - weekdays)):
        return f"{_counted(weekdays, 'day')} a week"
    yearly = 365.25 * len(gaps) / sum(gaps)
    share = f"{_counted(round(yearly), 'day')} a year" if yearly > 0.9 else f"1 day in {1 / yearly:.0f} years"
    return f"about {share}, {_apart(gaps, 'day')}"


def _gaps(numbers: list[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(numbers)]


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def _apart(gaps: list[int], unit: str) -> str:
    least = "" if min(gaps) == max(gaps) else f"{min(gaps):,} to "
    return f"{least}{_counted(max(gaps), unit)} apart"


def cron_warnings(cron: str) -> list[ApiWarning]:
    """A warning if a cleaned cron doesn't do what it seems to."""
    given = cron.split()
    causes = [
        f"The step {term} starts again at the end of the {field.name} field's range."
        for text, field in zip(given, FIELDS, strict=True)
        for term in text.split(",")
        if _misleads(term, field)
    ][:3]
    if given[0] == "*" and set(given[1:]) != {"*"}:
        causes.append("A * in the minute field means every minute; write 0 for the start of the hour.")
    if given[2] in ("1-7", "8-14", "15-21", "22-28") and not given[4].startswith("*"):
        causes.append("A day matches if either day field does; write MON#1 for a month's first Monday.")
    if not causes:
        return []
    return [ApiWarning(code="cron_misleading", message=f"It runs {describe_cron(cron).frequency}. {' '.join(causes)}")]


def _misleads(term: str, field: CronField) -> bool:
    if not (stepped := _STEP.fullmatch(term)) or (step := int(stepped[3])) == 1:
        return False
    start = field.number(stepped[1] or "")
    end = field.number(stepped[2] or "")
    if start is not None and end is not None and end - start + 1 < len(field.values):
        return step > end - start
    return field.name == "day of month" or len(field.values) % step != 0  # Months differ in length.


def runs_after(cron: str, zone_name: str, after: datetime) -> Iterator[SendTime]:
    """Every run later than `after`, in order, each instant once."""
    after = after.astimezone(UTC)
    for instant, _, wall in _in_order(cron, zone(zone_name), after):
        if instant > after:
            after = instant
            yield SendTime(instant=instant, wall=wall, zone=zone_name)


def _in_order(cron: str, clocks: tzinfo, after: datetime) -> Iterator[tuple[datetime, bool, datetime]]:
    """Yields (instant, was skipped, wall time). A real time sorts before a skipped one moved to the same instant."""
    # Near a clock change, a time that looks past on the wall can still be to come.
    lowest_offset = min(offset_at(after + timedelta(days=days), clocks) for days in (-1, 0, 1))
    walls = CronSim(cron, wall_at(after, UTC) + lowest_offset)
    any_hour = cron.split()[1].startswith("*") or len(walls.hours) == 24
    waiting: list[tuple[datetime, bool, datetime]] = []
    with suppress(OverflowError):  # The calendar ends with the year 9999.
        for wall in walls:
            first, second = readings(wall, clocks)
            heapq.heappush(waiting, (first, first > second, wall))
            if any_hour and first < second:
                heapq.heappush(waiting, (second, False, wall))
            # These can be released, since no later wall time can fall before this one's earlier instant.
            while waiting and waiting[0][0] <= min(first, second):
                yield heapq.heappop(waiting)
    yield from sorted(waiting)
