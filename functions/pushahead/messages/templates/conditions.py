"""A template's comparisons. values/comparing.py has the rule, and this adds what only a template can write."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any, NamedTuple

from pushahead.messages.templates.lists import Items, Sought
from pushahead.messages.templates.operands import Operand
from pushahead.messages.templates.texts import as_text
from pushahead.messages.templates.work import Meter, Price, size_of, work_to_compose
from pushahead.values.comparing import (
    LONGEST_READ,
    ORDERS,
    Terms,
    as_boolean,
    as_time,
    comparison,
    exists,
    is_true,
    is_words,
)
from pushahead.values.errors import Json
from pushahead.values.versions import names_a_version
from pushahead.values.written_times import is_slow_to_read

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_ASKING = 2_500  # For each condition.
_COMPARING = Price(5_000, 120)  # Of a value, against one that has been read already.
_MATCHING_WORDS = Price(300, 2)  # The same, where it only has to be the same text.
_SEEKING = 1_500  # In a list that has been read already.
_MATCHING_ITEM = 40  # Of two lists.
_PREPARING = 9  # Reading the other value as well takes this many times as long.
_SLOW_TIME = Price(220_000, 4_000)


class Condition(NamedTuple):
    holds: Callable[[Json, Meter], bool]
    work: int  # With ordinary values.


def truth_of(operand: Operand) -> Condition:
    def holds(values: Json, meter: Meter) -> bool:
        value = operand.get(values, meter)
        meter.spend(_ASKING if isinstance(value, list) else _COMPARING.of(min(size_of(value), LONGEST_READ)))
        return is_true(value)

    return Condition(holds, operand.work + _COMPARING.each)


def compared(left: Operand, op: str, right: Operand, zone: tzinfo | None) -> Condition:
    if left.name is None and right.name is not None and op in MIRRORED:
        left, op, right = right, MIRRORED[op], left
    terms = Terms(zone, any(names_a_version(it.name or "") for it in (left, right)))
    if right.name is None:
        test, get = _against(op, right.literal, terms), left.get
        work = left.work + _ASKING + _price(op, right.literal).of(left.size)
        return Condition(lambda values, meter: test(get(values, meter), meter), work)

    def holds(values: Json, meter: Meter) -> bool:
        one = left.get(values, meter)
        other = right.get(values, meter)
        if isinstance(other, list):
            if isinstance(one, list) or op not in ("=", "!="):
                meter.spend(_ASKING + _MATCHING_ITEM * len(other))
                return op in ("=", "!=") and (one == other) == (op == "=")
            one, other = other, one
        meter.spend(_PREPARING * _reading(other, _COMPARING) + _reading_time(other, meter))
        return _against(op, other, terms)(one, meter)

    return Condition(holds, left.work + right.work + _ASKING + (_PREPARING + 1) * _COMPARING.of(left.size))


def _price(op: str, value: Any) -> Price:
    is_plain = op not in ORDERS and is_words(value) and as_boolean(value) is None
    return _MATCHING_WORDS if is_plain or not exists(value) else _COMPARING


def _against(op: str, value: Any, terms: Terms) -> Callable[[Any, Meter], bool]:
    test = comparison("=" if op == "contains" else op, value, terms)
    text = as_text(value)
    is_time = as_time(value)
    price = _price(op, value)
    is_given = exists(value)
    sought = None

    def tested(held: Any, meter: Meter) -> bool:
        meter.spend(_ASKING + _reading(held, price) + (_reading_time(held, meter) if is_time else 0))
        return test(held)

    def is_among(items: Items, meter: Meter) -> bool:
        nonlocal sought
        sought = sought or Sought(value, terms.zone)
        meter.spend(_SEEKING + 2 * price.each)
        return items.has_text(sought) or any(tested(it, meter) is (op != "!=") for it in items.near(sought))

    def holds(held: Any, meter: Meter) -> bool:
        if isinstance(held, list):
            meter.spend(_ASKING)
            if op in ORDERS:
                return False
            found = is_given and is_among(Items.of(held, meter), meter)
            return not found if op == "!=" else found
        if op != "contains":
            return tested(held, meter)
        meter.spend(_ASKING + (len(held) * (len(text) + 1) if isinstance(held, str) else 0))
        return isinstance(held, str) and value is not None and text in held

    return holds


def _reading(value: Any, price: Price) -> int:
    if isinstance(value, str):
        return price.of(min(len(value), LONGEST_READ)) + work_to_compose(value[:LONGEST_READ])
    return price.of(size_of(value))


def _reading_time(value: Any, meter: Meter) -> int:
    if value in meter.times_read:
        return 0
    meter.times_read.add(value)
    return _SLOW_TIME.of(len(value)) if is_slow_to_read(value) else _COMPARING.each
