"""Opens a file of any format that we read, as rows of text."""

from collections.abc import Callable, Iterator
from typing import Protocol

from pushahead.values.tables import json_records
from pushahead.values.tables.decoding import Text
from pushahead.values.tables.rows import Row, Table, read_rows, read_table
from pushahead.values.tables.unpacking import Unpacked
from pushahead.values.tables.workbooks import Workbook

ZIP = b"PK\x03\x04"


class Source(Protocol):
    """Each call starts again from the top, and ends the reading that came before it."""

    sheets: list[str]  # The names of a workbook's sheets that hold anything, hidden ones too.

    @property
    def text(self) -> Text | None:
        """None for a workbook."""

    def table(self, is_key_column: Callable[[str], object]) -> Table | None:
        """The table whose header names a key column, if there is one."""

    def rows(self) -> Iterator[Row]:
        """The rows of a file that has no header."""


class Separated:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.sheets: list[str] = []

    def table(self, is_key_column: Callable[[str], object]) -> Table | None:
        return read_table(self.text, is_key_column)

    def rows(self) -> Iterator[Row]:
        json_records.check_nothing_precedes(self.text.head)
        return read_rows(self.text)


def source_of(file: Unpacked, charset: str | None) -> Source:
    """The content decides, since names and media types are often wrong."""
    file.check_size()
    if file.start.startswith(ZIP):
        return Workbook(file)
    text = Text(file, charset)
    return json_records.Records(text) if json_records.OPENING.match(text.opening) else Separated(text)
