"""What a reader yields, and what it has to say once the file has ended."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from pushahead.values.errors import Caution, Invalid
from pushahead.values.remarks import Remarks
from pushahead.values.tables.address_cells import listed, shown
from pushahead.values.tables.decoding import marked_encoding
from pushahead.values.tables.json_records import WRAPPER, check_nothing_precedes
from pushahead.values.tables.sources import ZIP, Source
from pushahead.values.tables.unpacking import MAX_UNPACKED_BYTES, Unpacked, too_large_unpacked

V = TypeVar("V")

MAX_LEFT_OUT = 200_000  # Of the devices or users in one request.
NOTHING_LOADED = "nothing_loaded", "Every row was left out. See left_out for why."
_MOST_WARNINGS = 20
# 1,200 and 1.200 are each 1200 in some countries and 1.2 in others.
_PUNCTUATED = re.compile(
    r"-?(?:\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?:[.,]\d+)?|[1-9]\d{0,2}(?:\.\d{3})*\.\d\d0|[\d.]+,\d\d?)"
)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+[1-9]\d")  # A spreadsheet writes a number of 12 digits or more like this.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_LOCAL_DATE = re.compile(
    rf"(?:\d\d?([/.-])\d\d?\1(?:19|20)\d\d|\d\d?/\d\d?/\d\d|(?:19|20)\d\d[/年]\d\d?[/月]\d\d?日?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?, \d{{4}})(?:,? \d\d?:\d\d.{{0,20}})?"
)
# How a spreadsheet respells a value, and what its owner should know.
_RESPELLINGS = (
    (_PUNCTUATED, "number_unclear", "like 1,200 or 1.200. To compare it, write it as in 1200 or 1.2"),
    (_ROUNDED, "number_unclear", "like 1.23E+11. If a spreadsheet rounded it, format the column as text"),
    (_LOCAL_DATE, "date_unclear", "like 1/3/2027. To compare it as a date, write it as in 2027-03-01"),
)
_ANY_RESPELLING = re.compile("|".join(pattern.pattern for pattern, _, _ in _RESPELLINGS))


class Entry(NamedTuple, Generic[V]):
    row: int
    value: V
    kept: dict[str, str] | None = None  # The columns that an audience's reader was asked to keep.


class LeftOut(NamedTuple):
    row: int
    reason: str  # docs/audiences.md lists them.
    address: str | None = None  # If the row forbids a push to it.


class Reading(Generic[V]):
    """Iterate it once. Faults in rows may be raised only at the end, so store nothing before then."""

    def __init__(self, read: "Callable[[Reading[V]], Iterator[Entry[V] | LeftOut]]") -> None:
        self._read = read
        self.export: str | None = None  # The service whose export it is.
        self.is_batch = False  # It is the API's own JSON, whose rows are places in its list.
        self.left_out = Counter[str]()
        self.remarks = Remarks()  # About single values.
        self._warned: dict[tuple[str, str], tuple[int | None, int]] = {}

    def __iter__(self) -> Iterator[Entry[V] | LeftOut]:
        for item in self._read(self):
            if isinstance(item, LeftOut):
                self.left_out[item.reason] += 1
            yield item

    def entries(self) -> list[Entry[V]]:
        return [item for item in self if not isinstance(item, LeftOut)]

    def warn(self, code: str, message: str, row: int | None = None) -> None:
        """Rows with the same trouble share one warning."""
        if (code, message) in self._warned or sum(it == code for it, _ in self._warned) < _MOST_WARNINGS:
            first, count = self._warned.get((code, message), (row, 0))
            self._warned[code, message] = first, count + 1

    def doubt_spellings(self, values: Mapping[str, object], row: int) -> None:
        for name, value in values.items():
            if isinstance(value, str) and _ANY_RESPELLING.fullmatch(value):
                code, advice = next(said for pattern, *said in _RESPELLINGS if pattern.fullmatch(value))
                self.warn(code, f'"{shown(name)}" is kept as typed, {advice}.', row)

    @property
    def warnings(self) -> list[Caution]:
        return [
            Caution(code=code, message=_place(row, count) + message)
            for (code, message), (row, count) in self._warned.items()
        ] + self.remarks.warnings()


def _place(row: int | None, count: int) -> str:
    return "" if row is None else f"Row {row}: " if count == 1 else f"Row {row} and {count - 1:,} more: "


def batch_in(file: Unpacked, name: str, *, is_json: bool) -> bytes | None:
    """The body, if it is meant as the API's own JSON, such as {"devices": […]}. `is_json` is what its label says."""
    encoding = marked_encoding(file.start) or "utf-8"
    start = file.start.decode(encoding, "replace").lstrip("\ufeff \t\r\n")
    if wrapper := WRAPPER.match(start):
        is_batch = wrapper["name"] in ("devices", "users", "tokens")
    elif start.startswith("{"):
        # curl labels every body as a form unless told otherwise, so a brace counts for more than the label.
        is_batch = True
        with suppress(ValueError, RecursionError):
            first, end = json.JSONDecoder().raw_decode(start)
            is_batch = name in first or (is_json and not re.match(r"\s*\{", start[end:]))
    else:
        is_batch = is_json and not (start.startswith("[") or file.is_gzip or file.start.startswith(ZIP))
        if is_batch:
            check_nothing_precedes(file.start.decode(encoding, "replace").lstrip("\ufeff"))
    if not is_batch:
        return None
    body = bytearray()
    for block in file.blocks():
        body += block
        if len(body) > MAX_UNPACKED_BYTES:
            raise too_large_unpacked()
    return bytes(body) if encoding == "utf-8" else body.decode(encoding, "replace").encode()


def no_header(source: Source, wanted: str) -> Invalid:
    fullest = max(islice(source.rows(), 10), key=lambda row: len(row.filled), default=None)
    if fullest is None:
        return Invalid("body", "the file is empty", "no_rows")
    found = f"row {fullest.number} has {listed(fullest.filled)}"
    return Invalid("body", f"found no header with a {wanted} column: {found}", row=fullest.number)


def check_count(entries: int, reading: Reading[V], most: int, noun: str) -> None:
    if entries > most or reading.left_out.total() > MAX_LEFT_OUT:
        raise Invalid("body", f"the file has more than {most:,} {noun}: send it in parts, each with the header")
