"""What importing a file of devices and importing a file of users have in common."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import ClassVar, Generic, TypeVar, cast

from pushahead.people.device_input import DeviceUpdate
from pushahead.people.files import cells
from pushahead.people.files.answers import Answers
from pushahead.people.files.columns import Columns
from pushahead.people.files.consent import Consent
from pushahead.people.files.reading import NOTHING_LOADED, Entry, Items, LeftOut, Reading
from pushahead.people.users import UserUpdate
from pushahead.values.errors import IN_PARTS, MAX_FIELD_ERRORS, FieldError, Invalid, TooLarge
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.address_cells import listed
from pushahead.values.tables.decoding import marked_encoding
from pushahead.values.tables.json_records import WRAPPER, check_nothing_precedes
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.sources import Source
from pushahead.values.tables.unpacking import ZIP, Unpacked

U = TypeVar("U", bound=DeviceUpdate | UserUpdate)

# For one request.
MAX_VALUES = 300_000
MAX_LEFT_OUT = 200_000
_CATEGORY_TWICE = "another row turns the same category off, so it stays off."
_UNSAVED = "No opt-out in this file has been saved, so mend it and send it again before the next push"


class RowReader(ABC, Generic[U]):
    """Turns each row of a table into an update. A no in one row holds against the later rows."""

    noun: ClassVar[str]
    most: ClassVar[int]  # In one request.
    opt_out_wins: ClassVar[str]

    def __init__(self, table: Table, fields: dict[int, str], consent: Consent, reading: Reading[U]) -> None:
        self.table = table
        self.fields = fields  # By position.
        self.consent = consent
        self.reading = reading
        self.unnamed = [at for at, name in enumerate(table.header.cells) if cells.UNNAMED.fullmatch(column_key(name))]
        self._last_category = max((at for at, field in fields.items() if cells.is_category(field)), default=-1)

    @abstractmethod
    def reason_to_leave_out(self, row: Row) -> str | None: ...

    @abstractmethod
    def update(self, row: Row) -> U | LeftOut:
        """Raises Invalid for a faulty row."""

    @abstractmethod
    def names(self, update: U) -> list[str]:
        """Rows that share one of these are about the same device or user."""

    def rows(self) -> Iterator[Row]:
        return self.table.rows()

    def items(self, *, limited: bool) -> Items[U]:
        errors: list[FieldError] = []
        count = 0
        with closing(Answers()) as answers:
            for row in self.rows():
                reason = self.reason_to_leave_out(row)
                count += reason is None
                if limited:
                    self._check_count(count)
                if reason:
                    yield LeftOut(row.number, reason)
                    continue
                self._check_unnamed(row)
                try:
                    yield self._item(row, answers)
                except Invalid as invalid:
                    errors += [self._placed(error, row) for error in invalid.errors]
                    if len(errors) >= MAX_FIELD_ERRORS:
                        break
        if errors:
            raise Invalid.of(errors)
        if not (count or self.reading.left_out):
            raise Invalid("body", f"the file has a header but no {self.noun}", "no_rows")
        if not count:
            self.reading.warn(*NOTHING_LOADED)

    def is_ragged(self, row: Row) -> bool:
        """A row that skips a cell would put each later choice under the wrong heading."""
        lacks_a_category = len(row.cells) <= self._last_category and row.cells[-1].casefold() in cells.BOOLEANS
        return self.table.is_long(row) or lacks_a_category or self.consent.may_have_slipped(row)

    def _item(self, row: Row, answers: Answers) -> Entry[U] | LeftOut:
        if self.is_ragged(row):
            raise Invalid("body", self.table.raggedness(row))
        update = self.update(row)
        if isinstance(update, LeftOut):
            return update
        return Entry(row.number, self._with_earlier_opt_outs(update, row, answers))

    def _with_earlier_opt_outs(self, update: U, row: Row, answers: Answers) -> U:
        for name in self.names(update):
            if self.consent.meanings:
                willing, disagree = answers.settle(name, not update.opted_out)
                if disagree:
                    self.reading.warn("opt_out_wins", self.opt_out_wins, row.number)
                    update = _changed(update, opted_out=not willing)
            if update.categories:
                choices = answers.settle_categories(name, update.categories)
                if choices != update.categories:
                    self.reading.warn("opt_out_wins", _CATEGORY_TWICE, row.number)
                    update = _changed(update, categories=choices)
        return update

    def _check_count(self, count: int) -> None:
        if count > self.most or self.reading.left_out.total() > MAX_LEFT_OUT:
            text = "the file has more than {limit:,} {noun}: send it in parts, each with the header"
            raise Invalid("body", explain("too_many_rows", text, limit=self.most, noun=self.noun))

    def _check_unnamed(self, row: Row) -> None:
        """Only the columns at the very start may lack a name, and only to number the rows."""
        for count, position in enumerate(self.unnamed[: len(row.cells)]):
            cell = row.cell(position)
            if cell and not (position == count and cell.isdecimal()):
                message = f"column {position + 1} has no name, but row {row.number} fills it: name it or remove it"
                raise Invalid("body", message, row=row.number, column=position + 1)

    def _placed(self, error: FieldError, row: Row) -> FieldError:
        if error.row:
            return error
        names = error.field, error.field.partition(".")[0]
        column = next((position + 1 for position, field in self.fields.items() if field in names), None)
        field = f"row {row.number}.{error.field}".removesuffix(".body")
        return error._replace(field=field, row=row.number, column=column)


def _changed(update: U, **changes: object) -> U:
    return cast(U, update.model_copy(update=changes))


def batch_in(file: Unpacked, name: str, *, is_json: bool) -> bytes | None:
    """The body, if it is meant as the API's own JSON, such as {"devices": […]}. `is_json` is what its label says."""
    encoding = marked_encoding(file.start) or "utf-8"
    head = file.start.decode(encoding, "replace").lstrip("\ufeff")
    opening = head.lstrip("\ufeff \t\r\n")
    if opening.startswith("{"):
        # curl labels every body as a form unless told otherwise, so a brace counts for more than the label.
        if not _opens_a_batch(opening, name, is_json=is_json):
            return None
    elif is_json and not (opening.startswith("[") or file.is_gzip or file.start.startswith(ZIP)):
        check_nothing_precedes(head)
    else:
        return None
    return file.whole() if encoding == "utf-8" else file.whole().decode(encoding, "replace").encode()


