"""Reads an Excel workbook (.xlsx) as rows of text."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any

from pushahead.values.errors import ApiError, Invalid, TooLarge
from pushahead.values.tables.rows import HEAD_ROWS, Row, Table, table_among, tidy_cells
from pushahead.values.tables.unpacking import MAX_UNPACKED_BYTES, Unpacked, too_large_unpacked

# For one request. The time and memory that openpyxl takes follow the XML's elements, not its bytes.
MAX_ELEMENTS = 500_000
MAX_XML_ATTRIBUTES = 750_000
MAX_PARTS = 1_000
MAX_CELLS = 3_000_000  # With the empty ones, which take no room in the file.
_STYLE_COST = 5  # An element outside the sheets and their texts takes about this many times as long.
_CELL_PARTS = re.compile(r"xl/(?:worksheets/[^/]+|sharedStrings\.xml|calcChain\.xml)")
_TOKEN = re.compile(r"[\w:-]{64,}", re.ASCII)
_EXACT_BELOW = 10**15  # Excel keeps 15 digits.


class Workbook:
    text = None

    def __init__(self, file: Unpacked) -> None:
        import openpyxl  # Slow to import, and most files are text.

        packed = io.BytesIO(b"".join(file.blocks()))
        self._limited, self._cells, self._characters = file.limited, 0, 0
        with _as_fault():
            if file.limited:
                _check_size(packed)
            book = openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
        self._sheets: dict[str, Any] = sheets
        heads = {title: list(islice(self._rows(title, 0), HEAD_ROWS)) for title in sheets}
        self.sheets = [title for title, head in heads.items() if head]
        self._heads = {title: heads[title] for title in self.sheets if sheets[title].sheet_state == "visible"}

    def table(self, is_key_column: Callable[[str], object]) -> Table | None:
        tables = {title: table_among({title: head}, self._pass, is_key_column) for title, head in self._heads.items()}
        found = {title: table for title, table in tables.items() if table}
        lists = [title for title, head in self._heads.items() if title not in found and _has_address(head)]
        _only_one([*found, *lists] if found else [])
        return next(iter(found.values()), None)

    def rows(self) -> Iterator[Row]:
        if not self._heads:
            raise Invalid("body", "the file is empty", "no_rows")
        _only_one(list(self._heads))
        return self._pass(next(iter(self._heads)), 0)

    def _pass(self, title: str, after: int) -> Iterator[Row]:
        """The limits are on a sheet's size, however often it is read."""
        self._cells = self._characters = 0
        return self._rows(title, after)

    def _rows(self, title: str, after: int) -> Iterator[Row]:
        sheet, width = self._sheets[title], 0
        sheet.reset_dimensions()  # Some programs state them wrongly, which would lose rows.
        with _as_fault():
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                record = ["" if value is None else _text(value) for value in values]
                self._count(max(len(record), width, 1), sum(map(len, record)))
                if cells := tidy_cells(record):
                    while not cells[-1]:
                        cells.pop()
                    # A sheet leaves out its last empty cells, but no cell can have slipped sideways as in a CSV.
                    width = len(cells) if number == after else width
                    if number > after:
                        yield Row(number, cells + [""] * (width - len(cells)))

    def _count(self, cells: int, characters: int) -> None:
        """A text is stored once however many cells show it."""
        self._cells, self._characters = self._cells + cells, self._characters + characters
        if self._limited and self._characters > MAX_UNPACKED_BYTES:
            raise too_large_unpacked()
        if self._limited and self._cells > MAX_CELLS:
            raise _too_many_cells()


def _has_address(head: list[Row]) -> bool:
    return any(_TOKEN.fullmatch(cell) for row in head for cell in row.filled)


def _only_one(titles: list[str]) -> None:
    """Another sheet may list those who opted out."""
    if len(titles) > 1:
        named = " and ".join(f'"{title[:40]}"' for title in titles[:2])
        raise Invalid("body", f"the sheets {named} could both be the one to read: keep only one")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:E}" if not abs(value) < _EXACT_BELOW else str(value).removesuffix(".0")
    # A date is read as its midnight, which nobody wants to see in a push.
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, date) else str(value)


def _check_size(packed: io.BytesIO) -> None:
    if packed.getvalue().count(b"PK\x01\x02") > MAX_PARTS:  # Even listing a great many takes seconds.
        raise _too_many_cells()
    archive, elements, attributes = zipfile.ZipFile(packed), 0, 0
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise too_large_unpacked()
    for part in archive.infolist():
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        with archive.open(part) as file:
            xml = file.read(part.file_size + 1)
        if len(xml) == part.file_size and _inflates_further(archive, part):
            raise too_large_unpacked()
        if b"<!DOCTYPE" in xml.replace(b"\0", b""):  # Its entities could inflate, and no spreadsheet writes one.
            raise zipfile.BadZipFile
        if not part.filename.startswith(("xl/media/", "docProps/thumbnail")):
            attributes += xml.count(b"=")
            elements += (xml.count(b"<") - xml.count(b"</")) * (
                1 if _CELL_PARTS.fullmatch(part.filename) else _STYLE_COST
            )
    if elements > MAX_ELEMENTS or attributes > MAX_XML_ATTRIBUTES:
        raise _too_many_cells()


def _inflates_further(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Whether a part is larger than it says. Reading such a part whole would unpack all of it before cutting it."""
    stated, checksum = part.file_size, part.CRC
    part.file_size += 2
    del part.CRC
    with archive.open(part) as file:
        found = len(file.read(stated + 1))
    part.file_size, part.CRC = stated, checksum
    return found > stated


def _too_many_cells() -> TooLarge:
    return TooLarge("too_large", "The workbook has too many cells. Save it as CSV, or use `pushahead upload`.")


@contextmanager
def _as_fault() -> Iterator[None]:
    try:
        yield
    except ApiError:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file.
        problem = "this is a zip archive, but not an Excel workbook (.xlsx) that can be read"
        raise Invalid("body", f"{problem}: unzip it, or save the sheet as CSV UTF-8", "file_format") from None
