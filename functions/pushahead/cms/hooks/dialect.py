"""Liquid over an entry: names may be nested, and there are two more filters."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Any

from liquid.builtin.expressions import Path

from pushahead.messages.html_text import MOST_READ, plain_text
from pushahead.messages.templates.filters import ALLOWED, Filter
from pushahead.messages.templates.language import Dialect
from pushahead.messages.templates.operands import NotAllowed, Operand, Use
from pushahead.messages.templates.texts import as_text
from pushahead.messages.templates.work import Meter, Price
from pushahead.values.errors import Json
from pushahead.values.json_values import excerpt
from pushahead.values.times import EPOCH
from pushahead.values.written_times import LONGEST_TIME, time_in

NAMES = ("entry", "title", "summary", "url", "image")
MOST_WORK = 3_000_000_000  # Nanoseconds at the worst, for all of a booking. An article takes a few milliseconds.
_EACH_ITEM = 500  # Of a list that a name goes through.


def new_meter() -> Meter:
    return Meter(MOST_WORK, longest=2 * MOST_READ)


def _read(node: Path, use: Use) -> Operand:
    path = node.path
    if path[0] not in NAMES:
        advice = f"the names are {', '.join(NAMES)}, and the CMS's own fields are written like entry.title"
        raise NotAllowed(f"reads {excerpt(str(node))}, but {advice}")
    if not all(isinstance(key, str | int) for key in path):
        raise NotAllowed(f"reads {excerpt(str(node))}, but a name in brackets must be in quotes")

    def get(values: Json, meter: Meter) -> Any:
        value: Any = values
        for key in path:
            value = _inside(value, key, meter)
        return _flat(value, use, meter)

    return Operand(get, ".".join(map(str, path)))


def _inside(value: Any, key: Any, meter: Meter) -> Any:
    if isinstance(value, dict):
        return value.get(key)
    if key == "size" and isinstance(value, str | list):
        return len(value)
    if not isinstance(value, list):
        return None
    index = {"first": 0, "last": -1}.get(key, key)
    if isinstance(index, int):
        return value[index] if -len(value) <= index < len(value) else None
    meter.spend(_EACH_ITEM * len(value))
    return [item[key] for item in value if isinstance(item, dict) and key in item]  # As in entry.tags.slug.


def _flat(value: Any, use: Use, meter: Meter) -> Any:
    """As the filters and conditions take it: a text, a number, a boolean or a list of texts. An object has no text."""
    if isinstance(value, str):
        return value[:MOST_READ] if value.strip() else None
    if isinstance(value, dict):
        return True if value and use == "tested" else None
    if not isinstance(value, list):
        return value
    meter.spend(_EACH_ITEM * len(value))
    texts = ["" if isinstance(item, dict | list) else as_text(item) for item in value]
    if use == "counted":
        return texts
    return (list(filter(None, texts)) if use == "printed" else texts) or None


def _date(value: Any, format: Any, zone: tzinfo) -> str | None:
    """A time with no offset, like a bare date, is printed as it is written."""
    time = EPOCH + timedelta(seconds=value) if type(value) in (int, float) else time_in(as_text(value)[:LONGEST_TIME])
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(zone)
    return time.strftime(as_text(format)) if time else None


def _filters(zone: tzinfo | None) -> dict[str, Filter]:
    return ALLOWED | {
        "date": Filter(partial(_date, zone=zone or UTC), 1, 1, Price(500_000)),
        "strip_html": Filter(lambda value: plain_text(as_text(value)), 0, 0, Price(20_000, 1_500)),
    }


def _within_quotes(text: str) -> str:
    """An entry's own quotes and operators could send the push to other topics."""
    if not re.fullmatch(r"[\w.~%-]*", text):
        raise NotAllowed(f"would have {excerpt(text)} in a topic's name")
    return text


OF_AN_ENTRY = Dialect(_read, _filters)
IN_A_CONDITION = OF_AN_ENTRY._replace(escape=_within_quotes)
