"""The names of the events and values that have come lately, for an editor to pick from. No value itself is kept."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, Literal

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.records import Record
from pushahead.cloud.writes import Conflict
from pushahead.values.errors import Json
from pushahead.values.stored import Stored, Value

KEPT = timedelta(days=30)
# Someone who puts an id in each name must not make every call write to this document.
MOST_NAMES, MOST_VALUES, MOST_IN_ALL = 200, 50, 1_500
CACHE_SECONDS = 60

Kind = Literal["text", "number", "boolean", "list"]


class SeenValue(Stored, frozen=True):
    kind: Kind
    day: date


class SeenName(Stored, frozen=True):
    day: date
    values: dict[str, SeenValue] = Field(default_factory=dict)


class Seen(Record, frozen=True):
    collection = "system"

    id: str = "events_seen"
    names: dict[str, SeenName] = Field(default_factory=dict)

    def since(self, first: date) -> "Seen":
        names = {
            name: it.but(values={key: value for key, value in it.values.items() if value.day >= first})
            for name, it in self.names.items()
            if it.day >= first
        }
        return self.but(names=names)

    def noting(self, kinds: dict[str, dict[str, Kind]], today: date) -> "Seen":
        """Itself, if it has them all for today or has no room."""
        names, room = dict(self.names), MOST_IN_ALL - sum(len(it.values) for it in self.names.values())
        for name, given in kinds.items():
            if name not in names and len(names) >= MOST_NAMES:
                continue
            values = dict(names[name].values) if name in names else {}
            for key, kind in given.items():
                if key not in values and len(values) < MOST_VALUES and room > 0:
                    values[key], room = SeenValue(kind=kind, day=today), room - 1
                elif key in values and values[key].day < today:
                    values[key] = SeenValue(kind=kind, day=today)
            names[name] = SeenName(day=today, values=values)
        return self if names == self.names else self.but(names=names)


class EventSeen(Value, frozen=True):
    name: str
    last_seen_on: date = Field(description="In UTC.")
    values: dict[str, Kind] = Field(description="The names of the values that it has had, and their kinds.")


class _Cache:
    latest: tuple[Seen, float] | None = None


def note_seen(events: Iterable[tuple[str, Json]], cloud: Cloud) -> None:
    """It writes only for a name that is new today. If that fails, the next such event will do."""
    kinds, cache, now = dict[str, dict[str, Kind]](), cloud.shared(_Cache), cloud.clock.now()
    for name, values in events:
        kinds.setdefault(name, {}).update((key, _kind_of(value)) for key, value in values.items())
    latest = cache.latest
    if latest and now.timestamp() - latest[1] < CACHE_SECONDS and latest[0].noting(kinds, now.date()) is latest[0]:
        return
    with suppress(Conflict, Unavailable):
        seen = _read(cloud)
        cache.latest = cloud.store.save_if_changed(seen, seen.noting(kinds, now.date())), now.timestamp()


def events_seen(cloud: Cloud) -> list[EventSeen]:
    return [
        EventSeen(name=name, last_seen_on=it.day, values={key: it.values[key].kind for key in sorted(it.values)})
        for name, it in sorted(_read(cloud).names.items())
    ]


def _read(cloud: Cloud) -> Seen:
    return (cloud.store.get(Seen, "events_seen") or Seen()).since(cloud.clock.now().date() - KEPT)


def _kind_of(value: Any) -> Kind:
    kinds: dict[type, Kind] = {str: "text", bool: "boolean", list: "list"}
    return kinds.get(type(value), "number")
