"""Turns a segment into one quick test of a device, since a scan applies it to millions."""

import operator
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, TypeVar
from unicodedata import normalize

from pushahead.audiences.segments import Condition, Segment
from pushahead.people.attributes import as_number
from pushahead.people.device_queries import Scanned
from pushahead.values.locales import locale_matches

Subject = TypeVar("Subject")
Test = Callable[[Subject], bool]

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BOOLEANS = {"true": True, "false": False}


def matcher(segment: Segment, *, now: datetime) -> Test[Scanned]:
    tests: list[Test[Scanned]] = []
    if platforms := segment.platforms:
        tests.append(lambda device: device.platform in platforms)
    if needed := frozenset(segment.tags):
        tests.append(lambda device: needed.issubset(device.tags))
    if wanted := frozenset(segment.any_tags or ()):
        tests.append(lambda device: not wanted.isdisjoint(device.tags))
    if unwanted := frozenset(segment.exclude_tags):
        tests.append(lambda device: unwanted.isdisjoint(device.tags))
    if segment.locales:
        covered = cache(lambda locale: locale_matches(locale, segment.locales))
        tests.append(lambda device: covered(device.locale))
    if segment.seen_within_days:
        since = now - timedelta(days=segment.seen_within_days)
        tests.append(lambda device: device.seen_at >= since)
    if segment.not_seen_for_days:
        before = now - timedelta(days=segment.not_seen_for_days)
        tests.append(lambda device: device.seen_at < before)
    if segment.where:
        holds = all_of([_condition(condition) for condition in segment.where])
        tests.append(lambda device: holds(device.all_attributes))
    return all_of(tests)


def all_of(tests: Sequence[Test[Subject]]) -> Test[Subject]:
    return tests[0] if len(tests) == 1 else lambda subject: all(test(subject) for test in tests)


def _condition(condition: Condition) -> Test[Mapping[str, Any]]:
    if condition.any:
        tests = [_condition(inner) for inner in condition.any]
        return lambda attributes: any(test(attributes) for test in tests)
    assert condition.attribute and condition.op
    name = condition.attribute
    if condition.op == "exists":
        expected = condition.value is not False
        return lambda attributes: (attributes.get(name) is not None) is expected
    compare = _comparison(condition.op, condition.value)
    return lambda attributes: (held := attributes.get(name)) is not None and compare(held)


def _comparison(op: str, value: Any) -> Test[Any]:
    if op in _ORDERS:
        return _ordered(_ORDERS[op], value)
    equal = _one_of(value if op == "in" else [value])
    if op == "contains":
        return lambda held: isinstance(held, list | tuple) and any(map(equal, held))
    return (lambda held: not equal(held)) if op == "!=" else equal


def _one_of(values: list[Any]) -> Test[Any]:
    """Text is read as a number or a boolean only against one, so "007" equals 7 but not "7"."""
    # Each type has its own set, since to Python True is 1.
    texts = {_composed(value) for value in values if isinstance(value, str)}
    numbers = {value for value in values if type(value) in (int, float)}
    booleans = {value for value in values if isinstance(value, bool)}
    as_numbers, as_booleans = set(map(as_number, values)) - {None}, set(map(_boolean, values)) - {None}

    def equal(held: Any) -> bool:
        if isinstance(held, str):
            return (
                _composed(held) in texts
                or (bool(numbers) and as_number(held) in numbers)
                or (bool(booleans) and _boolean(held) in booleans)
            )
        return held in as_booleans if isinstance(held, bool) else as_number(held) in as_numbers

    return equal


def _ordered(compare: Callable[[Any, Any], bool], value: str | float) -> Test[Any]:
    text, number = _composed(value) if isinstance(value, str) else None, as_number(value)

    def in_order(held: Any) -> bool:
        if text is not None and isinstance(held, str):
            return compare(_composed(held), text)
        return number is not None and (own := as_number(held)) is not None and compare(own, number)

    return in_order


# macOS writes が as two code points, which would not equal the one that is typed.
_composed = partial(normalize, "NFC")


def _boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return _BOOLEANS.get(value.strip().lower())
    return value if isinstance(value, bool) else None
