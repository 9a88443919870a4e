"""Time zones, from the pinned tzdata package so that every machine agrees on them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from pushahead.values.json_values import excerpt
from pushahead.values.warnings import ValueWarning

_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3]):([0-5][0-9])")
_WRITTEN_OFFSET = re.compile(r"(?:GMT|UTC?)? ?([+-]) ?(0?[0-9]|1[0-4])(?::?([0-5][0-9])(?::00)?)?")
# IANA has these as fixed offsets, but most who write them mean a place that has summer time.
_WINTER_ALL_YEAR = {"EST": "America/New_York", "MST": "America/Denver (or America/Phoenix, which has none)"}


@cache
def _names() -> dict[str, str]:
    listed = files("tzdata").joinpath("zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in listed if name != "Factory"}  # Factory stands for "not set".


def zone_name(text: str) -> str:
    """An IANA name in its proper letter case, or a fixed offset written like +09:00. An alias stays as it is."""
    name = _names().get(text.strip().lower()) or _offset_name(text)
    if name is None:
        raise ValueError(
            f"'{excerpt(text)}' is not an IANA time zone; use a name such as Asia/Tokyo, America/New_York or UTC"
        )
    return name


def _offset_name(text: str) -> str | None:
    text = text.strip().upper().replace("\N{MINUS SIGN}", "-")
    if not (written := _WRITTEN_OFFSET.fullmatch(text)):
        return "UTC" if text == "Z" else None
    sign, hours, minutes = written.groups("00")
    size = f"{int(hours):02}:{minutes}"
    return ("+" if size == "00:00" else sign) + size


def zone_warning(name: str | None) -> ValueWarning | None:
    if not (place := _WINTER_ALL_YEAR.get((name or "").strip().upper())):
        return None
    text = f"{name} ignores summer time, so pushes go an hour late for much of the year. Use {place}."
    return ValueWarning("zone_ignores_summer_time", "time_zone", text)


@lru_cache(maxsize=1024)  # Room for every zone there is.
def zone(name: str) -> tzinfo:
    """The zone for an IANA name, or for a fixed offset written like +09:00."""
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups()
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    key = zone_name(name)
    if _OFFSET.fullmatch(key):
        return zone(key)
    with files("tzdata").joinpath(f"zoneinfo/{key}").open("rb") as file:
        return ZoneInfo.from_file(file, key=key)


def at_wall(wall: datetime, zone: tzinfo) -> datetime:
    """When the clocks show `wall`. A skipped time moves forward by the gap; a repeated one is the first."""
    return readings(wall, zone)[0]


def readings(wall: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """The two instants that `wall` could mean: by the offset before a clock change, and by the offset after it.

    They are equal on an ordinary day, in order if the time repeats, and reversed if it is skipped.
    """
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC), wall.replace(tzinfo=zone, fold=1).astimezone(UTC)


def wall_at(moment: datetime, zone: tzinfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def offset_at(moment: datetime, zone: tzinfo) -> timedelta:
    return moment.astimezone(zone).utcoffset() or timedelta()
