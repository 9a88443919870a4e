"""What a reader yields, and what it has to say once the file has ended."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from pushahead.people.files.columns import CONSENT, by_saying
from pushahead.people.files.consent_words import Cell, cell_says, names_an_opt_out
from pushahead.people.files.dates import spelling_warning
from pushahead.values.errors import ApiError, ApiWarning, FieldError, Invalid
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.address_cells import shown
from pushahead.values.tables.decoding import SAY_WHICH
from pushahead.values.tables.rows import Row, Table
from pushahead.values.tables.sources import Source, source_of
from pushahead.values.tables.unpacking import Unpacked
from pushahead.values.tables.workbooks import Workbook
from pushahead.values.warnings import ValueWarnings

V = TypeVar("V")

NOTHING_LOADED = "nothing_loaded", explain("nothing_loaded", "Every row was left out. See left_out for why.")
_MOST_WARNINGS = 20


class Entry(NamedTuple, Generic[V]):
    row: int
    value: V
    kept: dict[str, str] | None = None  # The columns that an audience's reader was asked to keep.


class LeftOut(NamedTuple):
    row: int
    reason: str  # docs/reference/files.md lists them.
    address: str | None = None  # If the row forbids a push to it.


Items = Iterator[Entry[V] | LeftOut]


class Reading(Generic[V]):
    """Iterate it once. Errors in rows may be raised only at the end, so store nothing before then."""

    def __init__(self, read: "Callable[[Reading[V]], Items[V]]") -> None:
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
        self.value_warnings = ValueWarnings()
        self._warned: dict[tuple[str, str], tuple[int | None, int]] = {}  # Each has its first row and a count.

    def __iter__(self) -> Items[V]:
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
                self._check_sheets()
        else:
            self.encoding = source.text.encoding
            if source.text.is_guess:
                guess = f"The file is not UTF-8, and was read as {self.encoding}, which is a guess"
                self.warn("encoding_guessed", joined(guess, ". If its letters come out wrong, ", SAY_WHICH, "."))
        return source

    def _check_sheets(self) -> None:
        """A sheet of those who said no must be neither passed over nor sent to."""
        fix = "Put everyone on one sheet with a column opted_out, or rename the sheet if it is about something else"
        for title in self._sheets:
            if names_an_opt_out(title) or cell_says(title) in (Cell.NO, Cell.OFF):
                raise Invalid("body", f'the sheet "{title[:40]}" seems to list people who said no. {fix}')

    def found(self, table: Table | None) -> None:
        """The table that a person is shown, even if it is then refused."""
        self._table = table
        self.header = table.header.cells if table else []

    def settle(self, meanings: Mapping[int, str], errors: Sequence[FieldError]) -> None:
        """Records how each column is read, by position. `errors` are about the unclear ones, and refuse the file."""
        unclear = {error.column for error in errors}
        named = ((at, name) for at, name in enumerate(self.header) if name and at + 1 not in unclear)
        self.columns = {name: meanings.get(at, "ignore") for at, name in named}
        if errors:
            raise Invalid.of(list(errors))
        if not set(CONSENT) & set(meanings.values()):
            self._check_sheets()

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

    def warn_of_spellings(self, attributes: Mapping[str, object], row: int) -> None:
        for name, value in attributes.items():
            if isinstance(value, str) and (warning := spelling_warning(name, value)):
                code, advice = warning
                self.warn(code, f'"{shown(name)}" {advice}.', row)

    @property
    def warnings(self) -> list[ApiWarning]:
        return [
            ApiWarning(code=code, message=joined(_place(row, count), message) if row else message)
            for (code, message), (row, count) in self._warned.items()
        ] + self.value_warnings.warnings()


class InvalidFile(Invalid):
    """It comes with as much as was read, so that a form can ask what the columns are."""

    def __init__(self, errors: list[FieldError], reading: Reading[Any]) -> None:
        super().__init__(*errors[0])
        self.errors = errors
        self.reading = reading


def _place(row: int | None, count: int) -> str:
    if row is None:
        return ""
    return f"Row {row}: " if count == 1 else f"Row {row} and {count - 1:,} more: "
