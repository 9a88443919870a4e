"""Reads the JSON that a user gives in a file or a flag. A name that is given twice is refused, not overwritten."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from pushahead.client._shapes import Json

LARGEST_JSON = 30_000_000  # The API's limit.
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Files that were joined may each have begun with a byte order mark.


def read_json(file: Path) -> Json:
    return json_object(_content_of(file), str(file))


def read_json_values(file: Path) -> list[tuple[int, Any]]:
    """Values that follow one another, as in NDJSON, each with the line that it starts on."""
    content = _content_of(file)
    if len(content) > LARGEST_JSON:
        raise ValueError(f"{file} is over 30 MB. Split it")
    with _explained(str(file)):
        text = content.decode(json.detect_encoding(content))
    values, line, start, end = list[tuple[int, Any]](), 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        with _explained(f"{file}, from line {line},"):
            value, end = _DECODER.raw_decode(text, start)
        values.append((line, value))
    if not values:
        raise ValueError(f"{file} is empty")
    return values


def _content_of(file: Path) -> bytes:
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        return stream.read(LARGEST_JSON + 1)


def json_object(content: bytes, name: str) -> Json:
    if len(content) > LARGEST_JSON:
        raise ValueError(f"{name} is over 30 MB. Upload long lists as CSV, with `pushahead upload`")
    with _explained(name):
        value = _DECODER.decode(content.decode(json.detect_encoding(content)))
    if not isinstance(value, dict):
        raise ValueError(f"{name} must hold one JSON object")
    return value


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8: save it as that") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ValueError(f"{name} is empty") from None
        found = repr(error.doc[error.pos : error.pos + 20].partition("\n")[0])
        raise ValueError(f"{name} is not JSON at {found} (no comments or trailing commas): {error}") from None
    except ValueError as error:
        raise ValueError(f"{name} is not JSON that can be read: {error}") from None


class _Strict(json.JSONDecoder):
    def raw_decode(self, s: str, idx: int = 0) -> tuple[Any, int]:
        try:
            return super().raw_decode(s, idx)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if fields.setdefault(name, value) != value:
            raise ValueError(f'"{name}" is given twice')
    return fields


_DECODER = _Strict(object_pairs_hook=_without_repeats, parse_constant=_refuse)


def json_or_text(text: str, flag: str, json_starts: tuple[str, ...]) -> Any:
    """What starts with one of `json_starts` was meant as JSON, so a slip in it is an error."""
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        if text.lstrip().startswith(json_starts):
            raise ValueError(f"{flag} is not JSON: {error}. Mind the shell's quotes") from None
        return text
