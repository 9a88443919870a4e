"""The filters for numbers, as Shopify's Liquid has them: whole numbers stay whole, and the rest is done in decimal."""

import operator
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from pushahead.messages.templates.work import Oversized
from pushahead.values.comparing import as_number

Number = int | Decimal

MOST_DIGITS = 100
TOO_LARGE = 10**MOST_DIGITS
_EXACT = Context(prec=2 * MOST_DIGITS + 20, rounding=ROUND_HALF_UP)


def of_numbers(apply: Callable[..., Number]) -> Callable[..., int | float | None]:
    def filtered(*values: Any) -> int | float | None:
        numbers = [as_number(value) for value in values]
        if None in numbers:  # Liquid would take "n/a" for 0, and tell someone that they have no points.
            return None
        result = _bounded(apply(*map(_bounded, numbers)))
        return result if isinstance(result, int) else float(result)

    return filtered


def _bounded(number: Any) -> Number:
    if isinstance(number, int):
        if abs(number) >= TOO_LARGE:
            raise Oversized
    elif number and number.adjusted() >= MOST_DIGITS:
        raise Oversized
    bounded: Number = number
    return bounded


def _either(whole: Callable[[int, int], int], decimal: Callable[[Number, Number], Decimal]) -> Callable[..., Number]:
    return lambda one, other: whole(one, other) if type(one) is type(other) is int else decimal(one, other)


def _modulo(one: Number, other: Number) -> Decimal:
    """It has the sign of the divisor."""
    rest = _EXACT.remainder(one, other)
    return _EXACT.add(rest, other) if rest and (rest < 0) != (other < 0) else rest or Decimal(0)


plus = _either(operator.add, _EXACT.add)
minus = _either(operator.sub, _EXACT.subtract)
times = _either(operator.mul, _EXACT.multiply)
divided_by = _either(operator.floordiv, _EXACT.divide)
modulo = _either(operator.mod, _modulo)


def absolute(number: Number) -> Number:
    return abs(number) if isinstance(number, int) else number.copy_abs()


def rounded(number: Number, places: Number = 0) -> Number:
    """A half goes away from zero."""
    places = max(-MOST_DIGITS - 1, min(int(places), MOST_DIGITS))
    result = _EXACT.quantize(number, Decimal(1).scaleb(-places))
    return int(result) if isinstance(number, int) or places < 1 else result
