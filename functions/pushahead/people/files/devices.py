"""Reads a file of devices for the registry."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from pydantic import ValidationError

from pushahead.people.device_input import MAX_DEVICES, DeviceUpdate, OtherColumns, read_devices_json
from pushahead.people.files import cells
from pushahead.people.files.columns import Columns
from pushahead.people.files.dates import a_time
from pushahead.people.files.device_columns import STANDS_FOR, DeviceColumns
from pushahead.people.files.exports import Layout, export_table, recognised
from pushahead.people.files.imports import RowReader, batch_in, from_batch, from_rows, no_header
from pushahead.people.files.reading import Entry, Items, Reading
from pushahead.people.lenient import ADDRESS_FIELDS, ONE_ADDRESS, left_out_warning
from pushahead.values.addresses import canonical_address
from pushahead.values.errors import FieldError, Invalid
from pushahead.values.inputs import field_errors_of, parse_object
from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.tables.address_cells import address_problem, check_titles, damage, heading_kind, list_problem
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.sources import Source
from pushahead.values.tables.unpacking import Unpacked

_IDS = ("user_id", "if_user_id", "device_id")


def read_devices(
    stream: IO[bytes],
    *,
    charset: str | None = None,
    columns: str | None = None,
    other_columns: OtherColumns = "refuse",
    is_json: bool = False,
    limited: bool = False,
) -> Reading[DeviceUpdate]:
    """Every row is an import, and an empty cell leaves its field out. `limited` applies the limits of a request."""

    def read(reading: Reading[DeviceUpdate]) -> Items[DeviceUpdate]:
        file = Unpacked(stream, limited=limited)
        declared = Columns(columns)
        batch = None if declared.meanings else batch_in(file, "devices", is_json=is_json)
        if batch is not None:
            devices = read_devices_json(parse_object(batch))
            entries = (Entry(index, it) for index, device in enumerate(devices) for it in device.by_address())
            return from_batch(entries, reading, "devices", limited=limited)
        table = _table(reading.open(file, charset), declared, reading)
        reading.found(table)
        found = DeviceColumns(table, declared.positions(table.header), other_columns)
        reading.settle(found.meanings, found.errors)
        return from_rows(_DeviceRows(table, found, other_columns, reading), limited=limited)

    return Reading(read)


def _table(source: Source, columns: Columns, reading: Reading[DeviceUpdate]) -> Table:
    table = source.table(columns.key_test(ADDRESS_FIELDS, heading_kind))
    if not (table and recognised(table.header)):
        table = export_table(source, columns) or table
    table = table or source.table(columns.key_test(("device_id",), lambda name: column_key(name) == "deviceid"))
    if table is None:
        raise no_header(source, reading, columns, *ADDRESS_FIELDS)
    return table


class _DeviceRows(RowReader[DeviceUpdate]):
    noun = "devices"
    most = MAX_DEVICES
    opt_out_wins = "another row opts the same address out, so it stays opted out."

    def __init__(
        self, table: Table, columns: DeviceColumns, other_columns: OtherColumns, reading: Reading[DeviceUpdate]
    ) -> None:
        super().__init__(table, columns.fields, columns.consent, reading)
        self._layout = columns.layout
        self._readers = [(at, STANDS_FOR.get(it, it), _reader_of(it)) for at, it in self.fields.items()]
        self._first_causes: dict[str, str] = {}  # By field. A cause may quote its value, and rows share a warning.
        if self._layout:
            reading.export = self._layout.export.name
            self._addresses = [self._layout.address]
        else:
            self._addresses = [at for at, field in self.fields.items() if field in ADDRESS_FIELDS]
        self._keys = self._addresses + [at for at, field in self.fields.items() if field == "device_id"]
        if not self._addresses:
            reading.named_by = table.header.cells[self._keys[0]]
        if self._layout or other_columns == "ignore":
            self.unnamed = []

    def rows(self) -> Iterator[Row]:
        unseen = list(self._addresses)
        for row in self.table.rows():
            for position in unseen and [at for at in unseen if row.cell(at)]:
                check_titles(self.table.titles, position, row.cells[position])
                unseen.remove(position)
            yield row

    def reason_to_leave_out(self, row: Row) -> str | None:
        if self.is_ragged(row):
            return None  # Its cells can't be trusted, so it is an error.
        if not any(map(row.cell, self._keys)):
            return "no_address"
        if not self._layout:
            return None
        if not self._layout.channel(row):
            return "other_channel"
        return "bad_address" if _problem("apns_token", row.cells[self._layout.address]) else None

    def names(self, update: DeviceUpdate) -> list[str]:
        return [f"{kind} {name}" for kind, name in (("address", update.address), ("id", update.device_id)) if name]

    def update(self, row: Row) -> DeviceUpdate:
        values, errors = self._values(row)
        values["imported"] = True
        try:
            values |= self.consent.changes(row, self.reading)
        except Invalid as invalid:
            errors += invalid.errors
        if self._layout:
            return self._exported(row, self._layout, values, errors)
        try:
            device = DeviceUpdate.model_validate(values)
        except ValidationError as error:
            raise Invalid.of([*field_errors_of(error), *errors]) from None
        if device.several_addresses:
            raise Invalid("body", ONE_ADDRESS)
        # An odd value must not cost an opt-out, unless it is itself about consent.
        is_about_consent = any(cells.is_category(it.field) or it.row for it in errors)
        if errors and (is_about_consent or not device.has_opt_out):
            raise Invalid.of(errors)
        device.warn(*(left_out_warning(it.field, it.message) for it in errors))
        return device

    def _values(self, row: Row) -> tuple[dict[str, Any], list[FieldError]]:
        values: dict[str, Any] = {}
        errors: list[FieldError] = []
        for position, field, read in self._readers:
            cell = row.cell(position)
            if not cell or field in values:
                continue
            try:
                value = read(cell)
                if field == "attributes":
                    values |= {f"attributes.{name}": it for name, it in value.items()}
                elif value is not None:
                    # Pinpoint keeps every attribute as a list, even one with a single value.
                    is_single = isinstance(value, list) and self._layout and field != "tags" and len(value) == 1
                    values[field] = value[0] if is_single else value
            except ValueError as error:
                if field in ADDRESS_FIELDS:
                    raise Invalid(field, list_problem(self.table.header.cells[position], cell) or str(error)) from None
                errors.append(FieldError(field, str(error)))
        return cells.nested(values), errors

    def _exported(self, row: Row, layout: Layout, values: dict[str, Any], errors: list[FieldError]) -> DeviceUpdate:
        """An export must load unedited, so an odd value costs only its own field."""
        channel = layout.channel(row)
        assert channel
        values[channel.kind] = row.cells[layout.address]
        if channel.platform:
            values["platform"] = channel.platform
        while True:
            for odd in errors:
                field = odd.field.partition(".")[0]
                cause = self._first_causes.setdefault(field, left_out_warning(field, odd.message).message)
                self.reading.warn("value_left_out", f"{field}: {cause}", row.number)
            try:
                return DeviceUpdate.model_validate(values)
            except ValidationError as error:
                errors = list(field_errors_of(error))
                dropped = [_drop(values, *detail["loc"][:2]) for detail in error.errors() if detail["loc"]]
                if not any(dropped):
                    raise Invalid.of(errors) from None


def _drop(values: dict[str, Any], field: str | int, name: str | int | None = None) -> bool:
    """Removes the odd attributes if it can, else the whole field. Says whether there was one to remove."""
    if field == "attributes" and name in values.get("attributes", ()):
        # The model names only the first that it can't take, and asking it again for each is slow.
        del values["attributes"][name]
        values["attributes"] = {key: it for key, it in values["attributes"].items() if cells.is_attribute(key, it)}
        return True
    return field not in ADDRESS_FIELDS and values.pop(str(field), None) is not None


def _reader_of(column: str) -> Callable[[str], Any]:
    """What turns a filled cell into its value, or raises ValueError."""
    if "." in column or column in _IDS:
        return partial(cells.value_of, column)
    if column in ADDRESS_FIELDS:
        return partial(_an_address, column)
    readers: dict[str, Callable[[str], Any]] = {
        "attributes": cells.an_object,
        "user_pointer": lambda cell: cell.rpartition("$")[2],
        "utc_offset": _zone_at,
        "last_seen_at": a_time,
        "tags": lambda cell: cells.a_list(_undamaged(cell)) or None,
    }
    return readers.get(column, _undamaged)


def _an_address(kind: str, cell: str) -> str:
    if problem := _problem(kind, cell):
        raise ValueError(problem)
    return cell


def _undamaged(cell: str) -> str:
    if problem := damage(cell):
        raise ValueError(problem)
    return cell


def _problem(kind: str, cell: str) -> str | None:
    """The model deals with placeholders and spellings, so that a file and JSON agree."""
    return None if is_placeholder_address(cell) else address_problem(canonical_address(kind, cell))


def _zone_at(cell: str) -> str:
    """A fixed offset, from seconds east of UTC."""
    found = re.fullmatch(r"[-+\u2212(]?([0-9]{1,2})[,.\s]?([0-9]{3})?(?:[.,]0+)?[-)]?", cell)
    if not found:
        return cell
    hours, minutes = divmod(int(found[1] + (found[2] or "")) // 60, 60)
    sign = "-" if re.search("[-\u2212(]", cell) else "+"
    return f"{sign}{hours:02}:{minutes:02}"
