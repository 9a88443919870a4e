"""Reads NDJSON or a JSON array as a table, with a column for every name that any record has.

The standard decoder reads each record. ijson can't take its place: it crashes the process on a very long number, needs
a gigabyte for 40 KB of brackets, refuses the NaN that Python writes, and turns half an emoji into a question mark.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pushahead.values.errors import IN_PARTS, Invalid, Json, TooLarge
from pushahead.values.explanations import joined
from pushahead.values.json_values import compact
from pushahead.values.tables.address_cells import address_problem, listed
from pushahead.values.tables.decoding import Text
from pushahead.values.tables.rows import HEAD_ROWS, MAX_ROW_LENGTH, HeaderTest, Row, Table, bad_row

# For one request. 30 MB holds 180,000 FCM tokens.
MAX_RECORDS = 300_000
MAX_VALUES = 1_500_000
MAX_CELLS = 30_000_000  # With the empty ones.
MAX_NAMES = 2_000
_MAX_DEPTH = 8
_LONGEST_NAME = 500

OPENING = re.compile(r"""\{\s*["}]|\[\s*["'{\[\]]""")
# Services wrap their array in an object, sometimes after a count or an offset.
WRAPPER = re.compile(
    r'\{\s*(?:"\w+"\s*:\s*(?:[\w.]+|"[^"]*")\s*,\s*)*'
    r'"(?P<name>results|players|Item|items|rows|data|devices|users|tokens|fids|apns_tokens)"\s*:\s*\['
)
_AFTER_WRAPPER = re.compile(r'(?:,\s*"\w+"\s*:\s*(?:[\w.]+|"[^"]*")\s*)*\}')
_OPENING_BELOW = re.compile(rf"^[ \t]*(?:{OPENING.pattern})", re.MULTILINE)
_COMMENT = ("//", "/*", "#", "--", "```")
_NOT_JSON = "a comment, a title or a code fence is no part of JSON, so remove it"
_SPACE = re.compile(r"\s+")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Numbers stay as they were written, so that a long id isn't rounded.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
# How MongoDB and Parse box a date, an id or a number.
_BOXES = ("$date", "$oid", "$numberLong", "$numberInt")
_PARSE_BOXES = {"Date": "iso", "Pointer": "objectId"}


def check_nothing_precedes(head: str) -> None:
    """For a file that is no table. Read as CSV, JSON below a comment would get a complaint about its quotes."""
    found = _OPENING_BELOW.search(head)
    if not found:
        return
    lines = head[: found.start()].split("\n")
    above = list(filter(None, map(str.strip, lines)))
    if 0 < len(above) <= HEAD_ROWS and all(line.startswith(_COMMENT) or address_problem(line) for line in above):
        raise Invalid("body", f"there is text above the JSON in row {len(lines)}: {_NOT_JSON}", "file_format", 1)


class ListCell(str):
    """A cell that was an array, as its JSON."""


class Records:
    """A row's number is its line in NDJSON, and its place in an array, from 1."""

    def __init__(self, text: Text) -> None:
        self.text = text

    def table(self, is_key_column: HeaderTest) -> Table | None:
        header = Row(1, list(self._positions))
        if not any(map(is_key_column, header.cells)):
            return None
        return Table(titles=[], header=header, rows=self._rows, widths=frozenset({len(header.cells)}))

    def rows(self) -> Iterator[Row]:
        """Asked for only when there is no table, so there is nothing to give but the reason."""
        if not self._positions:
            raise Invalid("body", "the JSON has no records", "no_rows")
        found = listed(list(self._positions))
        raise Invalid("body", f"found no field with the address or the user id: the JSON has {found}")

    @cached_property
    def _positions(self) -> dict[str, int]:
        names: dict[str, str] = {}
        values = 0
        for count, (number, cells) in enumerate(self._flat(), 1):
            names |= cells
            values += len(cells)
            if len(names) > MAX_NAMES:
                raise bad_row(number, f"brings the file to over {MAX_NAMES:,} different field names")
            if self.text.limited and (count > MAX_RECORDS or values > MAX_VALUES or count * len(names) > MAX_CELLS):
                raise TooLarge(
                    "too_large", joined("The JSON has too many records or values. ", IN_PARTS, ", or as CSV.")
                )
        return {name: position for position, name in enumerate(names)}

    def _rows(self) -> Iterator[Row]:
        positions = self._positions
        for number, named in self._flat():
            cells = [""] * len(positions)
            for name, cell in named.items():
                cells[positions[name]] = cell
            yield Row(number, cells)

    def _flat(self) -> Iterator[tuple[int, dict[str, str]]]:
        wrapper = WRAPPER.match(self.text.opening)
        bare_name = wrapper["name"] if wrapper and wrapper["name"].endswith(("tokens", "fids")) else "address"
        for number, record in _Stream(self.text).records(wrapper):
            if isinstance(record, str):
                record = {bare_name: record}
            if not isinstance(record, dict):
                raise bad_row(number, "must be a JSON object, or an address in quotes")
            if "model" in record and isinstance(record.get("fields"), dict):  # Django's dumpdata.
                record = record["fields"]
            cells: dict[str, str] = {}
            _flatten(record, "", cells, number, 1)
            yield number, cells


def _flatten(record: Json, prefix: str, cells: dict[str, str], number: int, depth: int) -> None:
    for key, value in record.items():
        name = prefix + key
        if len(name) > _LONGEST_NAME or depth > _MAX_DEPTH:
            raise bad_row(number, f"is nested over {_MAX_DEPTH} deep, or has a name of over {_LONGEST_NAME} characters")
        if type(value) is dict:
            value = _unboxed(value)
        if type(value) is dict:
            _flatten(value, f"{name}.", cells, number, depth + 1)
        elif value is not None:
            cell = cells[name] = value.strip() if type(value) is str else _as_cell(value)
            if not (cell.isascii() and name.isascii()) and _SURROGATE.search(name + cell):
                raise bad_row(number, "holds half of a surrogate pair; don't cut text in the middle of an emoji")


def _as_cell(value: list[object] | bool) -> str:
    return ListCell(compact(value)) if isinstance(value, list) else str(value).lower()


def _unboxed(value: Any) -> Any:
    while isinstance(value, dict):
        key = next((it for it in (*_BOXES, _PARSE_BOXES.get(str(value.get("__type")))) if it in value), None)
        if key is None:
            break
        value = value[key]
    return value


class _Stream:
    """Hands the decoder one record at a time, and never holds much more than the longest allowed."""

    def __init__(self, text: Text) -> None:
        self._blocks = text.blocks()
        self._buffer = ""
        self._at = 0
        self._line = 1

    def records(self, wrapper: re.Match[str] | None) -> Iterator[tuple[int, object]]:
        if self._peek() != "[" and not wrapper:
            while self._peek():
                yield self._line, self._value()
            return
        self._move(self._at + (wrapper.end() if wrapper else 1))
        yield from enumerate(self._items(), 1)
        if wrapper:
            self._close_wrapper()
        if self._peek():
            raise self._broken("there is more after the array")

    def _items(self) -> Iterator[object]:
        following = self._peek()
        while following != "]":
            yield self._value()
            following = self._peek()
            if following == ",":
                line = self._line
                self._at += 1
                if self._peek() == "]":
                    raise self._broken("remove the comma after the last item", line)
            elif following != "]":
                raise self._broken("expected a comma or the end of the array")
        self._at += 1

    def _close_wrapper(self) -> None:
        self._peek()
        end = _AFTER_WRAPPER.match(self._buffer, self._at)
        if not end:
            raise self._broken("only the closing brace may follow the array, with no comma")
        self._move(end.end())

    def _value(self) -> object:
        try:
            value, end = _DECODER.raw_decode(self._buffer, self._at)
        except json.JSONDecodeError as error:
            is_cut_off = error.pos >= len(self._buffer) - 10 or error.msg.startswith("Unterminated string")
            if is_cut_off and len(self._buffer) - self._at > MAX_ROW_LENGTH:
                raise self._broken(f"a record has over {MAX_ROW_LENGTH:,} characters") from None
            self._move(error.pos)
            raise self._broken(error.msg.removesuffix(" at").removesuffix(" starting")) from None
        except RecursionError:
            raise self._broken("it is nested too deeply") from None
        self._move(end)
        return value

    def _peek(self) -> str:
        """Moves to the next character that isn't blank, with a whole record's worth of text after it."""
        while True:
            while len(self._buffer) - self._at <= MAX_ROW_LENGTH and (block := next(self._blocks, None)) is not None:
                self._buffer = self._buffer[self._at :] + block
                self._at = 0
            space = _SPACE.match(self._buffer, self._at)
            if not space:
                return self._buffer[self._at : self._at + 1]
            self._move(space.end())

    def _move(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _broken(self, problem: str, line: int | None = None) -> Invalid:
        line = line or self._line
        if self._buffer.startswith(_COMMENT, self._at):
            problem = _NOT_JSON
        return Invalid("body", f"row {line} is not JSON that can be read: {problem}", "file_format", line)
