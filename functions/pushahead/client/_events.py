"""Tells any number of events, a call at a time, each with an id that makes a repeat harmless."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import uuid4

from pushahead.client._arguments import Fields, instant
from pushahead.client._connection import Connection, json_bytes
from pushahead.client._errors import FieldError, PushaheadError
from pushahead.client._shapes import Json, Received
from pushahead.client._uploads import batches

MOST_IN_A_CALL = 1_000  # The API's limit.
INDEX = re.compile(r"^events\.(\d+)")  # How an error names an event.


def tell_events(api: Connection, events: Iterable[Fields], part_size: int, idempotency_key: str | None) -> Received:
    if part_size > MOST_IN_A_CALL:
        raise ValueError(f"part_size must be {MOST_IN_A_CALL:,} or less")
    if idempotency_key is not None and not idempotency_key.strip():
        raise ValueError("An idempotency key must not be blank")
    key, taken = idempotency_key or str(uuid4()), 0
    received = Received(accepted=0, repeated=0, unheard=0)
    try:
        for part in _parts(events, part_size, key):
            answer = api.call("POST", "/v1/events", {"events": part})
            for name in ("accepted", "repeated", "unheard"):
                received[name] += answer[name]
            taken += len(part)
    except BaseException as error:
        if isinstance(error, PushaheadError):
            _place_in_the_whole(error, taken, key)
        if taken:
            counts = ", ".join(f"{count:,} {name}" for name, count in received.items() if count)
            error.add_note(f"The first {taken:,} events were taken before this: {counts}.")
        raise
    return received


def _parts(events: Iterable[Fields], size: int, key: str) -> Iterator[list[Json]]:
    for number, part in enumerate(batches(events, size)):
        yield [_ready(event, index, key) for index, event in enumerate(part, number * size)]


def _ready(event: Fields, index: int, key: str) -> Json:
    """A made-up id also depends on the content, so a key that is used again for other events loses none of them."""
    if not isinstance(event, Mapping):
        raise TypeError(f"events.{index} must be a dict with `name` and `user_id`, not a {type(event).__name__}")
    ready = dict(event)
    if isinstance(at := ready.get("at"), datetime):
        ready["at"] = instant(at, f"events.{index}.at")
    try:
        content = json_bytes([key, index, ready])
    except (TypeError, ValueError) as error:
        raise type(error)(f"events.{index}: {error}") from None
    if _is_blank(ready.get("id")):
        ready["id"] = sha256(content).hexdigest()[:32]
    return ready


def _is_blank(id: Any) -> bool:
    return id is None or (isinstance(id, str) and not id.strip())


def _place_in_the_whole(error: PushaheadError, taken: int, key: str) -> None:
    """The server counts from the start of its call, and knows nothing of the calls before."""

    def renumbered(text: str) -> str:
        return INDEX.sub(lambda found: f"events.{int(found[1]) + taken}", text)

    error.detail = renumbered(error.detail)
    error.errors = tuple(FieldError(renumbered(it.field), it.message, **vars(it)) for it in error.errors)
    error.args = (error.status, error.code, error.detail)
    error.events_taken = taken
    if taken or error.may_have_landed:
        error.idempotency_key = key
