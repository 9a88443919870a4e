"""Sends lists of any length, a part at a time."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, TypeVar, cast
from uuid import uuid4

from pushahead.client._arguments import path_of, with_times
from pushahead.client._connection import Connection
from pushahead.client._errors import PushaheadError
from pushahead.client._shapes import Audience, Json, Registered

Item = TypeVar("Item")

PART_CHARACTERS = 20_000_000  # A request may be 30 MB.
PART_CELLS = 1_000_000  # The API takes 1.5 million kept cells, and counts each row as five more.
COUNTS = ("count", "created", "updated", "skipped", "outdated")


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


def counts_in(answer: Mapping[str, Any]) -> dict[str, int]:
    return {name: answer[name] for name in COUNTS if name in answer}


def upload_people(
    api: Connection, noun: str, entries: Iterable[Mapping[str, Any]], part_size: int, dry_run: bool
) -> Registered:
    """Posts devices or users, and sums the answers. Of the warnings, the first of each code is kept."""
    counts = Counter[str]()
    left_out = Counter[str]()
    warnings: dict[str, Json] = {}
    for batch in batches(entries, part_size):
        body = {noun: [with_times(it) if isinstance(it, Mapping) else it for it in batch]}
        stored = api.call_once("POST", f"/v1/{noun}", body, query={"dry_run": dry_run or None}, slow=True)
        counts.update(counts_in(stored))
        left_out.update(stored.get("left_out", {}))
        for warning in stored.get("warnings", ()):
            warnings.setdefault(warning["code"], warning)
    report = {"left_out": dict(left_out), "warnings": list(warnings.values())}
    return cast(Registered, dict(counts) | {name: value for name, value in report.items() if value})


def upload_audience(api: Connection, parts: Iterator[bytes], query: Json) -> Audience:
    """If any part fails, the audience is deleted."""
    first = next(parts)
    second = list(islice(parts, 1))
    query = query | {"incomplete": bool(second) or None}
    key = str(uuid4())

    def create() -> Any:
        return api.call_once("POST", "/v1/audiences", first, query=query, key=key, slow=True)

    id = None
    try:
        audience: Audience = create()
        id = audience["id"]
        for number, part in enumerate(chain(second, parts), 1):
            path = path_of("audiences", id, "parts", str(number))
            api.call("PUT", path, part, query={"columns": query["columns"]}, slow=True)
        if second:
            audience = api.call("POST", path_of("audiences", id, "complete"))
    except BaseException as error:
        if id or not isinstance(error, PushaheadError) or error.idempotency_key:
            try:
                id = id or create()["id"]  # If the first answer never came, only asking again can tell us the id.
                api.call("DELETE", path_of("audiences", id))
            except PushaheadError:
                error.add_note(f"An audience may be left over ({id or 'the newest'}). Delete it.")
        raise
    return audience


def audience_parts(items: Iterable[Any], kind: str, keep: Sequence[str], size: int) -> Iterator[bytes]:
    """Addresses go as CSV. With `keep`, each item is an address and its values, and goes as a line of JSON."""
    if keep:
        size = min(size, PART_CELLS // (len(keep) + 5))
    for batch in batches(items, size):
        if keep:
            yield from _cut("", (_json_line(row, kind, keep) for row in batch))
        else:
            yield from _cut(f"{kind}\r\n", _csv_lines(batch))


def _csv_lines(addresses: list[str]) -> list[str]:
    if not all(isinstance(address, str) for address in addresses):
        raise TypeError("Without keep, give addresses as strings")
    lines: list[str] = []
    # Quoted where need be, so that a value with a line break is refused, not taken for two addresses.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(zip(addresses))
    return lines


def _json_line(row: Any, kind: str, keep: Sequence[str]) -> str:
    if isinstance(row, str):
        raise TypeError("With keep, give pairs of an address and its values")
    address, values = row
    cells = {name: "" if values.get(name) is None else values[name] for name in keep}
    return json.dumps({kind.removesuffix("s"): address} | cells) + "\n"


def _cut(header: str, lines: Iterable[str]) -> Iterator[bytes]:
    """Into parts that each fit a request and start with the header."""
    part, length = [header], 0
    for line in lines:
        if length > PART_CHARACTERS:
            yield "".join(part).encode()
            part, length = [header], 0
        part.append(line)
        length += len(line)
    yield "".join(part).encode()
