"""Reads an audience's file: a plain list of addresses, or a table with a column of them."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import IO, NamedTuple
from unicodedata import normalize

from pushahead.people.attributes import MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES
from pushahead.people.files.consent import Answers, Consent, Verdict, not_read
from pushahead.people.files.exports import is_export_address, is_other_channel, recognised
from pushahead.people.files.reading import NOTHING_LOADED, Entry, LeftOut, Reading
from pushahead.values.addresses import IS_USUAL, AddressKind, address_remark, canonical_address
from pushahead.values.errors import Caution, Invalid, TooLarge
from pushahead.values.names import MAX_NAME_LENGTH
from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.tables.address_cells import address_problem, check_titles, damage, shown
from pushahead.values.tables.address_layouts import address_position, names_addresses, plain_list
from pushahead.values.tables.rows import Row, Table, bad_row, column_key
from pushahead.values.tables.sources import Source, source_of
from pushahead.values.tables.unpacking import Unpacked

Items = Iterator[Entry[str] | LeftOut]

MAX_KEPT_CELLS = 1_500_000  # For one request. Storing a row costs as much as five more cells.
_TWICE = "another row opts the same address out, so it is left out."


class AddressList(NamedTuple):
    addresses: list[str]  # In order, repeats included.
    refused: list[str]  # Those that the file forbids, which another part of the audience may hold.
    left_out: dict[str, int]
    warnings: list[Caution]
    keep: tuple[str, ...] = ()
    rows: Mapping[str, dict[str, str]] = {}  # The kept columns, from each address's first row.


def kept_names(given: str | None) -> tuple[str, ...]:
    """Reads the value of `keep`."""
    names = tuple(dict.fromkeys(normalize("NFC", it.strip()) for it in (given or "").split(",") if it.strip()))
    if len(names) > MAX_ATTRIBUTES or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise Invalid("keep", f"takes up to {MAX_ATTRIBUTES} names of up to {MAX_NAME_LENGTH} characters each")
    return names


def read_audience(
    stream: IO[bytes], kind: AddressKind, *, charset: str | None = None, is_csv: bool = False, keep: Sequence[str] = ()
) -> Reading[str]:
    """For a file of any size. One with columns of consent is read twice, since a later row may forbid an earlier one.

    `is_csv` says that the caller led us to expect a header. `keep` names the columns for each entry's `kept`.
    """

    def read(reading: Reading[str]) -> Items:
        source = source_of(Unpacked(stream, limited=False), charset)
        table, anyone = _table(source), False
        with closing(Answers()) as answers:
            if table and Consent(table.header, recognised(table.header)).rules:
                for item in _items(source, kind, Reading(read), is_csv=is_csv):
                    if isinstance(item, LeftOut) and item.address:
                        answers.put(item.address, False)
            for item in _items(source, kind, reading, is_csv=is_csv, keep=keep):
                if not isinstance(item, LeftOut) and answers.get(item.value) is False:
                    reading.warn("opt_out_wins", _TWICE, item.row)
                    item = LeftOut(item.row, "opted_out", item.value)
                anyone = anyone or not isinstance(item, LeftOut)
                yield item
        if not anyone:
            reading.warn(*NOTHING_LOADED)

    return Reading(read)


def read_address_list(
    body: bytes, kind: AddressKind, *, charset: str | None = None, is_csv: bool = False, keep: Sequence[str] = ()
) -> AddressList:
    """For a request, whose addresses fit in memory, so that one pass is enough."""
    source = source_of(Unpacked(io.BytesIO(body), limited=True), charset)
    reading = Reading[str](lambda reading: _items(source, kind, reading, is_csv=is_csv, keep=keep))
    addresses, refused, rows = list[str](), dict[str, int](), dict[str, dict[str, str]]()
    most_rows = MAX_KEPT_CELLS // (len(keep) + 5)
    for item in reading:
        if not isinstance(item, LeftOut):
            addresses.append(item.value)
            if item.kept:
                rows.setdefault(item.value, item.kept)
                if len(addresses) > most_rows:
                    advice = "Send it in parts, or use `pushahead upload`"
                    raise TooLarge("too_large", f"With these kept columns, the most is {most_rows:,} rows. {advice}.")
        elif item.address:
            refused.setdefault(item.address, item.row)
    for address in filter(refused.__contains__, addresses) if refused else ():
        reading.left_out["opted_out"] += 1
        reading.warn(
            "opt_out_wins", "this opts out an address that another row lists, so it is left out.", refused[address]
        )
    addresses = [address for address in addresses if address not in refused]
    if not addresses:
        reading.warn(*NOTHING_LOADED)
    return AddressList(addresses, list(refused), dict(reading.left_out), reading.warnings, tuple(keep), rows)


def read_addresses(body: bytes, kind: AddressKind, *, charset: str | None = None, is_csv: bool = False) -> list[str]:
    return read_address_list(body, kind, charset=charset, is_csv=is_csv).addresses


def _table(source: Source) -> Table | None:
    if table := source.table(names_addresses):
        return table
    export = source.table(is_export_address)
    return export if export and recognised(export.header) else None


def _items(
    source: Source, kind: AddressKind, reading: Reading[str], *, is_csv: bool, keep: Sequence[str] = ()
) -> Items:
    if table := _table(source):
        yield from _column(table, kind, reading, _kept_positions(table.header, keep))
        return
    _kept_positions(Row(1, []), keep)
    number = 0
    placeholders: list[int] = []
    is_usual = IS_USUAL[kind]

    def tidy(rows: Iterator[Row]) -> Iterator[Row]:
        """First, since a placeholder or a token with spaces could pass for a header or a title."""
        for row in rows:
            if len(row.cells) == 1 and is_usual(row.cells[0]):
                yield row
            elif len(row.cells) == 1 and is_placeholder_address(row.cells[0]):
                _warn_about(row.cells[0], kind, row.number, reading)
                placeholders.append(row.number)
            else:
                yield (
                    Row(row.number, [canonical_address(kind, it) for it in row.cells]) if kind == "apns_token" else row
                )

    for number, cell in plain_list(tidy(source.rows()), kind, is_csv=is_csv):
        if not is_usual(cell):
            if problem := address_problem(cell):
                raise bad_row(number, problem)
            _warn_about(cell, kind, number, reading)
        yield Entry(number, cell)
    yield from (LeftOut(row, "placeholder") for row in placeholders)
    if not (number or placeholders):
        raise Invalid("body", "the file is empty", "no_rows")


def _kept_positions(header: Row, keep: Sequence[str]) -> dict[str, int]:
    keys = list(map(column_key, header.cells)) if keep else []
    if missing := [name for name in keep if column_key(name) not in keys]:
        raise Invalid("keep", f'the file has no column "{shown(missing[0])}"')
    positions = {}
    for name in keep:
        alike = [at for at, key in enumerate(keys) if key == column_key(name)]
        first, *others = [at for at in alike if header.cells[at] == name] or alike
        if others:
            raise Invalid("keep", f'columns {first + 1} and {others[0] + 1} could both be "{shown(name)}": rename one')
        positions[name] = first
    return positions


def _column(table: Table, kind: AddressKind, reading: Reading[str], kept: dict[str, int]) -> Items:
    layout = recognised(table.header)
    consent = Consent(table.header, layout)
    if layout and kind == "fid" and any(map(names_addresses, table.header.filled)):
        layout = None  # No export holds FIDs, so its owner has added them.
    position = layout.address if layout else address_position(table.header, kind)
    reading.export = layout.export.name if layout else None
    for name in consent.doubtful:
        reading.warn(*not_read(name))
    titles, width, anyone = table.titles, len(table.header.cells), False
    is_usual = IS_USUAL[kind]
    for row in table.rows:
        # A short row may have lost a cell before the address, unless the address comes first.
        if len(row.cells) != width and (table.is_long(row) or (position > 0 and table.is_short(row))):
            raise bad_row(row.number, table.raggedness(row))
        # It may also have lost one before a kept column, and then someone would be called by their coupon.
        if kept and len(row.cells) != width and table.is_short(row):
            raise bad_row(row.number, table.raggedness(row))
        unusual = not is_usual(cell := row.cells[position])
        if unusual and not (cell := canonical_address(kind, cell)):
            yield LeftOut(row.number, "no_address")
            continue
        if titles:
            check_titles(titles, position, cell)
        titles, anyone = [], True
        channel = layout and layout.channel(row)
        if (not channel or channel.kind != kind) if layout else (unusual and is_other_channel(cell)):
            yield LeftOut(row.number, "other_channel")
        elif unusual and is_placeholder_address(cell):
            _warn_about(cell, kind, row.number, reading)
            yield LeftOut(row.number, "placeholder")
        elif unusual and (problem := address_problem(cell)):
            if not layout:
                raise bad_row(row.number, problem, position + 1)
            yield LeftOut(row.number, "bad_address")
        elif consent.rules and (verdict := consent.verdict(row)[0] or _slipped(consent, row)):
            if verdict == "unclear_consent":
                reading.warn(verdict, "its consent is neither a yes nor a no, so it is left out.", row.number)
            yield LeftOut(row.number, verdict, cell)
        else:
            if unusual:
                _warn_about(cell, kind, row.number, reading)
            if values := _kept_cells(row, kept) if kept else None:
                reading.doubt_spellings(values, row.number)
            yield Entry(row.number, cell, values)
    if not anyone:
        raise Invalid("body", "the file has a header but no addresses", "no_rows")


def _kept_cells(row: Row, kept: dict[str, int]) -> dict[str, str]:
    cells = {name: row.cell(at) for name, at in kept.items()}
    if len("".join(cells.values()).encode(errors="replace")) > MAX_ATTRIBUTE_BYTES:
        raise bad_row(row.number, f"has over {MAX_ATTRIBUTE_BYTES // 1024} KB in the columns to keep")
    for name, cell in cells.items():
        # A rounded code would go out wrong. An error value only counts as missing, when the text is made.
        if cell[:1].isdigit() and (problem := damage(cell)):
            raise bad_row(row.number, problem, kept[name] + 1)
    return cells


def _warn_about(address: str, kind: AddressKind, row: int, reading: Reading[str]) -> None:
    if remark := address_remark(kind, address):
        reading.warn(remark.code, f"the address {remark.message}", row)


def _slipped(consent: Consent, row: Row) -> Verdict:
    return "unclear_consent" if consent.may_have_slipped(row) else None
