"""Reads a file of users: a column of ids, and columns of attributes, categories and consent."""

import unicodedata
from collections.abc import Iterator
from contextlib import closing
from typing import IO

from pydantic import ValidationError

from pushahead.people.files import cells
from pushahead.people.files.answers import CATEGORY_TWICE, Answers
from pushahead.people.files.columns import CONSENT, Columns, by_saying, field_for, meaning_of
from pushahead.people.files.consent import Consent
from pushahead.people.files.reading import Entry, LeftOut, Reading, batch_in, check_count, no_header
from pushahead.people.files.remarked import noted
from pushahead.people.lenient import left_out_warning
from pushahead.people.users import MAX_BATCH_STRUCTURE, MAX_USERS, UserUpdate, read_users_json
from pushahead.values.errors import MAX_FIELD_ERRORS, FieldError, Invalid
from pushahead.values.explanations import joined
from pushahead.values.inputs import faults_of, parse_object
from pushahead.values.tables.address_cells import heading_kind, is_total, listed, shown
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.unpacking import Unpacked

Items = Iterator[Entry[UserUpdate] | LeftOut]

_USER_ID_KEYS = frozenset(cells.USER_ID_KEYS.split())
_OF_DEVICES = {
    **dict.fromkeys(cells.LOCALE_KEYS.split(), "the language of a push"),
    **dict.fromkeys(cells.TIME_ZONE_KEYS.split(), "the local time of a push"),
}
_TWICE = "another row opts the same user out, so they stay opted out."


def read_users(
    stream: IO[bytes],
    *,
    charset: str | None = None,
    columns: str | None = None,
    is_json: bool = False,
    limited: bool = False,
) -> Reading[UserUpdate]:
    """Every row is an import, and an empty cell changes nothing. `limited` applies the limits of a request."""

    def read(reading: Reading[UserUpdate]) -> Items:
        file, declared = Unpacked(stream, limited=limited), Columns(columns)
        if not declared.meanings and (batch := batch_in(file, "users", is_json=is_json)) is not None:
            reading.is_batch, users = True, read_users_json(parse_object(batch, max_structure=MAX_BATCH_STRUCTURE))
            yield from noted(
                (Entry(index, user) for index, user in enumerate(users)), reading, "users", limited=limited
            )
            return
        source = reading.open(file, charset)
        if not (table := source.table(declared.key_test(("user_id",), lambda it: column_key(it) in _USER_ID_KEYS))):
            raise no_header(source, reading, declared, "user_id")
        reading.found(table)
        fields, consent = _columns(table, declared.positions(table.header), reading)
        with closing(Answers()) as answers:
            rows = _users(table, fields, consent, reading, answers, limited=limited)
            yield from noted(rows, reading, "users", limited=limited)

    return Reading(read)


def _users(
    table: Table,
    columns: dict[int, str],
    consent: Consent,
    reading: Reading[UserUpdate],
    answers: Answers,
    *,
    limited: bool,
) -> Items:
    unnamed, faults, count = cells.unnamed(table.header), list[FieldError](), 0
    id_position = next(position for position, field in columns.items() if field == "user_id")
    for row in table.rows():
        has_id = bool(row.cell(id_position)) or table.is_long(row)
        count += has_id
        if limited:
            check_count(count, reading, MAX_USERS, "users")
        if not has_id:
            yield LeftOut(row.number, "no_user_id")
            continue
        cells.check_unnamed(unnamed, row)
        try:
            user = _user(row, columns, table, consent, reading)
        except Invalid as error:
            faults.extend(it if it.row else cells.placed(it, row, columns) for it in error.errors)
            if len(faults) >= MAX_FIELD_ERRORS:
                break
            continue
        if is_total(user.user_id) and not (user.categories or user.opted_out):
            reading.warn("not_a_user", "it looks like a total, so it is left out.", row.number)
            yield LeftOut(row.number, "no_user_id")
            continue
        yield Entry(row.number, _settled(user, row, reading, answers))
    if faults:
        raise Invalid.of(faults)
    if not (count or reading.left_out):
        raise Invalid("body", "the file has a header but no users", "no_rows")


def _settled(user: UserUpdate, row: Row, reading: Reading[UserUpdate], answers: Answers) -> UserUpdate:
    """With whatever earlier rows forbade for the same user."""
    if user.opted_out is not None:
        willing, disagree = answers.settle(f"user {user.user_id}", not user.opted_out)
        if disagree:
            reading.warn("opt_out_wins", _TWICE, row.number)
            user = user.model_copy(update={"opted_out": not willing})
    if user.categories:
        choices, disagree = answers.settle_categories(user.user_id, user.categories)
        if disagree:
            reading.warn("opt_out_wins", CATEGORY_TWICE, row.number)
            user = user.model_copy(update={"categories": choices})
    return user


