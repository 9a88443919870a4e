"""Which texts of a message can be templates. Nothing here imports Liquid, so a plain booking may ask."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

from pushahead.messages.counts import COUNTS
from pushahead.messages.parts import APS, NOTIFICATIONS
from pushahead.values.errors import Json

Place = tuple[str | int, ...]

_HOLDERS = (*NOTIFICATIONS, (*APS, "alert"))
_DATA = {("data",), ("android", "data"), ("androidV2", "data"), ("webpush", "data")}
WORDS = {(*holder, key) for holder in _HOLDERS for key in ("title", "subtitle", "body")} | {(*APS, "alert")}
_IMAGES = {(*holder, "image") for holder in (*_HOLDERS, ("apns", "fcmOptions"))}


EVENT, EVENT_COUNT = "event", "event_count"  # What a trigger's text can read beside attributes.


def event_variable(name: str) -> str:
    return f"{EVENT}.{name}"


def is_data(place: Place) -> bool:
    return place[:-1] in _DATA


def can_be_template(place: Place) -> bool:
    return place in WORDS or place in _IMAGES or place in COUNTS or is_data(place)


def texts_in(value: object, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(inner, (*place, key))


def has_tag(text: str) -> bool:
    return "{{" in text or "{%" in text


def tagged_texts(value: object) -> dict[Place, str]:
    return {place: text for place, text in texts_in(value) if has_tag(text)}


def with_texts(message: Json, texts: Mapping[Place, str | int | None]) -> Json:
    """None takes a field out."""
    changed: Any = deepcopy(message)
    for place, text in texts.items():
        holder = reduce(getitem, place[:-1], changed)
        if text is None:
            del holder[place[-1]]
        else:
            holder[place[-1]] = text
    return dict(changed)
