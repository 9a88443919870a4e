"""The filters that a template may use, with their prices. A missing value stays missing on its way through them."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from pushahead.messages.templates import arithmetic, texts
from pushahead.messages.templates.operands import NotAllowed, Operand
from pushahead.messages.templates.texts import as_text
from pushahead.messages.templates.work import MOST_CHARACTERS, Meter, Oversized, Price, size_of
from pushahead.values.comparing import exists
from pushahead.values.errors import Json
from pushahead.values.json_values import excerpt

LONGEST_REPEATED = 100  # `replace`, `join` and `date` enlarge their argument, so it must be short and written out.


class Filter(NamedTuple):
    apply: Callable[..., Any]
    fewest: int  # Arguments.
    most: int
    price: Price  # By the size of its value and its arguments together.
    # About the size of its result, from those of its value and its arguments.
    grows: Callable[..., int] = lambda size, *arguments: size + sum(arguments)
    searches: bool = False  # For its first argument, which at worst is tried in full at every place.


class Step(NamedTuple):
    apply: Callable[[Any, Json, Meter], Any]
    work: int  # With ordinary values.
    size: int  # Of its result, with those.


def _default(value: Any, fallback: Any) -> Any:
    return value if value is not False and exists(value) else fallback


def _of_numbers(apply: Callable[..., Any], fewest: int, most: int) -> Filter:
    return Filter(arithmetic.of_numbers(apply), fewest, most, Price(9_000, 25), lambda *sizes: 24)


ALLOWED = {
    "default": Filter(_default, 1, 1, Price(1_500, 12), max),
    "append": Filter(lambda value, other: as_text(value) + as_text(other), 1, 1, Price(2_000, 1)),
    "prepend": Filter(lambda value, other: as_text(other) + as_text(value), 1, 1, Price(2_000, 1)),
    "upcase": Filter(lambda value: as_text(value).upper(), 0, 0, Price(1_500, 15)),
    "downcase": Filter(texts.downcase, 0, 0, Price(1_500, 20)),
    "capitalize": Filter(texts.capitalize, 0, 0, Price(2_000, 20)),
    "strip": Filter(texts.strip, 0, 0, Price(1_500, 10)),
    "url_encode": Filter(texts.url_encode, 0, 0, Price(4_000, 200), lambda size: 3 * size),
    "truncate": Filter(texts.truncate, 1, 2, Price(12_000, 8)),
    "truncatewords": Filter(texts.truncatewords, 1, 2, Price(3_500, 70)),
    "slice": Filter(texts.slice_of, 1, 2, Price(22_000, 16)),
    "remove": Filter(texts.replace, 1, 1, Price(3_000, 30), lambda size, old: size, searches=True),
    "replace": Filter(
        texts.replace,
        2,
        2,
        Price(3_000, 30),
        lambda size, old, new: max(size, size * new // old) if old else size + (size + 1) * new,
        searches=True,
    ),
    "split": Filter(texts.split, 1, 1, Price(2_500, 70), lambda size, separator: 2 * size, searches=True),
    "join": Filter(texts.join, 0, 1, Price(2_500, 2), lambda size, separator=1: size + size // 4 * separator),
    "first": Filter(partial(texts.item, index=0), 0, 0, Price(2_000)),
    "last": Filter(partial(texts.item, index=-1), 0, 0, Price(2_000)),
    "size": Filter(texts.size, 0, 0, Price(1_500), lambda size: 5),
    "abs": _of_numbers(arithmetic.absolute, 0, 0),
    "ceil": _of_numbers(math.ceil, 0, 0),
    "floor": _of_numbers(math.floor, 0, 0),
    "round": _of_numbers(arithmetic.rounded, 0, 1),
    "plus": _of_numbers(arithmetic.plus, 1, 1),
    "minus": _of_numbers(arithmetic.minus, 1, 1),
    "times": _of_numbers(arithmetic.times, 1, 1),
    "divided_by": _of_numbers(arithmetic.divided_by, 1, 1),
    "modulo": _of_numbers(arithmetic.modulo, 1, 1),
    "at_least": _of_numbers(max, 1, 1),
    "at_most": _of_numbers(min, 1, 1),
}
_BY_CHARACTER = 300  # An empty separator has the text cut into whole characters.
_LIST = Price(4_000, 25)  # For measuring one, and for turning it into text.


def _work(filter: Filter, size: int, sizes: list[int]) -> int:
    work = filter.price.of(size + sum(sizes))
    return work + size * (sizes[0] or _BY_CHARACTER) if filter.searches else work


def step_of(name: str, arguments: list[Operand], size: int, allowed: Mapping[str, Filter], *, named: bool) -> Step:
    """`size` is that of an ordinary value when it gets here. `named` is whether any argument has a name."""
    if not (filter := allowed.get(name)):
        raise NotAllowed(f"uses the filter {excerpt(name)}, and only these are allowed: {', '.join(sorted(allowed))}")
    if named or not filter.fewest <= len(arguments) <= filter.most:
        count = filter.most if filter.fewest == filter.most else f"{filter.fewest} or {filter.most}"
        raise NotAllowed(f"gives {name} the wrong arguments; it takes {count}, without names")
    if name in ("replace", "join", "date") and any(
        it.name is not None or it.literal is None or len(str(it.literal)) > LONGEST_REPEATED for it in arguments
    ):
        raise NotAllowed(f"must give {name} quoted text of at most {LONGEST_REPEATED} characters")
    measure = _measured if filter.price.per_character else lambda value, meter: 0
    getters = [it.get for it in arguments]
    takes_missing = name == "default"

    def apply(value: Any, values: Json, meter: Meter) -> Any:
        given = [value, *[get(values, meter) for get in getters]]
        size, *sizes = [len(it) if type(it) is str else measure(it, meter) for it in given]
        meter.spend(_work(filter, size, sizes))
        if None in given and not takes_missing:
            return None
        try:
            result = filter.apply(*given)
        except (ArithmeticError, ValueError):  # As for dividing by zero, or cutting at a place that is not a number.
            return None
        if isinstance(result, str) and len(result) > meter.longest:
            raise Oversized
        return result

    sizes = [it.size for it in arguments]
    work = _work(filter, size, sizes) + sum(it.work for it in arguments)
    return Step(apply, work, min(filter.grows(size, *sizes), MOST_CHARACTERS))


def _measured(value: Any, meter: Meter) -> int:
    size = size_of(value)
    if isinstance(value, list):
        meter.spend(_LIST.of(size))
    return size