def _columns(table: Table, declared: dict[int, str], reading: Reading[UserUpdate]) -> tuple[dict[int, str], Consent]:
    """The field that each column fills, by its position. One of consent may be an attribute too, for segments."""
    header = table.header
    cells.check_width(len(header.filled), header)
    undeclared = {at: column_key(name) for at, name in enumerate(header.cells) if at not in declared}
    # Beside user_id itself, a column such as member_id is only an attribute.
    id_keys = {"userid"} if "userid" in undeclared.values() else _USER_ID_KEYS
    named = {at: field for at in undeclared if (field := cells.nested_field(header.cells[at]))}
    if "user_id" not in declared.values():
        named |= {at: "user_id" for at, key in undeclared.items() if key in id_keys}
    consent = Consent(table, None, declared, named)
    positions, faults = dict[str, int](), list(consent.unclear.values())
    for position, name in enumerate(header.cells):
        meaning, key = declared.get(position) or named.get(position, "attribute"), undeclared.get(position)
        if meaning in (*CONSENT, "ignore") or (key is not None and _is_no_attribute(key)):
            continue
        field = unicodedata.normalize("NFC", field_for(meaning, name))
        problem = _misplaced(name, field, is_declared=key is None)
        if positions.setdefault(field, position) != position:
            fix = joined("leave one out ", by_saying(shown(name), "ignore"))
            problem = joined(f"the columns {listed([header.cells[positions[field]], name])} mean the same: ", fix)
        if problem:
            faults.append(FieldError("body", problem, row=header.number, column=position + 1))
        elif key in _OF_DEVICES:
            kept = f'The column "{name}" is kept as an attribute, which does not choose {_OF_DEVICES[key]}'
            reading.warn("kept_as_attribute", f"{kept}. For that, load it in a file of devices.")
    fields = {position: field for field, position in positions.items()}
    reading.settle({at: meaning_of(it, header.cells[at]) for at, it in fields.items()} | consent.meanings, faults)
    return fields, consent


def _is_no_attribute(key: str) -> bool:
    return bool(cells.UNNAMED.fullmatch(key)) or key in cells.OPTED_OUT_KEYS.split()


def _misplaced(name: str, field: str, *, is_declared: bool) -> str | None:
    """Kept as a mere attribute, an address would register no device."""
    if (field != "user_id" and "." not in field) if is_declared else heading_kind(name):
        fix = joined("load it in a file of devices, or say what it is ", by_saying(shown(name), "attribute", "ignore"))
        return joined(f'the column "{shown(name)}" is not about a user: ', fix)
    return None


def _user(
    row: Row, columns: dict[int, str], table: Table, consent: Consent, reading: Reading[UserUpdate]
) -> UserUpdate:
    # A row that skips a cell would put each later choice under the wrong category.
    lacks_a_choice = any(at >= len(row.cells) and field.startswith("categories.") for at, field in columns.items())
    has_slipped = (lacks_a_choice and row.cells[-1].casefold() in cells.BOOLEANS) or consent.may_have_slipped(row)
    if table.is_long(row) or has_slipped:
        raise Invalid("body", table.raggedness(row))
    values, faults = dict[str, object](imported=True), list[FieldError]()
    if (opted_out := consent.opted_out(row, reading)) is not None:
        values["opted_out"] = opted_out
    for position, cell in enumerate(row.cells):
        if cell and (field := columns.get(position)):
            try:
                values[field] = _value(field, cell)
            except ValueError as error:
                if not field.startswith("attributes."):
                    raise Invalid(field, str(error)) from None
                faults.append(FieldError(field, str(error)))
    try:
        user = UserUpdate.model_validate(cells.nested(values))
    except ValidationError as error:
        raise Invalid.of([*faults, *faults_of(error)]) from None
    if faults and not user.has_opt_out:
        raise Invalid.of(faults)
    user.warn(*(left_out_warning(fault.field, fault.message) for fault in faults))
    return user


def _value(field: str, cell: str) -> object:
    if field == "user_id":
        return cells.an_id(cell)
    if field.startswith("categories."):
        return cells.yes_or_no(cell)
    return cells.an_attribute(field.removeprefix("attributes."), cell)
