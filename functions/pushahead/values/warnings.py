"""Warnings about single values, summed so that a reply has one warning of each kind."""

from collections import Counter
from typing import NamedTuple

from pushahead.values.errors import ApiWarning
from pushahead.values.explanations import explain

MAX_KINDS = 20


class ValueWarning(NamedTuple):
    code: str
    field: str
    message: str  # It follows the field's name, and never holds a whole address.


class ValueWarnings:
    def __init__(self) -> None:
        self._counts = Counter[tuple[str, str]]()
        self._first: dict[tuple[str, str], tuple[str, str]] = {}  # Its place and its message.

    def add(self, warning: ValueWarning | None, where: str = "") -> None:
        """`where` names the value's place in the request, such as "devices.3.locale" or "row 5.locale"."""
        if warning is None:
            return
        kind = warning.code, warning.field
        if kind in self._first or len(self._first) < MAX_KINDS:
            self._first.setdefault(kind, (where or warning.field, warning.message))
            self._counts[kind] += 1

    def warnings(self) -> list[ApiWarning]:
        return [
            ApiWarning(code=kind[0], message=_about_value(field, problem, self._counts[kind] - 1))
            for kind, (field, problem) in self._first.items()
        ]


def _about_value(field: str, problem: str, others: int) -> str:
    more = f" The request has {others:,} more like it." if others else ""
    return explain("about_value", "{field}: {problem}{more}", field=field, problem=problem, more=more)
