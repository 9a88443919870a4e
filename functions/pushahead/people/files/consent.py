"""Finds the columns in which a file forbids a push, by their headers and their cells, and reads them in each row."""

import re
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

from pushahead.people.files import cells
from pushahead.people.files.columns import CONSENT, by_saying
from pushahead.people.files.consent_words import Cell, Header, cell_says, header_says, may_speak_of_consent
from pushahead.people.files.exports import Layout
from pushahead.people.files.reading import Reading, V
from pushahead.values.errors import FieldError, Invalid
from pushahead.values.explanations import joined
from pushahead.values.placeholders import means_nothing
from pushahead.values.tables.address_cells import shown
from pushahead.values.tables.rows import Row, Table, column_key

Answer = Literal["yes", "no", "unclear"] | None
Rule = Callable[[str], Answer]
Found = dict[Cell, Row]  # What a column's cells say, each with the first row that says it.

MAX_CONSENT_COLUMNS = 20
_ROWS_AT_ONCE = 2_000
_DATE = re.compile(r"[12]\d{3}[-/]\d|\d\d?[/.]\d\d?[/.](?:19|20)\d\d")
_NEVER = ("never", "nat")  # NaT is pandas' missing time.
# Also how databases, Go and .NET write a time that was never set.
_NO_TIME = re.compile(r"[0\W]*|(?:0001|1970)-01-01[0TZ:.+ ]*(?:UTC)?")


def _subscribed(cell: str) -> Answer:
    said = cell_says(cell)
    if said in (Cell.NO, Cell.OFF, Cell.FALSE):
        return "no"
    return "yes" if said in (Cell.YES, Cell.ON, Cell.TRUE) or _DATE.match(cell) else "unclear"


def _unsubscribed(cell: str) -> Answer:
    if means_nothing(cell) or cell.lower() in _NEVER or (len(cell) >= 8 and _NO_TIME.fullmatch(cell)):
        return None
    said = cell_says(cell)
    if said in (Cell.NO, Cell.OFF, Cell.TRUE) or _DATE.match(cell):
        return "no"
    return "yes" if said in (Cell.YES, Cell.FALSE) else "unclear"


def _unsubscribed_at(cell: str) -> Answer:
    return "no" if _unsubscribed(cell) in ("no", "unclear") and not _NO_TIME.fullmatch(cell) else None


def _unless_matching(pattern: str, cell: str) -> Answer:
    word = unicodedata.normalize("NFKC", cell).rstrip(".")
    return "no" if re.fullmatch(pattern, word or cell, re.IGNORECASE) else None


_BY_HEADER: dict[Header, tuple[str, Rule]] = {
    Header.OPT_OUT: ("unsubscribed", _unsubscribed),
    Header.OPT_OUT_TIME: ("unsubscribed", _unsubscribed_at),
    Header.OPT_IN: ("subscribed", _subscribed),
}


class Consent:
    """An empty cell forbids nothing. It reads the whole table, unless the header settles every column."""

    def __init__(self, table: Table, layout: Layout | None, declared: Mapping[int, str], known: Container[int]) -> None:
        """`declared` are the meanings that the caller gave, and `known` the columns that are something else."""
        self._header = table.header
        self._vouched_for = range(len(table.header.cells)) if layout else declared
        self.unclear: dict[int, FieldError] = {}  # The file must be refused for these columns.
        read, undecided = _by_header(table.header, layout, declared, known)
        self.only_consent = set(read)  # The others may be worth keeping as attributes too.
        for position, found in _survey(table, undecided).items():
            if not _is_about_consent(undecided[position], found):
                continue
            if odd := _not_plain(undecided[position], found):
                self.unclear[position] = _unclear(table.header, position, odd)
            else:
                read[position] = _BY_HEADER[Header.OPT_IN]
        if len(read) > MAX_CONSENT_COLUMNS:
            problem = f"the header has over {MAX_CONSENT_COLUMNS} columns of consent"
            raise Invalid("body", problem, row=table.header.number)
        self.meanings = {position: meaning for position, (meaning, _) in read.items()}
        # A column has few different values, and this runs for every row.
        self._rules = {position: lru_cache(maxsize=64)(rule) for position, (_, rule) in read.items()}
        self._last = max(read, default=-1)

    def answer(self, row: Row) -> tuple[Answer, int]:
        """And the position of the column that decides. A no outweighs an unclear cell, and that a yes."""
        found: tuple[Answer, int] = None, 0
        for position, rule in self._rules.items():
            if (cell := row.cell(position)) and (answer := rule(cell)):
                if answer == "no":
                    return answer, position
                if found[0] != "unclear":
                    found = answer, position
        return found

    def changes(self, row: Row, reading: Reading[V]) -> dict[str, bool]:
        """For the registry. An opt-out lasts, so an unclear cell makes one only in an export or a declared column."""
        answer, position = self.answer(row)
        if answer == "unclear":
            name = self._header.cells[position]
            if position not in self._vouched_for:
                fix = joined("To opt out the rows that say neither, load it ", by_saying(name, self.meanings[position]))
                field = f"row {row.number}.{shown(name)}"
                raise Invalid(field, joined("must be true or false. ", fix), row=row.number, column=position + 1)
            reading.warn(
                "unclear_consent", f'"{shown(name)}" is neither a yes nor a no, so it is opted out.', row.number
            )
        return {"opted_out": answer != "yes"} if answer else {}

    def may_have_slipped(self, row: Row) -> bool:
        """Rows often stop at their last value, but one that stops early on a yes or no has probably skipped a cell."""
        short = len(row.cells) <= self._last and len(row.cells) - 1 not in self._rules
        return short and row.cells[-1].casefold() in cells.BOOLEANS


