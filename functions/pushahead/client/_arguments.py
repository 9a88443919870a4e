"""Turns a caller's arguments into what goes on the wire."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

from pushahead.client._firebase import with_message
from pushahead.client._shapes import Json

Item = TypeVar("Item")

PART_CHARACTERS = 20_000_000  # A request may be 30 MB.
PART_CELLS = 1_000_000  # The API takes 1.5 million kept cells, and counts each row as five more.


def path_of(collection: str, id: str, *rest: str) -> str:
    # Servers decode %2F before routing and clients resolve dots, so these would name some other thing.
    if id in ("", ".", "..") or ("/" in id and collection != "users"):
        raise ValueError(f"{id[:130]!r} is not an id")
    return "/".join(("/v1", collection, quote(id, safe=""), *rest))


def key_or_new(idempotency_key: str | None) -> str:
    return str(uuid4()) if idempotency_key is None else idempotency_key


def with_times(fields: Mapping[str, Any]) -> Json:
    """The fields, with datetimes as the API takes them."""
    return {
        name: _time(value, name, fields.get("time_zone")) if isinstance(value, datetime) else value
        for name, value in fields.items()
    }


def booking_body(fields: Mapping[str, Any]) -> Json:
    return with_times(with_message(fields))


def new_booking_body(fields: Mapping[str, Any]) -> Json:
    """A `to` of None was left out, whereas in an edit it would remove the field."""
    return booking_body({name: value for name, value in fields.items() if name != "to" or value is not None})


def _time(moment: datetime, name: str, time_zone: str | None) -> str:
    offset = moment.utcoffset()
    if offset and name == "send_at" and not time_zone:
        return moment.isoformat()  # The offset then stands in for a zone, as in quiet hours.
    if offset is not None:
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")  # Z agrees with any time_zone.
    if not time_zone:
        raise ValueError(f"{name} is a naive datetime, which could mean any zone: give it a tzinfo, or a time_zone")
    return moment.isoformat()


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yields at least one batch, even if it is empty, so that the API decides whether an empty list is an error."""
    if isinstance(items, str | bytes | Mapping):
        raise TypeError(f"Expected a list or an iterator, not a {type(items).__name__}")
    if size < 1:
        raise ValueError("part_size must be 1 or more")
    rest = iter(items)
    yield list(islice(rest, size))
    while batch := list(islice(rest, size)):
        yield batch


def columns_text(columns: Mapping[str, str] | None) -> str | None:
    return ",".join(f"{header}:{meaning}" for header, meaning in (columns or {}).items()) or None


def address_parts(addresses: Iterable[str], kind: str, size: int) -> Iterator[bytes]:
    for batch in batches(addresses, size):
        yield from _as_csv(batch, kind)


def row_parts(rows: Iterable[Any], kind: str, keep: Sequence[str], size: int) -> Iterator[bytes]:
    """Each row is an address and its values."""
    if isinstance(keep, str) or any("," in name for name in keep):
        raise ValueError("keep must be a list of names without commas")
    for batch in batches(rows, min(size, PART_CELLS // (len(keep) + 5))):
        lines, length = list[str](), 0
        for row in batch:
            if isinstance(row, str):
                raise TypeError("With keep, give pairs of an address and its values")
            address, values = row
            cells = {name: "" if values.get(name) is None else values[name] for name in keep}
            lines.append(json.dumps({kind.removesuffix("s"): address} | cells))
            if (length := length + len(lines[-1])) > PART_CHARACTERS:
                yield "\n".join(lines).encode()
                lines, length = [], 0
        if lines or not batch:
            yield "\n".join(lines).encode()


def _as_csv(addresses: list[str], kind: str) -> Iterator[bytes]:
    if len(addresses) > 1 and sum(map(len, addresses)) > PART_CHARACTERS:
        half = len(addresses) // 2
        yield from _as_csv(addresses[:half], kind)
        yield from _as_csv(addresses[half:], kind)
        return
    text = io.StringIO()
    # Quoted where need be, so that a value with a line break is refused, not taken for two addresses.
    csv.writer(text).writerows(zip([kind, *addresses]))
    yield text.getvalue().encode()
