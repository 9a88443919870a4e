"""The filters that a template may use. Liquid does their work; this bounds it, and keeps a missing value missing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from liquid import Environment
from liquid.builtin.expressions.primitive import Literal
from liquid.exceptions import LiquidError

from pushahead.people.attributes import as_number
from pushahead.templates.operands import NotAllowed, operand, present
from pushahead.values.errors import Json
from pushahead.values.json_values import excerpt

Step = Callable[[Any, Json], Any]

MOST_CHARACTERS = 16_384  # Of any value on its way through the filters: twice all of a user's attributes.
LONGEST_REPEATED = 100  # `replace` and `join` repeat their argument, so it must be short and written out.

# The fewest and the most arguments of each.
_OF_NUMBERS = {
    **dict.fromkeys(("abs", "ceil", "floor"), (0, 0)),
    **dict.fromkeys(("plus", "minus", "times", "divided_by", "modulo", "at_least", "at_most"), (1, 1)),
    "round": (0, 1),
}
ALLOWED = {
    **dict.fromkeys(("upcase", "downcase", "capitalize", "strip", "url_encode", "first", "last", "size"), (0, 0)),
    **dict.fromkeys(("default", "append", "prepend", "remove", "split"), (1, 1)),
    **dict.fromkeys(("truncate", "truncatewords", "slice"), (1, 2)),
    "replace": (2, 2),
    "join": (0, 1),
    **_OF_NUMBERS,
}


class Oversized(Exception):
    """A value grew past anything that a push could hold."""


def step_of(node: Any, environment: Environment, names: list[str]) -> Step:
    name, given = node.name, [argument.value for argument in node.args]
    if name not in ALLOWED:
        raise NotAllowed(f"uses the filter {excerpt(name)}, and only these are allowed: {', '.join(sorted(ALLOWED))}")
    fewest, most = ALLOWED[name]
    if not fewest <= len(given) <= most or any(hasattr(argument, "name") for argument in node.args):
        count = most if fewest == most else f"{fewest} or {most}"
        raise NotAllowed(f"gives {name} the wrong arguments; it takes {count}, without names")
    if name in ("replace", "join") and not all(
        isinstance(it, Literal) and len(str(it.value)) <= LONGEST_REPEATED for it in given
    ):
        raise NotAllowed(f"must give {name} quoted text of at most {LONGEST_REPEATED} characters")
    getters = [operand(it, names) for it in given]
    if name == "default":
        fallback = getters[0]
        return lambda value, values: fallback(values) if value is False or present(value) is None else value
    apply = environment.filters[name]
    if getattr(apply, "with_environment", False):
        apply = partial(apply, environment=environment)
    numeric = name in _OF_NUMBERS

    def step(value: Any, values: Json) -> Any:
        arguments = [value, *[get(values) for get in getters]]
        if numeric:  # Liquid would take "n/a" for 0, and tell someone that they have no points.
            arguments = list(map(as_number, arguments))
        if None in arguments:
            return None
        try:
            result = apply(*arguments)
        except (LiquidError, ArithmeticError, TypeError, ValueError):
            return None
        if isinstance(result, str) and len(result) > MOST_CHARACTERS:
            raise Oversized
        return result if isinstance(result, str | int | float | list) else None

    return step