def _opens_a_batch(opening: str, name: str, *, is_json: bool) -> bool:
    """Or else it opens an export's array, or the first record of NDJSON."""
    if wrapper := WRAPPER.match(opening):
        return wrapper["name"] in ("devices", "users", "tokens")
    with suppress(ValueError, RecursionError):
        first, end = json.JSONDecoder().raw_decode(opening)
        return name in first or (is_json and not re.match(r"\s*\{", opening[end:]))
    return True


def no_header(source: Source, reading: Reading[U], columns: Columns, *fields: str) -> Invalid:
    table = source.table(bool)
    reading.found(table)
    if table:
        columns.positions(table.header)  # A misspelt name is the likelier cause.
    fullest = max(islice(source.rows(), 10), key=lambda row: len(row.filled), default=None)
    if fullest is None:
        return Invalid("body", "the file is empty", "no_rows")
    wanted = " or ".join(filter(None, [", ".join(fields[:-1]), fields[-1]]))
    found = f"row {fullest.number} has {listed(fullest.filled)}"
    problem = f"found no header with a {wanted} column: {found}. Name it "
    fix = explain("name_address_column", "with columns=HEADER:{kind}", kind=fields[0])
    return Invalid("body", joined(problem, fix), row=fullest.number)


def from_batch(entries: Iterator[Entry[U]], reading: Reading[U], name: str, *, limited: bool) -> Items[U]:
    reading.is_batch = True
    for entry in entries:
        yield _reported(entry, reading, f"{name}.{entry.row}", limited=limited)


def from_rows(reader: RowReader[U], *, limited: bool) -> Items[U]:
    """A faulty row may mean that every row is misread, so a file is refused whole. Its sender must know the cost."""
    reading = reader.reading
    has_opt_out = False
    values = 0
    try:
        for item in reader.items(limited=limited):
            if isinstance(item, LeftOut):
                yield item
                continue
            has_opt_out = has_opt_out or item.value.has_opt_out
            values += _count_values(item.value)
            if limited and values > MAX_VALUES:
                too_many = f"The file has over {MAX_VALUES:,} values of attributes and categories"
                raise TooLarge("too_large", joined(too_many, ". ", IN_PARTS, ", or use `pushahead upload`."))
            reading.warn_of_spellings(item.value.attributes or {}, item.row)
            yield _reported(item, reading, f"row {item.row}", limited=limited)
    except Invalid as invalid:
        if not has_opt_out:
            raise
        first, *others = invalid.errors
        message = joined(first.message, " " if first.message.endswith(".") else ". ", _UNSAVED)
        raise Invalid.of([first._replace(message=message), *others]) from None


def _reported(entry: Entry[U], reading: Reading[U], place: str, *, limited: bool) -> Entry[U] | LeftOut:
    """Passes on to the file's report what the model has said about the device or user."""
    update = entry.value
    # A request gathers the warnings of what it stores afterwards, since storing can add some.
    if update.left_out or not limited:
        for warning in update.warnings:
            reading.value_warnings.add(warning, f"{place}.{warning.field}".rstrip("."))
    return LeftOut(entry.row, update.left_out) if update.left_out else entry


def _count_values(update: DeviceUpdate | UserUpdate) -> int:
    attributes = (update.attributes or {}).values()
    return sum(len(it) if isinstance(it, list) else 1 for it in attributes) + len(update.categories or ())
