"""Reads a file of devices for the registry."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

from pydantic import ValidationError

from pushahead.people.device_input import MAX_DEVICES, DeviceUpdate, read_devices_json
from pushahead.people.files import cells
from pushahead.people.files.answers import CATEGORY_TWICE, Answers
from pushahead.people.files.columns import Columns
from pushahead.people.files.device_columns import STANDS_FOR, DeviceColumns, OtherColumns
from pushahead.people.files.exports import Layout, export_table, recognised
from pushahead.people.files.reading import NOTHING_LOADED, Entry, LeftOut, Reading, batch_in, check_count, no_header
from pushahead.people.files.remarked import noted
from pushahead.people.lenient import ADDRESS_FIELDS, ONE_ADDRESS, left_out_warning
from pushahead.values.addresses import canonical_address
from pushahead.values.errors import MAX_FIELD_ERRORS, FieldError, Invalid
from pushahead.values.inputs import faults_of, parse_object
from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.tables.address_cells import address_problem, check_titles, damage, heading_kind, list_problem
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.sources import Source
from pushahead.values.tables.unpacking import Unpacked

Items = Iterator[Entry[DeviceUpdate] | LeftOut]


_TWICE = "another row opts the same address out, so it stays opted out."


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

    def read(reading: Reading[DeviceUpdate]) -> Items:
        file, declared = Unpacked(stream, limited=limited), Columns(columns)
        if not declared.meanings and (batch := batch_in(file, "devices", is_json=is_json)) is not None:
            reading.is_batch = True
            devices = read_devices_json(parse_object(batch))
            entries = (Entry(index, it) for index, device in enumerate(devices) for it in device.by_address())
            yield from noted(entries, reading, "devices", limited=limited)
            return
        reading.found(table := _table(reading.open(file, charset), declared, reading))
        found = DeviceColumns(table, declared.positions(table.header), other_columns)
        reading.settle(found.meanings, found.faults)
        with closing(Answers()) as answers:
            rows = _DeviceRows(table, found, other_columns, reading, answers)
            yield from noted(rows.read(limited=limited), reading, "devices", limited=limited)

    return Reading(read)


def _table(source: Source, columns: Columns, reading: Reading[DeviceUpdate]) -> Table:
    table = source.table(columns.key_test(ADDRESS_FIELDS, heading_kind))
    if not (table and recognised(table.header)):
        table = export_table(source, columns) or table
    table = table or source.table(columns.key_test(("device_id",), lambda name: column_key(name) == "deviceid"))
    if table is None:
        raise no_header(source, reading, columns, *ADDRESS_FIELDS)
    return table


class _DeviceRows:
    def __init__(
        self,
        table: Table,
        columns: DeviceColumns,
        other_columns: OtherColumns,
        reading: Reading[DeviceUpdate],
        answers: Answers,
    ) -> None:
        self._table, self._reading, self._answers = table, reading, answers
        self._layout, self._columns, self._consent = columns.layout, columns.fields, columns.consent
        self._first_causes: dict[str, str] = {}  # By field. A cause may quote its value, and rows share a warning.
        if layout := columns.layout:
            reading.export, self._addresses = layout.export.name, [layout.address]
        else:
            self._addresses = [at for at, field in self._columns.items() if field in ADDRESS_FIELDS]
        self._names = self._addresses + [at for at, field in self._columns.items() if field == "device_id"]
        if not self._addresses:
            reading.named_by = table.header.cells[self._names[0]]
        self._unnamed = [] if layout or other_columns == "ignore" else cells.unnamed(table.header)
        self._last_choice = max((at for at, field in self._columns.items() if _is_choice(field)), default=-1)

    def read(self, *, limited: bool) -> Items:
        faults, count, unseen = list[FieldError](), 0, list(self._addresses)
        for row in self._table.rows():
            for position in [at for at in unseen if row.cell(at)]:
                check_titles(self._table.titles, position, row.cells[position])
                unseen.remove(position)
            is_ragged = self._is_ragged(row)
            reason = None if is_ragged else self._reason_to_leave_out(row)
            count += reason is None
            if limited:
                check_count(count, self._reading, MAX_DEVICES, "devices")
            if reason:
                yield LeftOut(row.number, reason)
                continue
            cells.check_unnamed(self._unnamed, row)
            try:
                if is_ragged:
                    raise Invalid("body", self._table.raggedness(row))
                yield Entry(row.number, self._settled(self._device(row), row))
            except Invalid as error:
                faults.extend(it if it.row else cells.placed(it, row, self._columns) for it in error.errors)
                if len(faults) >= MAX_FIELD_ERRORS:
                    break
        if faults:
            raise Invalid.of(faults)
        if not (count or self._reading.left_out):
            raise Invalid("body", "the file has a header but no devices", "no_rows")
        if not count:
            self._reading.warn(*NOTHING_LOADED)

    def _is_ragged(self, row: Row) -> bool:
        lacks_a_choice = len(row.cells) <= self._last_choice and row.cells[-1].casefold() in cells.BOOLEANS
        return self._table.is_long(row) or lacks_a_choice or self._consent.may_have_slipped(row)

    def _reason_to_leave_out(self, row: Row) -> str | None:
        if not any(map(row.cell, self._names)):
            return "no_address"
        if self._layout and not self._layout.channel(row):
            return "other_channel"
        is_bad = self._layout and _problem("apns_token", row.cells[self._layout.address])
        return "bad_address" if is_bad else None

    def _device(self, row: Row) -> DeviceUpdate:
        values, faults = self._values(row)
        values["imported"] = True
        try:
            if (opted_out := self._consent.opted_out(row, self._reading)) is not None:
                values["opted_out"] = opted_out
        except Invalid as error:
            faults += error.errors
        if self._layout:
            return self._exported(row, self._layout, values, faults)
        try:
            device = DeviceUpdate.model_validate(values)
        except ValidationError as error:
            raise Invalid.of([*faults_of(error), *faults]) from None
        if device.several_addresses:
            raise Invalid("body", ONE_ADDRESS)
        if faults and not (device.has_opt_out and not any(_is_choice(it.field) or it.row for it in faults)):
            raise Invalid.of(faults)
        device.warn(*(left_out_warning(fault.field, fault.message) for fault in faults))
        return device

    def _values(self, row: Row) -> tuple[dict[str, Any], list[FieldError]]:
        values, faults = dict[str, Any](), list[FieldError]()
        for position, column in self._columns.items():
            field = STANDS_FOR.get(column, column)
            if not (cell := row.cell(position)) or (field in values and field != "attributes"):
                continue
            try:
                if field == "attributes":
                    values |= {f"attributes.{name}": it for name, it in cells.an_object(cell).items()}
                elif (value := _value(column, cell)) is not None:
                    # Pinpoint keeps every attribute as a list, even one with a single value.
                    is_single = self._layout and field != "tags" and isinstance(value, list) and len(value) == 1
                    values[field] = value[0] if is_single else value
            except ValueError as error:
                faults.append(FieldError(field, str(error)))
                if field in ADDRESS_FIELDS:
                    raise Invalid(field, list_problem(self._table.header.cells[position], cell) or str(error)) from None
        return cells.nested(values), faults

    def _exported(self, row: Row, layout: Layout, values: dict[str, Any], faults: list[FieldError]) -> DeviceUpdate:
        """An export must load unedited, so an odd value costs only its own field."""
        channel = layout.channel(row)
        assert channel
        values |= {channel.kind: row.cells[layout.address]}
        if channel.platform:
            values["platform"] = channel.platform
        while True:
            for fault in faults:
                field = fault.field.partition(".")[0]
                cause = self._first_causes.setdefault(field, left_out_warning(field, fault.message).message)
                self._reading.warn("value_left_out", f"{field}: {cause}", row.number)
            try:
                return DeviceUpdate.model_validate(values)
            except ValidationError as error:
                faults = list(faults_of(error))
                if not any([_drop(values, *detail["loc"][:2]) for detail in error.errors() if detail["loc"]]):  # noqa: C419
                    raise Invalid.of(faults) from None

    def _settled(self, device: DeviceUpdate, row: Row) -> DeviceUpdate:
        """With whatever earlier rows forbade for the same device."""
        names = [f"{kind} {it}" for kind, it in (("address", device.address), ("id", device.device_id)) if it]
        for name in names if self._consent.meanings else ():
            willing, disagree = self._answers.settle(name, not device.opted_out)
            if disagree:
                self._reading.warn("opt_out_wins", _TWICE, row.number)
                device = device.model_copy(update={"opted_out": not willing})
        for name in names if device.categories else ():
            choices, disagree = self._answers.settle_categories(name, device.categories or {})
            if disagree:
                self._reading.warn("opt_out_wins", CATEGORY_TWICE, row.number)
                device = device.model_copy(update={"categories": choices})
        return device


def _drop(values: dict[str, Any], field: str | int, name: str | int | None = None) -> bool:
    """Removes the attributes at fault if it can, else the whole field. Says whether there was one to remove."""
    if field == "attributes" and name in values.get("attributes", ()):
        # The model names only the first that it can't take, and asking it again for each is slow.
        del values["attributes"][name]
        values["attributes"] = {key: it for key, it in values["attributes"].items() if cells.is_attribute(key, it)}
        return True
    return field not in ADDRESS_FIELDS and values.pop(str(field), None) is not None


def _is_choice(field: str) -> bool:
    return field.startswith("categories.")


def _value(field: str, cell: str) -> Any:
    if _is_choice(field):
        return cells.yes_or_no(cell)
    if field.startswith("attributes."):
        return cells.an_attribute(field.removeprefix("attributes."), cell)
    if field in ("user_id", "if_user_id", "device_id"):
        return cells.an_id(cell)
    if field == "user_pointer":
        return cell.rpartition("$")[2]
    if field == "utc_offset":
        return _zone_at(cell)
    if field == "last_seen_at":
        return cells.a_time(cell)
    if problem := (_problem(field, cell) if field in ADDRESS_FIELDS else damage(cell)):
        raise ValueError(problem)
    return cells.a_list(cell) or None if field == "tags" else cell


def _problem(kind: str, cell: str) -> str | None:
    """The model deals with placeholders and spellings, so that a file and JSON agree."""
    return None if is_placeholder_address(cell) else address_problem(canonical_address(kind, cell))


def _zone_at(cell: str) -> str:
    """A fixed offset, from seconds east of UTC."""
    if not (found := re.fullmatch(r"[-+\u2212(]?([0-9]{1,2})[,.\s]?([0-9]{3})?(?:[.,]0+)?[-)]?", cell)):
        return cell
    hours, minutes = divmod(int(found[1] + (found[2] or "")) // 60, 60)
    sign = "-" if re.search("[-\u2212(]", cell) else "+"
    return f"{sign}{hours:02}:{minutes:02}"
