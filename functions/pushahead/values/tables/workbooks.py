"""Reads an Excel workbook (.xlsx) as rows of text.

openpyxl reads a row at a time. python-calamine is quicker, but builds the whole grid first, with a copy of a shared
text in each cell. A workbook of a few kilobytes can then take gigabytes before any limit of ours applies.
"""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import islice
from typing import Any

from pushahead.values.errors import ApiError, Invalid, TooLarge
from pushahead.values.tables.rows import HEAD_ROWS, MAX_ROW_LENGTH, HeaderTest, Row, Table, table_in, tidy_cells
from pushahead.values.tables.unpacking import MAX_UNPACKED_BYTES, Unpacked, too_large_unpacked

# For one request. The time and memory that openpyxl takes follow the XML's elements, not its bytes.
MAX_ELEMENTS = 500_000
MAX_XML_ATTRIBUTES = 750_000
MAX_PARTS = 1_000
MAX_CELLS = 3_000_000  # With the empty ones, which take no room in the file.
_STYLE_COST = 5  # An element outside the sheets and their texts takes about this many times as long.
_CELL_PARTS = re.compile(r"xl/(?:worksheets/[^/]+|sharedStrings\.xml|calcChain\.xml)")
_OVERLONG = re.compile(b"<[^<]{%d}" % MAX_ROW_LENGTH)  # Excel's longest cell has 32,767 characters.
_TOKEN = re.compile(r"[\w:-]{64,}", re.ASCII)
_EXACT_BELOW = 10**15  # Excel keeps 15 digits.


class Workbook:
    def __init__(self, file: Unpacked) -> None:
        import openpyxl  # Slow to import, and most files are text.

        self._limited = file.limited
        self._cells = self._characters = 0
        with _as_invalid():
            if file.limited:
                _check_size(file.whole())
            packed = io.BytesIO(b"".join(file.blocks())) if file.is_gzip else file.stream  # A zip is read by seeking.
            book = openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)
            self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
        heads = {title: list(islice(self._rows(title, 0), HEAD_ROWS)) for title in self._sheets}
        self.titles = [title for title, head in heads.items() if head]  # Of sheets that hold anything, hidden ones too.
        self._heads = {title: heads[title] for title in self.titles if self._sheets[title].sheet_state == "visible"}

    def table(self, is_key_column: HeaderTest) -> Table | None:
        tables = {}
        for title, head in self._heads.items():
            if table := table_in(head, partial(self._rows_after, title), is_key_column):
                tables[title] = table
        if not tables:
            return None
        lists = [title for title, head in self._heads.items() if title not in tables and _has_address(head)]
        return tables[_only_one([*tables, *lists])]

    def rows(self) -> Iterator[Row]:
        if not self._heads:
            raise Invalid("body", "the file is empty", "no_rows")
        return self._rows_after(_only_one(list(self._heads)), 0)

    def _rows_after(self, title: str, number: int) -> Iterator[Row]:
        """The limits are on a sheet's size, however often it is read."""
        self._cells = self._characters = 0
        return self._rows(title, number)

    def _rows(self, title: str, after: int) -> Iterator[Row]:
        sheet = self._sheets[title]
        sheet.reset_dimensions()  # Some programs state them wrongly, which would lose rows.
        width = 0
        with _as_invalid():
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                record = ["" if value is None else _text(value) for value in values]
                self._count(max(len(record), width, 1), sum(map(len, record)))
                cells = tidy_cells(record)
                while cells and not cells[-1]:
                    cells.pop()
                if number == after:
                    width = len(cells)
                elif cells and number > after:
                    # A sheet leaves out its last empty cells, but no cell can have slipped sideways as in a CSV.
                    yield Row(number, cells + [""] * (width - len(cells)))

    def _count(self, cells: int, characters: int) -> None:
        """A text is stored once however many cells show it."""
        self._cells += cells
        self._characters += characters
        if self._limited and self._characters > MAX_UNPACKED_BYTES:
            raise too_large_unpacked()
        if self._limited and self._cells > MAX_CELLS:
            raise _too_many_cells()


def _has_address(head: list[Row]) -> bool:
    return any(_TOKEN.fullmatch(cell) for row in head for cell in row.filled)


def _only_one(titles: list[str]) -> str:
    """Another sheet may list those who opted out."""
    if len(titles) > 1:
        named = " and ".join(f'"{title[:40]}"' for title in titles[:2])
        raise Invalid("body", f"the sheets {named} could both be the one to read: keep only one")
    return titles[0]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value).removesuffix(".0") if abs(value) < _EXACT_BELOW else f"{value:E}"
    # A date is read as its midnight, which nobody wants to see in a push.
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, date) else str(value)


def _check_size(packed: bytes) -> None:
    if packed.count(b"PK\x01\x02") > MAX_PARTS:  # Even listing a great many takes seconds.
        raise _too_many_cells()
    elements = attributes = 0
    for name, xml in _parts(packed):
        if b"<!DOCTYPE" in xml.replace(b"\0", b""):  # Its entities could inflate, and no spreadsheet writes one.
            raise zipfile.BadZipFile
        if _CELL_PARTS.fullmatch(name) and _OVERLONG.search(xml):
            raise TooLarge("too_large", f"The workbook has a cell of over {MAX_ROW_LENGTH // 10**6} MB. Shorten it.")
        if not name.startswith(("xl/media/", "docProps/thumbnail")):
            cost = 1 if _CELL_PARTS.fullmatch(name) else _STYLE_COST
            elements += cost * (xml.count(b"<") - xml.count(b"</"))
            attributes += xml.count(b"=")
    if elements > MAX_ELEMENTS or attributes > MAX_XML_ATTRIBUTES:
        raise _too_many_cells()


def _parts(packed: bytes) -> Iterator[tuple[str, bytes]]:
    archive = zipfile.ZipFile(io.BytesIO(packed))
    room = MAX_UNPACKED_BYTES
    for part in archive.infolist():
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # The others unpack all at once.
            raise zipfile.BadZipFile
        part.file_size = sys.maxsize  # A part may be larger than it says, so read to its real end.
        with archive.open(part) as file:
            content = file.read(room + 1)
        room -= len(content)
        if room < 0:
            raise too_large_unpacked()
        yield part.filename, content


def _too_many_cells() -> TooLarge:
    return TooLarge("too_large", "The workbook has too many cells. Save it as CSV, or use `pushahead upload`.")


@contextmanager
def _as_invalid() -> Iterator[None]:
    try:
        yield
    except ApiError:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file.
        problem = "this is a zip archive, but not an Excel workbook (.xlsx) that can be read"
        raise Invalid("body", f"{problem}: unzip it, or save the sheet as CSV UTF-8", "file_format") from None
