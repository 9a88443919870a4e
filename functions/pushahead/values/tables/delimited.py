"""Reads CSV and its relatives, whichever separator the spreadsheet or script chose."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from pushahead.values.errors import IN_PARTS, Invalid, TooLarge
from pushahead.values.explanations import joined
from pushahead.values.tables.decoding import Text
from pushahead.values.tables.json_records import check_nothing_precedes
from pushahead.values.tables.rows import (
    HEAD_ROWS,
    MAX_ROW_LENGTH,
    SEPARATORS,
    HeaderTest,
    Row,
    Table,
    bad_row,
    likeness_to_header,
    table_in,
    tidy_cells,
)

MAX_ROWS = 1_400_000  # 30 MB holds 1.3 million of the shortest addresses, which are FIDs.
MAX_COLUMNS = 20_000  # Excel has 16,384.
# Excel's way to name the separator, on a line above the table.
_SEPARATOR_LINE = re.compile(r'"?sep=([^\n"])"?[,;\t ]*(?=\n|\Z)', re.IGNORECASE)


class Delimited:
    def __init__(self, text: Text) -> None:
        self.text = text
        named = _SEPARATOR_LINE.match(text.head)
        self._lines_skipped = 1 if named else 0
        # The likeliest comes first.
        self._separators = [named[1]] if named else sorted(SEPARATORS, key=text.head.count, reverse=True)

    def table(self, is_key_column: HeaderTest) -> Table | None:
        tables = (table_in(self._head(it), partial(self._rows_after, it), is_key_column) for it in self._separators)
        return max(filter(None, tables), key=lambda table: likeness_to_header(table.header), default=None)

    def rows(self) -> Iterator[Row]:
        check_nothing_precedes(self.text.head)
        return self._rows_after(self._separators[0], self._lines_skipped)

    def _rows_after(self, separator: str, line: int) -> Iterator[Row]:
        return _rows(self.text.blocks(), separator, after=line, limited=self.text.limited)

    def _head(self, separator: str) -> list[Row]:
        head: list[Row] = []
        # Quotes look broken under the wrong separator. If they really are, reading the whole file will report it.
        with suppress(Invalid):
            head.extend(islice(_rows([self.text.head], separator, after=self._lines_skipped, strict=False), HEAD_ROWS))
        return head


def _rows(
    blocks: Iterable[str], separator: str, *, after: int, strict: bool = True, limited: bool = False
) -> Iterator[Row]:
    # Strict mode stops an unclosed quote from swallowing later rows. It refuses spaces after a quote, so drop them.
    padded_quote = re.compile(rf'" +(?=[{re.escape(separator)}\r\n]|\Z)')
    number = after + 1
    row_length = count = 0

    def lines() -> Iterator[str]:
        """Measures a row before the reader splits it. Quoted cells can spread one over many lines."""
        nonlocal row_length
        for line in islice(_lines(blocks), after, None):
            row_length += len(line)
            if row_length > MAX_ROW_LENGTH:
                raise bad_row(number, f"has over {MAX_ROW_LENGTH:,} characters: put each row on a line of its own")
            yield padded_quote.sub('"', line) if '" ' in line else line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for record in reader:
            if len(record) > MAX_COLUMNS:
                raise bad_row(number, f"has over {MAX_COLUMNS:,} cells: put each row on a line of its own")
            if record and (cells := tidy_cells(record)):
                count += 1
                if limited and count > MAX_ROWS:
                    raise TooLarge("too_large", joined(f"The file has over {MAX_ROWS:,} rows. ", IN_PARTS, "."))
                yield Row(number, cells)
            number = after + reader.line_num + 1
            row_length = 0
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell of over {csv.field_size_limit():,} characters, or a quote that is never closed"
        else:
            cause = "a quote that is never closed, or text after a closing quote"
        raise bad_row(number, f"has {cause}") from None


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    """A line that is too long comes in pieces, of which the first is still too long."""
    unfinished = ""
    for block in blocks:
        *lines, unfinished = (unfinished + block).split("\n")
        yield from [line + "\n" for line in lines]
        if len(unfinished) > MAX_ROW_LENGTH:
            yield unfinished
            unfinished = ""
    if unfinished:
        yield unfinished
