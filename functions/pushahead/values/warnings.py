"""Warnings about single values, summed so that a reply has one warning of each kind."""

from collections import Counter
from typing import NamedTuple

from pushahead.values.errors import ApiWarning

MAX_KINDS = 20


class ValueWarning(NamedTuple):
    code: str
    field: str
    message: str  # It follows the field's name, and never holds a whole address.


class ValueWarnings:
    def __init__(self) -> None:
        self._counts = Counter[tuple[str, str]]()
        self._first: dict[tuple[str, str], str] = {}

    def add(self, warning: ValueWarning | None, where: str = "") -> None:
        """`where` names the value's place in the request, such as "devices.3.locale" or "row 5.locale"."""
        if warning is None:
            return
        kind = warning.code, warning.field
        if kind in self._first or len(self._first) < MAX_KINDS:
            self._first.setdefault(kind, f"{where or warning.field}: {warning.message}")
            self._counts[kind] += 1

    def warnings(self) -> list[ApiWarning]:
        return [
            ApiWarning(code=kind[0], message=text + _more(self._counts[kind])) for kind, text in self._first.items()
        ]


def _more(count: int) -> str:
    return f" The request has {count - 1:,} more like it." if count > 1 else ""