def _by_header(
    header: Row, layout: Layout | None, declared: Mapping[int, str], known: Container[int]
) -> tuple[dict[int, tuple[str, Rule]], dict[int, Header]]:
    """The columns that are surely about consent, and those whose cells must tell."""
    of_export = _of_export(layout)
    read: dict[int, tuple[str, Rule]] = {}
    undecided: dict[int, Header] = {}
    for position, name in enumerate(header.cells):
        said = header_says(name)
        usual = of_export.get(position) or _BY_HEADER.get(said)
        meaning = declared.get(position)
        if usual and meaning in (None, usual[0]):
            read[position] = usual
        elif meaning in CONSENT:
            read[position] = _BY_HEADER[Header.OPT_IN if meaning == "subscribed" else Header.OPT_OUT]
        elif not (meaning or position in known or said == Header.ELSEWHERE):
            undecided[position] = said
    return read, undecided


def _of_export(layout: Layout | None) -> dict[int | None, tuple[str, Rule]]:
    if not layout:
        return {}
    rules = {layout.position(name): _BY_HEADER[Header.OPT_OUT] for name in layout.export.opt_outs}
    for name, pattern in layout.export.forbidding.items():
        meaning = "unsubscribed" if header_says(name) == Header.OPT_OUT else "subscribed"
        rules[layout.position(name)] = meaning, partial(_unless_matching, pattern)
    return rules


def _survey(table: Table, headers: Mapping[int, Header]) -> dict[int, Found]:
    """To the last row, since the first who unsubscribed may be anywhere."""
    columns: dict[int, Found] = {position: {} for position in headers}
    rows = table.rows()
    width = max(headers, default=-1) + 1
    with suppress(Invalid):  # Reading the rows will meet it again, in its turn.
        while headers and (some := list(islice(rows, _ROWS_AT_ONCE))):
            first_rows: list[dict[str, Row]] = [{} for _ in range(width)]
            for row in some:
                for of_column, cell in zip(first_rows, row.cells, strict=False):
                    of_column.setdefault(cell, row)
            for position, found in columns.items():
                for cell in _worth_reading(first_rows[position], headers[position], found):
                    found.setdefault(cell_says(cell), first_rows[position][cell])
    return columns


def _worth_reading(distinct: Collection[str], header: Header, found: Found) -> Iterable[str]:
    if not (header == Header.SILENT and Cell.OTHER in found):
        return filter(None, distinct)
    # Most columns are like this, and now only a word about consent could change how they are read.
    return filter(may_speak_of_consent, distinct) if may_speak_of_consent("\n".join(distinct)) else ()


def _is_about_consent(header: Header, found: Found) -> bool:
    said = set(found)
    if header == Header.SWITCH or said & {Cell.NO, Cell.MENTION}:
        return True
    if header == Header.STATUS:
        return bool(said - {Cell.OTHER, Cell.TRUE, Cell.FALSE}) or (bool(said) and Cell.OTHER not in said)
    return bool(said) if header == Header.SUGGESTIVE else Cell.YES in said


def _not_plain(header: Header, found: Found) -> Row | None:
    """A row whose cell we can't take as a yes or a no."""
    plain = {Cell.NO, Cell.YES}
    if header in (Header.SWITCH, Header.STATUS) or Cell.NO in found:
        plain |= {Cell.OFF, Cell.ON}
    if header == Header.SWITCH:
        plain |= {Cell.FALSE, Cell.TRUE}
    return found.get(Cell.MENTION) or min((row for said, row in found.items() if said not in plain), default=None)


def _unclear(header: Row, position: int, row: Row) -> FieldError:
    name = header.cells[position]
    cell = row.cell(position)
    word = cell if len(cell) <= 10 else shown(cell)
    problem = f'may be about consent, but we can\'t tell whether "{word}" in row {row.number} allows a push'
    if not column_key(name):
        message = f"column {position + 1} {problem}: name it or remove it"
    else:
        fix = by_saying(name, "subscribed", "unsubscribed", "attribute", "ignore")
        message = joined(f'the column "{name[:60]}" {problem}. Say what it is ', fix)
    return FieldError("body", message, "unclear_column", row.number, position + 1)
