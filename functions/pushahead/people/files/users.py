"""Reads a file of users: a column of ids, and a column for each attribute or category."""

import unicodedata
from collections.abc import Iterator
from contextlib import closing
from typing import IO

from pydantic import ValidationError

from pushahead.people.files import cells
from pushahead.people.files.consent import CATEGORY_TWICE, Answers, Consent
from pushahead.people.files.reading import Entry, LeftOut, Reading, batch_in, check_count, no_header
from pushahead.people.files.remarked import noted
from pushahead.people.odd_values import odd_remark
from pushahead.people.users import MAX_BATCH_STRUCTURE, MAX_USERS, UserUpdate, read_users_json
from pushahead.values.errors import MAX_FAULTS, Fault, Invalid
from pushahead.values.inputs import faults_of, parse_object
from pushahead.values.tables.address_cells import heading_kind, is_total, listed, shown
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.sources import source_of
from pushahead.values.tables.unpacking import Unpacked

_USER_ID_KEYS = frozenset(cells.USER_ID_KEYS.split())
Items = Iterator[Entry[UserUpdate] | LeftOut]


def read_users(
    stream: IO[bytes], *, charset: str | None = None, is_json: bool = False, limited: bool = False
) -> Reading[UserUpdate]:
    """An empty cell leaves its attribute or category as it is. `limited` applies the limits of a request."""

    def read(reading: Reading[UserUpdate]) -> Items:
        file = Unpacked(stream, limited=limited)
        if (batch := batch_in(file, "users", is_json=is_json)) is not None:
            reading.is_batch, users = True, read_users_json(parse_object(batch, max_structure=MAX_BATCH_STRUCTURE))
            yield from noted(
                (Entry(index, user) for index, user in enumerate(users)), reading, "users", limited=limited
            )
            return
        source = source_of(file, charset)
        if not (table := source.table(lambda name: column_key(name) in _USER_ID_KEYS)):
            raise no_header(source, "user_id")
        with closing(Answers()) as answers:
            yield from noted(_users(table, reading, answers, limited=limited), reading, "users", limited=limited)

    return Reading(read)


def _users(table: Table, reading: Reading[UserUpdate], answers: Answers, *, limited: bool) -> Items:
    columns, unnamed, faults, count = _columns(table.header), cells.unnamed(table.header), list[Fault](), 0
    id_position = next(position for position, field in columns.items() if field == "user_id")
    for position in sorted(Consent(table.header, None).only_consent & columns.keys()):
        advice = "To stop pushes, opt out the devices or turn a category off"
        name = shown(table.header.cells[position])
        reading.warn("consent_not_read", f'The column "{name}" is kept as an attribute, and stops nothing. {advice}.')
    for row in table.rows:
        has_id = bool(row.cell(id_position)) or table.is_long(row)
        count += has_id
        if limited:
            check_count(count, reading, MAX_USERS, "users")
        if not has_id:
            yield LeftOut(row.number, "no_user_id")
            continue
        cells.check_unnamed(unnamed, row)
        try:
            user = _user(row, columns, table)
        except Invalid as error:
            faults.extend(cells.placed(fault, row, columns) for fault in error.faults)
            if len(faults) >= MAX_FAULTS:
                break
            continue
        if is_total(user.user_id) and not user.categories:
            reading.warn("not_a_user", "it looks like a total, so it is left out.", row.number)
            yield LeftOut(row.number, "no_user_id")
            continue
        if user.categories:
            choices, disagree = answers.settle_categories(user.user_id, user.categories)
            if disagree:
                reading.warn("opt_out_wins", CATEGORY_TWICE, row.number)
                user = user.model_copy(update={"categories": choices})
        yield Entry(row.number, user)
    if faults:
        raise Invalid.of(faults)
    if not (count or reading.left_out):
        raise Invalid("body", "the file has a header but no users", "no_rows")


def _columns(header: Row) -> dict[int, str]:
    """The field that each named column fills, by its position."""
    cells.check_width(len(header.filled), header)
    # Beside user_id itself, a column such as member_id is only an attribute.
    id_keys = {"userid"} if "userid" in map(column_key, header.cells) else _USER_ID_KEYS
    positions: dict[str, int] = {}
    for position, name in enumerate(header.cells):
        key = column_key(name)
        if cells.UNNAMED.fullmatch(key):
            continue
        field = "user_id" if key in id_keys else cells.nested_field(name) or f"attributes.{name}"
        field = unicodedata.normalize("NFC", field)
        problem = _misplaced(name)
        if field in positions:
            problem = f"the columns {listed([header.cells[positions[field]], name])} mean the same: keep only one"
        if problem:
            raise Invalid("body", problem, row=header.number, column=position + 1)
        positions[field] = position
    return {position: field for field, position in positions.items()}


def _misplaced(name: str) -> str | None:
    """Kept as a mere attribute, an opt-out would stop nothing."""
    if column_key(name) in cells.OPTED_OUT_KEYS.split():
        advice = "opt out the user's devices, or turn a category off with false in a column like categories.marketing"
    elif heading_kind(name):
        advice = "upload addresses as devices"
    else:
        return None
    return f'the column "{shown(name)}" is not about a user: {advice}, or name it attributes.{shown(name)}'


def _user(row: Row, columns: dict[int, str], table: Table) -> UserUpdate:
    # A row that skips a cell would put each later choice under the wrong category.
    lacks_a_choice = any(at >= len(row.cells) and field.startswith("categories.") for at, field in columns.items())
    if table.is_long(row) or (lacks_a_choice and row.cells[-1].casefold() in cells.BOOLEANS):
        raise Invalid("body", table.raggedness(row))
    values, faults = dict[str, object](), list[Fault]()
    for position, cell in enumerate(row.cells):
        if cell and (field := columns.get(position)):
            try:
                values[field] = _value(field, cell)
            except ValueError as error:
                if not field.startswith("attributes."):
                    raise Invalid(field, str(error)) from None
                faults.append(Fault(field, str(error)))
    try:
        user = UserUpdate.model_validate(cells.nested(values))
    except ValidationError as error:
        raise Invalid.of([*faults, *faults_of(error)]) from None
    if faults and not user.refuses:
        raise Invalid.of(faults)
    user.note(*(odd_remark(fault.field, fault.message) for fault in faults))
    return user


def _value(field: str, cell: str) -> object:
    if field == "user_id":
        return cells.an_id(cell)
    return cells.yes_or_no(cell) if field.startswith("categories.") else cells.an_attribute(cell)
