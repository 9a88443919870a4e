"""Rows and tables, whatever the format: finding the header, and tidying cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pushahead.values.errors import Invalid, TooLarge
from pushahead.values.placeholders import DATABASE_NULLS
from pushahead.values.tables.formulas import as_before_disarming, has_disarmed

HeaderTest = Callable[[str], object]  # Whether a column's name is the one that the table is found by.

MAX_ROW_LENGTH = 1_000_000
MAX_RESPELT_HEADER_CELLS = 100_000  # In repeats of the header that are written differently, which are slow to compare.
# Titles and export notes take a few rows. Further down, a header is more likely to start a second file.
HEAD_ROWS = 30
SEPARATORS = ",;\t|"
_LONGEST_NAME = 200
_DIGIT = re.compile("[0-9]")
_NOT_IN_A_KEY = re.compile(r"[\W_]+")
# A row of only these is blank, a line ruled under the header, or the end of a Markdown code fence.
_FILLER = SEPARATORS + " -=+:`"
_AS_TEXT = re.compile('="([^"]*)"')  # One way to keep a spreadsheet from interpreting a cell. The other is '-abc.


class Row(NamedTuple):
    number: int  # The line of the file on which it starts, from 1.
    cells: list[str]  # Trimmed.

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    def cell(self, position: int | None) -> str:
        return self.cells[position] if position is not None and position < len(self.cells) else ""


@dataclass(frozen=True, kw_only=True)
class Table:
    titles: list[Row]  # What stands above the header.
    header: Row
    rows: Callable[[], Iterator[Row]]  # From the top at each call, without blank rows and repeats of the header.
    widths: frozenset[int]  # How many cells a whole row has, with or without trailing separators.

    def is_short(self, row: Row) -> bool:
        return len(row.cells) < min(self.widths)

    def is_long(self, row: Row) -> bool:
        """Whether an unquoted separator may have pushed cells to the right."""
        width = len(self.header.cells)
        return len(row.cells) > width and (len(row.cells) not in self.widths or any(row.cells[width:]))

    def raggedness(self, row: Row) -> str:
        fix = "give it every column" if self.is_short(row) else "put quotes around any cell that holds the separator"
        return f"doesn't have the header's number of cells ({len(row.cells)}, not {len(self.header.cells)}): {fix}"


def bad_row(number: int, problem: str, column: int | None = None) -> Invalid:
    return Invalid("body", f"row {number} {problem}", row=number, column=column)


def column_key(name: str) -> str:
    """A column's name without case, width, spacing or punctuation."""
    if len(name) > _LONGEST_NAME:  # It names nothing, and normalising could make it 18 times as long.
        return name
    return _NOT_IN_A_KEY.sub("", unicodedata.normalize("NFKC", name).casefold())


def column_words(name: str) -> str:
    """A column's name in lower case, with one space between words, however they were joined."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", unicodedata.normalize("NFKC", name))
    return spaced.casefold().strip()


def table_in(head: list[Row], rows_after: Callable[[int], Iterator[Row]], is_key_column: HeaderTest) -> Table | None:
    """The table whose header is one of the first rows, `head`. `rows_after` reads on from a row's number."""
    headers = [row for row in head if any(map(is_key_column, row.filled))]
    if not headers:
        return None
    header = max(headers, key=likeness_to_header)
    return Table(
        titles=[row for row in head if row.number < header.number],
        header=header,
        rows=lambda: _without_repeats(header, rows_after(header.number), is_key_column),
        widths=_widths(header, [row for row in head if row.number > header.number]),
    )


def likeness_to_header(row: Row) -> tuple[int, int]:
    """A title or a value may read "token" too. The header has more names than a title, and comes before a value."""
    return sum(not cell.isdecimal() for cell in row.filled), -row.number


def _widths(header: Row, below: list[Row]) -> frozenset[int]:
    named = len(_names(header))
    counts = Counter(len(row.cells) for row in below)
    usual = [width for width, count in counts.items() if width > named and count > len(below) / 2]
    return frozenset({named, len(header.cells), *usual})


def _without_repeats(header: Row, rows: Iterator[Row], is_key_column: HeaderTest) -> Iterator[Row]:
    """Files that were joined into one each bring their header."""
    position = next(position for position, cell in enumerate(header.cells) if cell and is_key_column(cell))
    names = _names(header)
    respelt_cells = 0
    for row in rows:
        # The cheap tests first: this runs for every row, and no key column's name has a digit.
        cell = row.cells[position] if position < len(row.cells) else ""
        if not _DIGIT.search(cell) and is_key_column(cell):
            if row.cells == header.cells:
                continue
            respelt_cells += len(row.cells)
            if respelt_cells > MAX_RESPELT_HEADER_CELLS:
                raise TooLarge("too_large", "The file repeats its header too often. Keep only the first.")
            if _names(row) == names:
                continue
        yield row


def _names(row: Row) -> list[str]:
    names = [column_key(cell) for cell in row.cells]
    while names and not names[-1]:
        names.pop()
    return names


def tidy_cells(record: list[str]) -> list[str]:
    """Empty for a blank row. Most rows need only trimming, so the other steps are first tested on the whole row."""
    cells = list(map(str.strip, record))
    if not DATABASE_NULLS.isdisjoint(cells):
        cells = ["" if cell in DATABASE_NULLS else cell for cell in cells]
    joined = "".join(cells)
    if '="' in joined or ("'" in joined and has_disarmed(cells)):
        cells = [_unescaped(cell) if "'" in cell or '="' in cell else cell for cell in cells]
        joined = "".join(cells)
    return cells if joined.strip(_FILLER) else []


def _unescaped(cell: str) -> str:
    return found[1] if (found := _AS_TEXT.fullmatch(cell)) else as_before_disarming(cell)
