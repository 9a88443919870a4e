"""Reads events from JSON or NDJSON, and checks them all before any is sent."""

from pathlib import Path
from typing import Any, NamedTuple

from pushahead.cli.json_input import read_json_values
from pushahead.client._shapes import Json


class Placed(NamedTuple):
    place: str  # Where a person would look for it.
    event: Json


def read_events(file: Path) -> list[Placed]:
    """Each of the file's values is an event, an array of them, or the API's {"events": […]}."""
    events = [it for line, value in read_json_values(file) for it in _events_in(value, f"{file}, line {line}")]
    for place, event in events:
        _check(event, place)
    return events


def _events_in(value: Any, place: str) -> list[Placed]:
    if isinstance(value, dict) and value.keys() == {"events"}:
        value = value["events"]
    if isinstance(value, list):
        return [Placed(f"event {number:,} of the array at {place}", it) for number, it in enumerate(value, 1)]
    return [Placed(place, value)]


def _check(event: Json, place: str) -> None:
    """Whether its time is in the future is left to the server, which has the clock that counts."""
    from pushahead.triggers.inputs import EventInput
    from pushahead.values.errors import Invalid
    from pushahead.values.inputs import checked
    from pushahead.values.times import parse_instant

    if not isinstance(event, dict):
        raise ValueError(f"{place}: an event must be a JSON object")
    try:
        at = checked(EventInput, event).at
        if at and at.strip().lower() != "now":
            parse_instant(at, "at")
    except Invalid as error:
        faults = "; ".join(f"{it.field}: {it.message}" for it in error.errors)
        raise ValueError(f"{place}: {faults}") from None
