"""The one rule by which segments and templates compare values. docs/reference/audiences.md gives it in words.

A scan applies a condition to millions of values. So the condition's own value is read once, and each of the others
only in the ways that could compare with it.
"""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any, NamedTuple
from unicodedata import normalize

from pushahead.values.placeholders import SURE_NULLS
from pushahead.values.versions import as_version
from pushahead.values.written_times import LONGEST_TIME, has_year_and_number, time_in

Test = Callable[[Any], bool]
Order = Callable[[Any], int | None]  # -1, 0 or 1 for less, equal or greater, and None for values that don't compare.
Time = datetime | tuple[int, ...]  # A tuple is a whole year, month or day.

ORDERS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}
LONGEST_READ = 200  # A longer text is only ever text, which bounds the work that one value can cause.

_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_MISSING = SURE_NULLS | _SPREADSHEET_ERRORS | {""}
_INVISIBLE = " \u200b\u200c\u200d\u200e\u200f\u2060\u3164\ufeff"
_BOOLEANS: dict[object, bool] = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", 1), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", 0), False),
}
_CLEAR_BOOLEANS = frozenset({"t", "f", "yes", "Yes", "YES", "no", "No", "1", "0"})
# Narrower than Decimal(), which also takes "nan", "infinity" and "1_000".
_NUMBER = re.compile(r"[+-]?(?:(?P<whole>\d++)|(?:\d++(?:\.\d*+)?|\.\d++)(?P<exponent>[eE][+-]?\d{1,3})?)")
_CODE = re.compile(r"\s*0\d|[\s\d]*[eE]")  # A postcode such as 01234, or a hexadecimal id such as 12e3.
_MONTH = re.compile(r"((?:19|20)\d\d)[-/](0[1-9]|1[0-2])", re.ASCII)
_YEAR_FIRST = re.compile(r"\D*+\d{4}(?!\d)")
_DIGITS = re.compile(r"(\d+)")


class Terms(NamedTuple):
    """What settles a comparison that the two values leave open."""

    zone: tzinfo | None = None  # Of a time that has no offset. With None, it takes that of the other time.
    versions: bool = False  # Whether 6.10 is a version, and so above 6.9.


