"""Reads the JSON that a user gives in a file or a flag. A name that is given twice is refused, not overwritten."""

import json
import sys
from pathlib import Path
from typing import Any, NoReturn

from pushahead.client._shapes import Json

LARGEST_JSON = 30_000_000  # The API's limit.


def read_json(file: Path) -> Json:
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        return json_object(stream.read(LARGEST_JSON + 1), str(file))


def json_object(content: bytes, name: str) -> Json:
    if len(content) > LARGEST_JSON:
        raise ValueError(f"{name} is over 30 MB. Upload long lists as CSV, with `pushahead upload`")
    try:
        value = _parsed(content)
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8: save it as that") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ValueError(f"{name} is empty") from None
        found = repr(error.doc[error.pos : error.pos + 20].partition("\n")[0])
        raise ValueError(f"{name} is not JSON at {found} (no comments or trailing commas): {error}") from None
    except ValueError as error:
        raise ValueError(f"{name} is not JSON that can be read: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{name} must hold one JSON object")
    return value


def _parsed(content: str | bytes) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"JSON has no {constant}")

    try:
        return json.loads(content, object_pairs_hook=_without_repeats, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if fields.setdefault(name, value) != value:
            raise ValueError(f'"{name}" is given twice')
    return fields


def json_or_text(text: str, flag: str, json_starts: tuple[str, ...]) -> Any:
    """What starts with one of `json_starts` was meant as JSON, so a slip in it is an error."""
    try:
        return _parsed(text)
    except ValueError as error:
        if text.lstrip().startswith(json_starts):
            raise ValueError(f"{flag} is not JSON: {error}. Mind the shell's quotes") from None
        return text
