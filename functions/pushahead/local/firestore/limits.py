"""Firestore's rules for names, field paths and documents."""

import re
from functools import lru_cache
from typing import Any

from pushahead.local.grpc_server import invalid, unimplemented

MOST_REQUEST_BYTES = 10 * 2**20  # These are all Firestore's own limits.
MOST_DOCUMENT_BYTES = 2**20
MOST_VALUE_BYTES = 2**20 - 89
MOST_ID_BYTES = 1500
MOST_INDEX_ENTRIES = 40_000
MOST_TRANSFORMS = 500
MOST_DISJUNCTIONS = 30
MOST_AGGREGATIONS = 5

_ROOT = re.compile(r"projects/[^/]+/databases/[^/]+/documents")
_PLAIN_NAME = re.compile(r"(?:/[A-Za-z0-9][A-Za-z0-9_-]{0,200}){2}")  # Surely valid, and quick to check.
_PLAIN_PATH = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_FIXED_SIZES = {"null_value": 1, "boolean_value": 1, "integer_value": 8}


def check_root(root: str) -> None:
    if not _ROOT.fullmatch(root):
        raise unimplemented("subcollections") if _ROOT.match(root) else invalid(f"Invalid database in {root!r}")


def check_id(segment: str) -> None:
    if segment in ("", ".", "..") or "/" in segment or _reserved(segment):
        raise invalid(f"Resource id {segment!r} is invalid")
    if len(segment.encode()) > MOST_ID_BYTES:
        raise invalid(f"A resource id is longer than {MOST_ID_BYTES} bytes")


def check_name(name: str, root: str) -> None:
    if name.startswith(root) and _PLAIN_NAME.fullmatch(name, len(root)):
        return
    if not name.startswith(root + "/"):
        raise invalid(f"Document {name!r} is not in {root!r}")
    segments = name[len(root) + 1 :].split("/")
    for segment in segments:
        check_id(segment)
    if len(segments) % 2:
        raise invalid(f"Document name {name!r} lacks a document id")
    if len(segments) > 2:
        raise unimplemented("subcollections")


@lru_cache(maxsize=1024)
def field_named(path: str) -> str:
    """The top-level field that a field path names."""
    if _PLAIN_PATH.fullmatch(path):
        return path
    if "." in path or "`" in path:
        raise unimplemented("nested or quoted field paths")
    raise invalid(f"Invalid property path {path!r}")


def admit(document: Any) -> int:
    """Refuse a document that Firestore would, and round its timestamps down to microseconds. Returns its size."""
    relative_name = document.name.split("/", 5)[5]
    fields = document.fields
    content = sum([_admit_field_name(name) + _admit_value(fields[name]) for name in fields])
    size = len(relative_name.encode()) + 1 + 16 + content + 32
    if size > MOST_DOCUMENT_BYTES:
        raise invalid(f"Document {relative_name} is {size} bytes, over the maximum of {MOST_DOCUMENT_BYTES}")
    return size


def _reserved(name: str) -> bool:
    return len(name) >= 4 and name.startswith("__") and name.endswith("__")


@lru_cache(maxsize=1024)
def _admit_field_name(name: str) -> int:
    size = len(name.encode())
    if not 0 < size <= MOST_ID_BYTES or _reserved(name):
        raise invalid(f"Field name {name!r} is empty, reserved or too long")
    return size + 1


def _admit_value(value: Any) -> int:
    """Returns the size as Firestore counts it."""
    kind = value.WhichOneof("value_type")
    if kind in _FIXED_SIZES:
        return _FIXED_SIZES[kind]
    if kind == "string_value":
        size = len(value.string_value.encode())
        if size > MOST_VALUE_BYTES:
            raise invalid(f"The value of a property is longer than {MOST_VALUE_BYTES} bytes")
        return size + 1
    if kind == "timestamp_value":
        value.timestamp_value.nanos -= value.timestamp_value.nanos % 1000
        return 8
    if kind == "array_value":
        if any(item.HasField("array_value") for item in value.array_value.values):
            raise invalid("Cannot have an array directly in an array")
        return sum(map(_admit_value, value.array_value.values))
    raise unimplemented(kind) if kind else invalid("A value has no type")
