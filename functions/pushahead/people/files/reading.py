"""What a reader yields, and what it has to say once the file has ended."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from pushahead.people.files.cells import may_be_serial_date
from pushahead.people.files.columns import CONSENT, Columns, by_saying
from pushahead.people.files.consent_words import Cell, cell_says, names_a_refusal
from pushahead.values.errors import ApiError, ApiWarning, FieldError, Invalid
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.address_cells import listed, shown
from pushahead.values.tables.decoding import SAY_WHICH, marked_encoding
from pushahead.values.tables.json_records import WRAPPER, check_nothing_precedes
from pushahead.values.tables.rows import Row, Table
from pushahead.values.tables.sources import Source, source_of
from pushahead.values.tables.unpacking import ZIP, Unpacked
from pushahead.values.tables.workbooks import Workbook
from pushahead.values.warnings import ValueWarnings

V = TypeVar("V")

MAX_LEFT_OUT = 200_000  # Of the devices or users in one request.
NOTHING_LOADED = "nothing_loaded", explain("nothing_loaded", "Every row was left out. See left_out for why.")
_MOST_WARNINGS = 20
# 1,200 and 1.200 are each 1200 in some countries and 1.2 in others.
_PUNCTUATED = re.compile(
    r"-?(?:\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?:[.,]\d+)?|[1-9]\d{0,2}(?:\.\d{3})*\.\d\d0|[\d.]+,\d\d?)"
)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+[1-9]\d")  # A spreadsheet writes a number of 12 digits or more like this.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
# Either the day or the month could be first, or the year has no century. Other spellings compare as dates.
_LOCAL_DATE = re.compile(
    rf"(?:\d\d?([/.-])\d\d?\1(?:19|20)\d\d|\d\d?/\d\d?/\d\d|\d\d?[ -]{_MONTH}[ -]\d\d)(?:,? \d\d?:\d\d.{{0,20}})?"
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
    reason: str  # docs/reference/files.md lists them.
    address: str | None = None  # If the row forbids a push to it.


class Reading(Generic[V]):
    """Iterate it once. Faults in rows may be raised only at the end, so store nothing before then."""

    def __init__(self, read: "Callable[[Reading[V]], Iterator[Entry[V] | LeftOut]]") -> None:
        self._read = read
        self.export: str | None = None  # The service whose export it is.
        self.is_batch = False  # It is the API's own JSON, whose rows are places in its list.
        self.encoding = "utf-8"  # As a workbook is, inside.
        self.header: list[str] = []
        self.columns: dict[str, str] = {}  # How each was read, by its header. One that is unclear is missing.
        self.named_by: str | None = None  # The header of device_id, in a file of devices that has no addresses.
        self.left_out = Counter[str]()
        self._table: Table | None = None
        self._sheets: list[str] = []
        self.remarks = ValueWarnings()  # About single values.
        self._warned: dict[tuple[str, str], tuple[int | None, int]] = {}

    def __iter__(self) -> Iterator[Entry[V] | LeftOut]:
        try:
            for item in self._read(self):
                if isinstance(item, LeftOut):
                    self.left_out[item.reason] += 1
                yield item
        except Invalid as error:
            raise InvalidFile(error.errors, self) from None

    def open(self, file: Unpacked, charset: str | None) -> Source:
        source = source_of(file, charset)
        if isinstance(source, Workbook):
            self._sheets = source.titles
            if len(self._sheets) > 1:
                self.check_sheets()
        else:
            self.encoding = source.text.encoding
            if source.text.is_guess:
                guess = f"The file is not UTF-8, and was read as {self.encoding}, which is a guess"
                self.warn("encoding_guessed", joined(guess, ". If its letters come out wrong, ", SAY_WHICH, "."))
        return source

    def check_sheets(self) -> None:
        """A sheet of those who said no must be neither passed over nor sent to."""
        if title := next(
            (it for it in self._sheets if names_a_refusal(it) or cell_says(it) in (Cell.NO, Cell.OFF)), None
        ):
            fix = "Put everyone on one sheet with a column opted_out, or rename the sheet if it is about something else"
            raise Invalid("body", f'the sheet "{title[:40]}" seems to list people who said no. {fix}')

    def found(self, table: Table | None) -> None:
        """The table that a person is shown, even if it is then refused."""
        self._table, self.header = table, table.header.cells if table else []

    def settle(self, meanings: Mapping[int, str], faults: Sequence[FieldError]) -> None:
        """Records how each column is read, by position. `faults` are about the unclear ones, and refuse the file."""
        unclear = {fault.column for fault in faults}
        named = ((at, name) for at, name in enumerate(self.header) if name and at + 1 not in unclear)
        self.columns = {name: meanings.get(at, "ignore") for at, name in named}
        if faults:
            raise Invalid.of(list(faults))
        if not set(CONSENT) & set(meanings.values()):
            self.check_sheets()

    def first_rows(self, count: int) -> list[Row]:
        """As the file has them."""
        rows: list[Row] = []
        with suppress(ApiError):
            rows.extend(islice(self._table.rows(), count) if self._table else ())
        return rows

    def note_skipped(self, count: int) -> None:
        """Says why the registry passed over rows, if the file gave it no address to go by."""
        if count and self.named_by:
            problem = f"Nothing was stored for {count:,} of the rows, opt-outs included, since they matched no device"
            fix = joined(f'If "{shown(self.named_by)}" holds tokens, say so ', by_saying(self.named_by, "token"))
            self.warn("unknown_device_id", joined(problem, ". The file has no column of addresses. ", fix))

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
            elif isinstance(value, str) and may_be_serial_date(name, value):
                advice = "like 46023. If that is a spreadsheet's date, format the column as in 2027-03-01"
                self.warn("date_unclear", f'"{shown(name)}" is kept as a number, {advice}.', row)

    @property
    def warnings(self) -> list[ApiWarning]:
        return [
            ApiWarning(code=code, message=joined(_place(row, count), message) if row else message)
            for (code, message), (row, count) in self._warned.items()
        ] + self.remarks.warnings()


class InvalidFile(Invalid):
    """It comes with as much as was read, so that a form can ask what the columns are."""

    def __init__(self, faults: list[FieldError], reading: Reading[Any]) -> None:
        super().__init__(*faults[0])
        self.errors, self.reading = faults, reading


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
    return file.whole() if encoding == "utf-8" else file.whole().decode(encoding, "replace").encode()


def no_header(source: Source, reading: Reading[V], columns: Columns, *fields: str) -> Invalid:
    reading.found(table := source.table(bool))
    if table:
        columns.positions(table.header)  # A misspelt name is the likelier cause.
    fullest = max(islice(source.rows(), 10), key=lambda row: len(row.filled), default=None)
    if fullest is None:
        return Invalid("body", "the file is empty", "no_rows")
    found = f"row {fullest.number} has {listed(fullest.filled)}"
    wanted = " or ".join(filter(None, [", ".join(fields[:-1]), fields[-1]]))
    fix = explain("name_address_column", "with columns=HEADER:{kind}", kind=fields[0])
    return Invalid(
        "body", joined(f"found no header with a {wanted} column: {found}. Name it ", fix), row=fullest.number
    )


def check_count(entries: int, reading: Reading[V], most: int, noun: str) -> None:
    if entries > most or reading.left_out.total() > MAX_LEFT_OUT:
        text = "the file has more than {limit:,} {noun}: send it in parts, each with the header"
        raise Invalid("body", explain("too_many_rows", text, limit=most, noun=noun))
