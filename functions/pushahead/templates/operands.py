"""How a template reads and compares a recipient's values. None stands for a value that they lack."""

import operator
from collections.abc import Callable
from typing import Any
from unicodedata import normalize

from liquid.builtin.expressions import logical, primitive
from liquid.builtin.expressions.path import Path

from pushahead.people.attributes import as_number
from pushahead.values.errors import Json
from pushahead.values.json_values import excerpt

Getter = Callable[[Json], Any]

_BOOLEANS = {"true": True, "false": False}
# What programs and spreadsheets write for a value that they lack. Null, Nan, None and NA may be real.
_STAND_INS = frozenset(
    {"", "null", "NULL", "(null)", "<null>", "<nil>", "undefined", "NaN", "nan", "<NA>", "\\N", "[object Object]"}
    | {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
)
_INVISIBLE = " \u200b\u200c\u200d\u200e\u200f\u2060\u3164\ufeff"
_ORDERS = {
    logical.LtExpression: operator.lt,
    logical.LeExpression: operator.le,
    logical.GtExpression: operator.gt,
    logical.GeExpression: operator.ge,
}


class NotAllowed(Exception):
    """The template can't be booked. The text says why."""


def present(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip().strip(_INVISIBLE) in _STAND_INS else value
    return None if value == [] else value


def _boolean(value: Any) -> Any:
    return _BOOLEANS.get(value.strip().lower(), value) if isinstance(value, str) else value


def operand(node: Any, names: list[str]) -> Getter:
    """Adds the attribute that it reads, if any, to `names`."""
    if isinstance(node, primitive.Literal):
        return lambda _: node.value
    if isinstance(node, primitive.Nil | primitive.Empty | primitive.Blank):
        return lambda _: None
    if not isinstance(node, Path):
        raise NotAllowed("has a range, or another expression that is not a name, a text or a number")
    head, *rest = node.path
    if not isinstance(head, str) or rest[1:] or not all(type(it) is int or it in _PARTS for it in rest):
        advice = "attributes are flat, so write the name alone, or follow it with .size, .first, .last or [0]"
        raise NotAllowed(f"reads {excerpt(str(node))}, but {advice}")
    names.append(name := normalize("NFC", head))
    if rest:
        return lambda values: present(_part(present(values.get(name)), rest[0]))
    return lambda values: present(values.get(name))


_PARTS = ("size", "first", "last")


def _part(value: Any, key: Any) -> Any:
    if key == "size":
        return len(value) if isinstance(value, str | list) else None
    index = {"first": 0, "last": -1}.get(key, key)
    return value[index] if isinstance(value, list) and -len(value) <= index < len(value) else None


def _alike(left: Any, right: Any) -> tuple[Any, Any]:
    """Files deliver everything as text, so text is read as a number or a boolean against one, as in a segment."""
    if isinstance(left, bool) or isinstance(right, bool):
        return _boolean(left), _boolean(right)
    if isinstance(left, int | float) or isinstance(right, int | float):
        return as_number(left), as_number(right)
    return present(left), present(right)


def equal(left: Any, right: Any) -> bool:
    left, right = _alike(left, right)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _in_order(order: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    left, right = _alike(left, right)
    return ({type(left), type(right)} <= {int, float} and order(left, right)) or (
        isinstance(left, str) and isinstance(right, str) and order(left, right)
    )


def _contains(left: Any, right: Any) -> bool:
    return right is not None and isinstance(left, str | list) and str(right) in left


def condition(node: Any, names: list[str]) -> Callable[[Json], bool]:
    if isinstance(node, logical.BooleanExpression):
        return condition(node.expression, names)
    if isinstance(node, logical.LogicalAndExpression | logical.LogicalOrExpression):
        one, other = condition(node.left, names), condition(node.right, names)
        if isinstance(node, logical.LogicalAndExpression):
            return lambda values: one(values) and other(values)
        return lambda values: one(values) or other(values)
    if not hasattr(node, "left"):
        get = operand(node, names)
        return lambda values: (value := _boolean(get(values))) is not None and value is not False
    left, right = operand(node.left, names), operand(node.right, names)
    if order := _ORDERS.get(type(node)):
        return lambda values: _in_order(order, left(values), right(values))
    if isinstance(node, logical.ContainsExpression):
        return lambda values: _contains(left(values), right(values))
    wanted = isinstance(node, logical.EqExpression)
    return lambda values: equal(left(values), right(values)) is wanted