def exists(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().strip(_INVISIBLE) not in _MISSING
    return value is not None and value != []


def is_true(value: object) -> bool:
    return exists(value) and as_boolean(value) is not False


def as_number(value: object) -> int | Decimal | None:
    """Files deliver everything as text. A float would round a long id, and would not keep 0.1 exact."""
    if type(value) is int:
        return value
    if type(value) is float:
        return Decimal(repr(value)) if math.isfinite(value) else None
    if not isinstance(value, str) or len(value) > LONGEST_READ:
        return None
    if value.isdecimal():
        return int(value)
    if not (found := _NUMBER.fullmatch(value.strip())) or (found["exponent"] and math.isinf(float(found[0]))):
        return None
    return int(found[0]) if found["whole"] else Decimal(found[0])


def as_boolean(value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    word = value.strip().lower() if isinstance(value, str) and len(value) <= LONGEST_READ else None
    return _BOOLEANS[word] if word in _BOOLEANS else _BOOLEANS.get(as_number(value))


def _is_year(value: object) -> bool:
    if isinstance(value, str):
        return len(value) == 4 and value.isdecimal() and value.isascii() and value[0] != "0"
    return type(value) is int and 1_000 <= value <= 9_999


def as_time(value: Any) -> Time | None:
    if _is_year(value):
        return (int(value),)
    if not isinstance(value, str) or len(value) > LONGEST_TIME:
        return None
    if len(value.strip()) == len("2026-04") and (month := _MONTH.fullmatch(value.strip())):
        return int(month[1]), int(month[2])
    time = time_in(value)
    return time if time is None or isinstance(time, datetime) else (time.year, time.month, time.day)


def _is_dated(text: str) -> bool:
    return has_year_and_number(text) and as_number(text) is None


def spans_of(value: object, zone: tzinfo | None) -> tuple[Any, ...]:
    """A time, and then all that hold it: its reading on the clock, its day, its month and its year."""
    if not (time := as_time(value)):
        return ()
    if isinstance(time, tuple):
        # Against 2026, 2026.4.30 is a version.
        return (time, time[:2]) if "." in str(value) and as_version(value) else (time, time[:2], time[:1])
    wall = _local(time, zone).replace(tzinfo=None)
    spans = wall, (wall.year, wall.month, wall.day), (wall.year, wall.month), (wall.year,)
    return (time, *spans) if time.tzinfo else spans


def _local(time: datetime, zone: tzinfo | None) -> datetime:
    if zone and time.tzinfo:
        with suppress(OverflowError):  # As for the year 1, which Go prints for a time that was never set.
            return time.astimezone(zone)
    return time


def _order_of_times(one: Time, other: Time, zone: tzinfo | None) -> int:
    if isinstance(other, tuple):
        if not isinstance(one, tuple):
            one = _local(one, zone) if zone else one
            one = one.year, one.month, one.day
        return _sign(one[: len(other)], other[: len(one)])
    if isinstance(one, tuple):
        return -_order_of_times(other, one, zone)
    if (one.tzinfo is None) == (other.tzinfo is None):
        return _sign(one, other)
    return _sign(_local(one, zone).replace(tzinfo=None), _local(other, zone).replace(tzinfo=None))


def _as_period(value: object) -> list[str] | None:
    """The numbers of a text such as 2026-Q1, whose first is its year, and what stands before each."""
    if _is_year(value) or (isinstance(value, str) and _YEAR_FIRST.match(value) and _is_dated(value)):
        return _DIGITS.split(str(value).strip())
    return None


def _order_of_periods(one: list[str], other: list[str]) -> int | None:
    """The first number that differs decides, if they have the same shape up to there. It never makes two equal."""
    for place, (own, others) in enumerate(zip(one, other, strict=False)):
        if own != others:
            if place % 2:
                return _sign(int(own), int(others)) or None
            return None if place == 0 or (own and others) else _sign(own, others)
    return None


def _sign(one: Any, other: Any) -> int:
    return -1 if one < other else int(one > other)


def composed(text: str) -> str:
    """macOS writes が as two code points, which would not equal the one that is typed."""
    return text if text.isascii() or len(text) > LONGEST_READ else normalize("NFC", text)


def is_words(value: object) -> bool:
    """Whether it is text and nothing else. A date that can't be read is not, since its letters don't give its order."""
    if not isinstance(value, str) or not exists(value) or _says_boolean(value):
        return False
    return as_number(value) is None and not (as_version(value) or _is_dated(value))


def _says_boolean(value: object) -> bool:
    return isinstance(value, bool) or (
        isinstance(value, str) and len(value) <= LONGEST_READ and value.strip().lower() in ("true", "false")
    )


def _clarity(boolean: object) -> int:
    """Two that mean the same are equal if theirs add up to 2. F is also a gender, NO a country and 01 a code."""
    if _says_boolean(boolean):
        return 2
    return not isinstance(boolean, str) or boolean.strip() in _CLEAR_BOOLEANS


def whole_numbers_near(value: object) -> list[str]:
    """The only texts of plain digits that could equal it, unless it is a time."""
    number = as_number(value)
    version = as_version(value)
    boolean = as_boolean(value)
    readings = number, version and (*version.rank[0], 0)[0], boolean
    return list(dict.fromkeys(str(int(it)) for it in readings if it is not None))


def order_against(value: object, terms: Terms) -> Order:
    """How another value stands to this one. Neither is a list."""
    number = as_number(value)
    version = as_version(value)
    time = as_time(value)
    period = _as_period(value)
    boolean = as_boolean(value)
    text = composed(value) if isinstance(value, str) else None
    words = is_words(value)
    as_version_first = terms.versions and version
    # A float that differs from the nearest float has its order already, which saves making it exact.
    rough = float(number) if number is not None and not as_version_first and -(2**53) < number < 2**53 else None

    def order(held: Any) -> int | None:
        if type(held) is float and rough is not None and held != rough:
            return -1 if held < rough else 1
        own: Any
        if number is not None and (own := as_number(held)) is not None and not (as_version_first and as_version(held)):
            if own != number:
                return -1 if own < number else 1
            differs = text is not None and isinstance(held, str) and held.strip() != text.strip()
            return None if differs and (_CODE.match(held) or _CODE.match(str(text))) else 0
        if version and (own := as_version(held)):
            return _sign(own, version) if own.build and version.build else _sign(own.rank, version.rank)
        if time and (own := as_time(held)):
            return _order_of_times(own, time, terms.zone)
        if boolean is not None and as_boolean(held) is boolean and _clarity(value) + _clarity(held) >= 2:
            return 0
        if text is not None and isinstance(held, str):
            own = composed(held)
            if own == text:
                return 0
            if words:
                return _sign(own, text) if is_words(held) else None
        if period and (own := _as_period(held)):
            return _order_of_periods(own, period)
        return None

    return order


def has_order(text: str) -> bool:
    """Whether any value is below it or above it."""
    return as_number(text) is not None or any(read(text) for read in (is_words, as_version, as_time, _as_period))


def _rank(value: object) -> Hashable:
    version = as_version(value)
    return version and version.rank


def _index(values: Sequence[Any], read: Callable[[Any], Hashable], terms: Terms) -> dict[Hashable, list[Order]]:
    index: dict[Hashable, list[Order]] = {}
    for value in values:
        if (key := read(value)) is not None:
            index.setdefault(key, []).append(order_against(value, terms))
    return index


def _one_of(values: Sequence[Any], terms: Terms) -> Test:
    """Whether `order_against` any of them gives 0. There may be a thousand, so those that could are looked up."""
    texts = {composed(value) for value in values if isinstance(value, str)}
    indexes = [(read, index) for read in (as_number, _rank, as_boolean) if (index := _index(values, read, terms))]
    are_all_numbers = not terms.versions and all(as_number(value) is not None for value in values)
    spans = [found for value in values if (found := spans_of(value, terms.zone))]
    times = {it[0] for it in spans}
    around_times = {span for it in spans for span in it}

    def equal(held: Any) -> bool:
        if isinstance(held, str) and composed(held) in texts:
            return True
        for read, index in indexes:
            if (key := read(held)) is not None:
                if key in index and any(order(held) == 0 for order in index[key]):
                    return True
                if are_all_numbers and read is as_number:  # Two numbers compare in no other way.
                    return False
        if times and (own := spans_of(held, terms.zone)):
            return own[0] in around_times or not times.isdisjoint(own)
        return False

    return equal


def comparison(op: str, value: Any, terms: Terms) -> Test:
    """The test of `held op value`. `value` is a list for `in`, and never otherwise. What is held may be anything."""
    if op in (">", ">=") and value == "":  # A common way to ask for any text at all.
        return lambda held: isinstance(held, str) and exists(held)
    if op in ORDERS:
        if not exists(value):
            return lambda held: False
        order, wanted = order_against(value, terms), ORDERS[op]
        return lambda held: order(held) in wanted
    choices = value if op == "in" else [value]
    equal = _one_of(list(filter(exists, choices)), terms)
    or_nothing = not all(map(exists, choices))
    if op == "contains":
        return lambda held: isinstance(held, list) and any(map(equal, held))
    if_equal = op != "!="

    def test(held: Any) -> bool:
        found = any(map(equal, held)) if isinstance(held, list) else equal(held)
        return (found or (or_nothing and not exists(held))) is if_equal

    return test
