"""Opens a file of any format that we read, as rows of text."""

from collections.abc import Iterator
from typing import Protocol

from pushahead.values.tables import json_records
from pushahead.values.tables.decoding import Text
from pushahead.values.tables.delimited import Delimited
from pushahead.values.tables.rows import HeaderTest, Row, Table
from pushahead.values.tables.unpacking import ZIP, Unpacked
from pushahead.values.tables.workbooks import Workbook


class Source(Protocol):
    """Each call starts again from the top, and ends the reading that came before it."""

    def table(self, is_key_column: HeaderTest) -> Table | None:
        """The table whose header names a key column, if there is one."""

    def rows(self) -> Iterator[Row]:
        """The rows of a file that has no header."""


def source_of(file: Unpacked, charset: str | None) -> Workbook | json_records.Records | Delimited:
    """The content decides, since names and media types are often wrong."""
    if file.start.startswith(ZIP):
        return Workbook(file)
    text = Text(file, charset)
    return json_records.Records(text) if json_records.OPENING.match(text.opening) else Delimited(text)
