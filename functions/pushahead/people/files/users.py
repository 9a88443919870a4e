"""Reads a file of users: a column of ids, and columns of attributes, categories and consent."""

import unicodedata
from typing import IO

from pydantic import ValidationError

from pushahead.people.files import cells
from pushahead.people.files.columns import CONSENT, Columns, by_saying, field_for, meaning_of
from pushahead.people.files.consent import Consent
from pushahead.people.files.imports import RowReader, batch_in, from_batch, from_rows, no_header
from pushahead.people.files.reading import Entry, Items, LeftOut, Reading
from pushahead.people.lenient import left_out_warning
from pushahead.people.users import MAX_BATCH_STRUCTURE, MAX_USERS, UserUpdate, read_users_json
from pushahead.values.errors import FieldError, Invalid
from pushahead.values.explanations import joined
from pushahead.values.inputs import field_errors_of, parse_object
from pushahead.values.tables.address_cells import heading_kind, is_total, listed, shown
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.unpacking import Unpacked

_USER_ID_KEYS = frozenset(cells.USER_ID_KEYS.split())
_OF_DEVICES = {
    **dict.fromkeys(cells.LOCALE_KEYS.split(), "the language of a push"),
    **dict.fromkeys(cells.TIME_ZONE_KEYS.split(), "the local time of a push"),
}
# These hold nothing but consent. Another column of consent may be an attribute too, for segments.
_OPTED_OUT_KEYS = "optedout optout isoptedout unsubscribed オプトアウト 配信停止 配信拒否 通知拒否"


def read_users(
    stream: IO[bytes],
    *,
    charset: str | None = None,
    columns: str | None = None,
    is_json: bool = False,
    limited: bool = False,
) -> Reading[UserUpdate]:
    """Every row is an import, and an empty cell changes nothing. `limited` applies the limits of a request."""

    def read(reading: Reading[UserUpdate]) -> Items[UserUpdate]:
        file = Unpacked(stream, limited=limited)
        declared = Columns(columns)
        batch = None if declared.meanings else batch_in(file, "users", is_json=is_json)
        if batch is not None:
            users = read_users_json(parse_object(batch, max_structure=MAX_BATCH_STRUCTURE))
            entries = (Entry(index, user) for index, user in enumerate(users))
            return from_batch(entries, reading, "users", limited=limited)
        source = reading.open(file, charset)
        table = source.table(declared.key_test(("user_id",), lambda name: column_key(name) in _USER_ID_KEYS))
        if not table:
            raise no_header(source, reading, declared, "user_id")
        reading.found(table)
        return from_rows(_UserRows(table, declared.positions(table.header), reading), limited=limited)

    return Reading(read)


class _UserRows(RowReader[UserUpdate]):
    noun = "users"
    most = MAX_USERS
    opt_out_wins = "another row opts the same user out, so they stay opted out."

    def __init__(self, table: Table, declared: dict[int, str], reading: Reading[UserUpdate]) -> None:
        header = table.header
        cells.check_width(len(header.filled), header)
        named = _named_fields(header, declared)
        consent = Consent(table, None, declared, named)
        fields, errors = _fields(header, declared, named, reading)
        meanings = {at: meaning_of(field, header.cells[at]) for at, field in fields.items()}
        reading.settle(meanings | consent.meanings, [*consent.unclear.values(), *errors])
        super().__init__(table, fields, consent, reading)
        self._id_position = next(position for position, field in fields.items() if field == "user_id")

    def reason_to_leave_out(self, row: Row) -> str | None:
        return None if row.cell(self._id_position) or self.table.is_long(row) else "no_user_id"

    def names(self, update: UserUpdate) -> list[str]:
        return [f"user {update.user_id}"]

    def update(self, row: Row) -> UserUpdate | LeftOut:
        user = self._user(row)
        if is_total(user.user_id) and not (user.categories or user.opted_out):
            self.reading.warn("not_a_user", "it looks like a total, so it is left out.", row.number)
            return LeftOut(row.number, "no_user_id")
        return user

    def _user(self, row: Row) -> UserUpdate:
        values: dict[str, object] = {"imported": True, **self.consent.changes(row, self.reading)}
        errors: list[FieldError] = []
        for position, cell in enumerate(row.cells):
            if cell and (field := self.fields.get(position)):
                try:
                    values[field] = cells.value_of(field, cell)
                except ValueError as error:
                    if not field.startswith("attributes."):
                        raise Invalid(field, str(error)) from None
                    errors.append(FieldError(field, str(error)))
        try:
            user = UserUpdate.model_validate(cells.nested(values))
        except ValidationError as error:
            raise Invalid.of([*errors, *field_errors_of(error)]) from None
        if errors and not user.has_opt_out:  # An odd attribute must not cost an opt-out.
            raise Invalid.of(errors)
        user.warn(*(left_out_warning(it.field, it.message) for it in errors))
        return user


def _named_fields(header: Row, declared: dict[int, str]) -> dict[int, str]:
    """The columns whose header alone says which field they fill."""
    keys = {at: column_key(name) for at, name in enumerate(header.cells) if at not in declared}
    named = {at: field for at in keys if (field := cells.nested_field(header.cells[at]))}
    if "user_id" in declared.values():
        return named
    # Beside user_id itself, a column such as member_id is only an attribute.
    id_keys = {"userid"} if "userid" in keys.values() else _USER_ID_KEYS
    return named | {at: "user_id" for at, key in keys.items() if key in id_keys}


def _fields(
    header: Row, declared: dict[int, str], named: dict[int, str], reading: Reading[UserUpdate]
) -> tuple[dict[int, str], list[FieldError]]:
    """The field that each column fills, by its position. Any other column is an attribute."""
    positions: dict[str, int] = {}
    errors = []
    for position, name in enumerate(header.cells):
        is_declared = position in declared
        meaning = declared.get(position) or named.get(position, "attribute")
        key = column_key(name)
        if meaning in (*CONSENT, "ignore") or (not is_declared and _is_no_attribute(key)):
            continue
        field = unicodedata.normalize("NFC", field_for(meaning, name))
        problem = _misplaced(name, field, is_declared=is_declared)
        if positions.setdefault(field, position) != position:
            fix = joined("leave one out ", by_saying(shown(name), "ignore"))
            problem = joined(f"the columns {listed([header.cells[positions[field]], name])} mean the same: ", fix)
        if problem:
            errors.append(FieldError("body", problem, row=header.number, column=position + 1))
        elif key in _OF_DEVICES and not is_declared:
            kept = f'The column "{name}" is kept as an attribute, which does not choose {_OF_DEVICES[key]}'
            reading.warn("kept_as_attribute", f"{kept}. For that, load it in a file of devices.")
    return {position: field for field, position in positions.items()}, errors


def _is_no_attribute(key: str) -> bool:
    return bool(cells.UNNAMED.fullmatch(key)) or key in _OPTED_OUT_KEYS.split()


def _misplaced(name: str, field: str, *, is_declared: bool) -> str | None:
    """Kept as a mere attribute, an address would register no device."""
    is_of_a_device = field != "user_id" and "." not in field
    if is_of_a_device or (not is_declared and heading_kind(name)):
        fix = joined("load it in a file of devices, or say what it is ", by_saying(shown(name), "attribute", "ignore"))
        return joined(f'the column "{shown(name)}" is not about a user: ', fix)
    return None
