"""Guards that make a caller's JSON safe to walk, encode and quote in an error."""

import json
import sys

from pushahead.values.errors import Invalid, Json
from pushahead.values.explanations import explain

# Far deeper than any real payload, and far short of Python's recursion limit.
MAX_DEPTH = 32
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))  # `dumps` would make one for each call.


def compact(value: object) -> str:
    return _COMPACT.encode(value)


def wire_json(value: object) -> bytes:
    # Raw UTF-8, because APNs counts bytes on the wire. A lone surrogate falls back to its JSON escape.
    return compact(value).encode(errors="backslashreplace")


def excerpt(text: str) -> str:
    """A caller's text, short enough and well-formed enough for an error message."""
    return text[:80].encode(errors="backslashreplace").decode() + ("…" if len(text) > 80 else "")


def child(field: str, key: object) -> str:
    return f"{field}.{excerpt(str(key))}"


def empty_as_map(value: object) -> object:
    """PHP writes an empty map as []."""
    return {} if value == [] else value


def empty_maps_like(target: object, patch: Json) -> Json:
    """The patch, with {} for each [] that would otherwise replace one of the target's maps."""
    mended = dict(patch)
    for name, value in patch.items():
        if isinstance(target, dict) and isinstance(target.get(name), dict):
            mended[name] = empty_maps_like(target[name], value) if isinstance(value, dict) else empty_as_map(value)
    return mended


def as_object(value: object, field: str) -> Json:
    value = empty_as_map(value)
    if not isinstance(value, dict):
        raise Invalid(field, f"must be a JSON object, not {type_name(value)}")
    return value


def type_name(value: object) -> str:
    names = {type(None): "null", bool: "a boolean", str: "a string", list: "an array", dict: "an object"}
    return names.get(type(value), "a number")


def check_json(value: object, field: str, *, max_bytes: int) -> None:
    """Refuses what can't be written as UTF-8 JSON of at most `max_bytes`, without walking much more than that."""
    text = "is over {max_kb} KB as JSON; send an id or a link in place of the content"
    too_large = Invalid(field, explain("json_too_large", text, max_kb=max_bytes // 1024))
    seen = 0

    def visit(node: object, path: str, depth: int) -> None:
        nonlocal seen
        seen += len(node) + 1 if isinstance(node, str) else 1
        if seen > max_bytes:
            raise too_large
        if isinstance(node, dict | list) and depth > MAX_DEPTH:
            raise Invalid(path, f"is nested more than {MAX_DEPTH} levels deep; flatten it")
        if isinstance(node, dict):
            for key, item in node.items():
                if not isinstance(key, str):
                    raise Invalid(path, "has a key that isn't a string")
                visit(key, child(path, key), depth)
                visit(item, child(path, key), depth + 1)
        elif isinstance(node, list):
            for index, item in enumerate(node):
                visit(item, child(path, index), depth + 1)
        else:
            _check_scalar(node, path)

    visit(value, field, 1)
    if len(compact(value).encode()) > max_bytes:
        raise too_large


def _check_scalar(value: object, field: str) -> None:
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Invalid(field, "holds half of a surrogate pair; don't cut text in the middle of an emoji") from None
    elif isinstance(value, int | float):
        if not abs(value) <= sys.float_info.max:  # Written this way round to catch NaN too.
            raise Invalid(field, "is not a finite number that JSON can carry; send it as a string")
    elif value is not None:
        raise Invalid(field, "is not a JSON value")
