"""How a template reads a recipient's values. None stands for a value that they lack."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from liquid.builtin.expressions import primitive
from liquid.builtin.expressions.path import Path

from pushahead.messages.templates import texts
from pushahead.messages.templates.fields import EVENT, event_variable
from pushahead.messages.templates.work import ORDINARY_SIZE, Meter, Price, size_of
from pushahead.values.comparing import exists
from pushahead.values.errors import Json
from pushahead.values.json_values import excerpt
from pushahead.values.names import MAX_NAME_LENGTH

Use = Literal["printed", "counted", "tested"]

_PARTS = ("size", "first", "last")
_READING = Price(800, 12)


class NotAllowed(Exception):
    """The template can't be booked. The text says why."""


class Operand(NamedTuple):
    get: Callable[[Json, Meter], Any]
    name: str | None = None  # The attribute that it reads.
    literal: Any = None  # Its value, if it reads none.

    @property
    def size(self) -> int:
        return size_of(self.literal) if self.name is None else ORDINARY_SIZE

    @property
    def work(self) -> int:
        return 0 if self.name is None else _READING.of(ORDINARY_SIZE)


def operand(node: Any, read: Callable[[Path, Use], Operand], use: Use) -> Operand:
    if isinstance(node, primitive.Literal):
        return Operand(lambda values, meter: node.value, literal=node.value)
    if isinstance(node, primitive.Nil | primitive.Empty | primitive.Blank):
        return Operand(lambda values, meter: None)
    if not isinstance(node, Path):
        raise NotAllowed("has a range, or another expression that is not a name, a text or a number")
    return read(node, use)


def attribute(node: Path, use: Use) -> Operand:
    head, *rest = node.path
    return _flat_value(node, head, rest, use)


def attribute_or_event(node: Path, use: Use) -> Operand:
    """An event's value is stored beside the attributes, under the name that the template gives it."""
    head, *rest = node.path
    if head != EVENT:
        return attribute(node, use)
    if not (rest and isinstance(rest[0], str) and 0 < len(rest[0].strip()) <= MAX_NAME_LENGTH):
        raise NotAllowed(f"reads {excerpt(str(node))}, but an event's values are read one at a time, as in event.item")
    return _flat_value(node, event_variable(rest[0]), rest[1:], use)


def _flat_value(node: Path, head: object, rest: list[Any], use: Use) -> Operand:
    """An empty list is a missing value, except that it has a size."""
    if not isinstance(head, str) or rest[1:] or not all(type(it) is int or it in _PARTS for it in rest):
        advice = "attributes are flat, so write the name alone, or follow it with .size, .first, .last or [0]"
        raise NotAllowed(f"reads {excerpt(str(node))}, but {advice}")
    name = normalize("NFC", head)
    keeps_empty = use == "counted" or rest == ["size"]

    def get(values: Json, meter: Meter) -> Any:
        value = values.get(name)
        return value if keeps_empty and value == [] else _present(value, meter)

    if rest:
        return Operand(lambda values, meter: _present(_part(get(values, meter), rest[0]), meter), name)
    return Operand(get, name)


def _present(value: Any, meter: Meter) -> Any:
    meter.spend(_READING.of(len(value)) if type(value) is str else _READING.each)
    return value if exists(value) else None


def _part(value: Any, key: Any) -> Any:
    if key == "size":
        return None if value is None else texts.size(value)
    return texts.item(value, {"first": 0, "last": -1}.get(key, key))
