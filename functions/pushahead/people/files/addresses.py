"""Reads an audience's file: a plain list of addresses, or a table with a column of them."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import IO, NamedTuple
from unicodedata import normalize

from pushahead.people.attributes import MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES
from pushahead.people.files.answers import Answers
from pushahead.people.files.cells import nested_field
from pushahead.people.files.columns import CONSENT, Columns, field_for
from pushahead.people.files.consent import Consent
from pushahead.people.files.dates import with_date_restored
from pushahead.people.files.exports import Layout, export_fields, export_table, is_other_channel, recognised
from pushahead.people.files.reading import NOTHING_LOADED, Entry, Items, LeftOut, Reading
from pushahead.people.lenient import ADDRESS_FIELDS
from pushahead.values.addresses import IS_USUAL, AddressKind, address_warning, canonical_address
from pushahead.values.errors import IN_PARTS, Invalid, TooLarge
from pushahead.values.explanations import explain, joined
from pushahead.values.names import MAX_NAME_LENGTH
from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.tables.address_cells import address_problem, check_titles, damage, list_problem, listed, shown
from pushahead.values.tables.address_layouts import address_position, names_addresses, plain_list
from pushahead.values.tables.rows import Row, Table, bad_row, column_key
from pushahead.values.tables.sources import Source
from pushahead.values.tables.unpacking import Unpacked

MAX_KEPT_CELLS = 1_500_000  # For one request. Storing a row costs as much as five more cells.
_NO_HEADER = Row(1, [])
_ALSO_LISTED = "this opts out an address that another row lists, so it is left out."
_TWICE = "another row opts the same address out, so it is left out."


class AddressList(NamedTuple):
    addresses: list[str]  # In order, repeats included.
    refused: list[str]  # Those that the file forbids, which another part of the audience may hold.
    reading: Reading[str]  # What there is to say about the file.
    keep: tuple[str, ...] = ()
    rows: Mapping[str, dict[str, str]] = {}  # The kept columns, from each address's first row.


def kept_names(keep: str | None, columns: str | None = None) -> tuple[str, ...]:
    """The names in `keep`, and the columns that `columns` makes attributes."""
    names = [normalize("NFC", it.strip()) for it in (keep or "").split(",") if it.strip()]
    keys = set(map(column_key, names))
    for header, meaning in Columns(columns).meanings.items():
        if (name := _attribute(meaning, header)) and column_key(name) not in keys:
            names.append(name)
    if len(set(names)) > MAX_ATTRIBUTES or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise Invalid("keep", f"takes up to {MAX_ATTRIBUTES} names of up to {MAX_NAME_LENGTH} characters each")
    return tuple(dict.fromkeys(names))


def _attribute(meaning: str, header: str) -> str | None:
    field = field_for(meaning, header)
    return normalize("NFC", field.removeprefix("attributes.")) if field.startswith("attributes.") else None


def read_audience(
    stream: IO[bytes],
    kind: AddressKind,
    *,
    charset: str | None = None,
    is_csv: bool = False,
    keep: Sequence[str] = (),
    columns: str | None = None,
) -> Reading[str]:
    """For a file of any size. One with columns of consent is read twice, since a later row may forbid an earlier one.

    `is_csv` says that the caller led us to expect a header. `keep` names the columns for each entry's `kept`.
    """

    def read(reading: Reading[str]) -> Items[str]:
        source = reading.open(Unpacked(stream, limited=False), charset)
        anyone = False
        items = _reader(source, kind, reading, Columns(columns), keep, is_csv=is_csv)
        with closing(Answers()) as answers:
            if set(CONSENT) & set(reading.columns.values()):
                for item in items(Reading(read)):
                    if isinstance(item, LeftOut) and item.address:
                        answers.put(item.address, False)
            for item in items(reading):
                if not isinstance(item, LeftOut) and answers.get(item.value) is False:
                    reading.warn("opt_out_wins", _TWICE, item.row)
                    item = LeftOut(item.row, "opted_out", item.value)
                anyone = anyone or not isinstance(item, LeftOut)
                yield item
        if not anyone:
            reading.warn(*NOTHING_LOADED)

    return Reading(read)


def read_address_list(
    body: bytes,
    kind: AddressKind,
    *,
    charset: str | None = None,
    is_csv: bool = False,
    keep: Sequence[str] = (),
    columns: str | None = None,
) -> AddressList:
    """For a request, whose addresses fit in memory, so that they are read once."""

    def read(reading: Reading[str]) -> Items[str]:
        source = reading.open(Unpacked(io.BytesIO(body), limited=True), charset)
        return _reader(source, kind, reading, Columns(columns), keep, is_csv=is_csv)(reading)

    reading = Reading(read)
    addresses: list[str] = []
    refused: dict[str, int] = {}  # Each with its first row.
    rows: dict[str, dict[str, str]] = {}
    most_rows = MAX_KEPT_CELLS // (len(keep) + 5)
    for item in reading:
        if not isinstance(item, LeftOut):
            addresses.append(item.value)
            if item.kept:
                rows.setdefault(item.value, item.kept)
                if len(addresses) > most_rows:
                    problem = f"With these kept columns, the most is {most_rows:,} rows. "
                    raise TooLarge("too_large", joined(problem, IN_PARTS, ", or use `pushahead upload`."))
        elif item.address:
            refused.setdefault(item.address, item.row)
    for address in filter(refused.__contains__, addresses):
        reading.left_out["opted_out"] += 1
        reading.warn("opt_out_wins", _ALSO_LISTED, refused[address])
    addresses = [address for address in addresses if address not in refused]
    if not addresses:
        reading.warn(*NOTHING_LOADED)
    return AddressList(addresses, list(refused), reading, tuple(keep), rows)


def read_addresses(body: bytes, kind: AddressKind, *, charset: str | None = None, is_csv: bool = False) -> list[str]:
    return read_address_list(body, kind, charset=charset, is_csv=is_csv).addresses


def _reader(
    source: Source, kind: AddressKind, reading: Reading[str], columns: Columns, keep: Sequence[str], *, is_csv: bool
) -> Callable[[Reading[str]], Items[str]]:
    """Settles how the file is laid out. Each call of the result reads its rows from the top."""
    table = source.table(columns.key_test(ADDRESS_FIELDS, names_addresses))
    table = table or export_table(source, columns)
    if not table:
        other = source.table(bool)
        if other and len(other.header.filled) == 1 and shown(other.header.filled[0]).endswith("…"):
            other = None  # Its first row is an address, which must not be shown as a header.
        reading.found(other)
        columns.positions(other.header if other else _NO_HEADER)
        return partial(_plain_list, source, kind, keep, is_csv=is_csv)
    reading.found(table)
    return _AddressColumn(table, kind, columns.positions(table.header), keep, reading).items


def _plain_list(
    source: Source, kind: AddressKind, keep: Sequence[str], reading: Reading[str], *, is_csv: bool
) -> Items[str]:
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
            elif kind == "apns_token":
                yield Row(row.number, [canonical_address(kind, it) for it in row.cells])
            else:
                yield row

    rows = plain_list(tidy(source.rows()), kind, is_csv=is_csv)
    first = list(islice(rows, 1))  # It refuses a table that has no column of addresses.
    reading.found(None)
    reading.settle({}, [])
    _kept_positions(_NO_HEADER, keep, {})
    for number, cell in chain(first, rows):
        if not is_usual(cell):
            if problem := address_problem(cell):
                raise bad_row(number, problem)
            _warn_about(cell, kind, number, reading)
        yield Entry(number, cell)
    yield from (LeftOut(row, "placeholder") for row in placeholders)
    if not (number or placeholders):
        raise Invalid("body", "the file is empty", "no_rows")


def _kept_positions(header: Row, keep: Sequence[str], declared: Mapping[int, str]) -> dict[str, int]:
    names = [_attribute(declared[at], it) or it if at in declared else it for at, it in enumerate(header.cells)]
    keys = list(map(column_key, names)) if keep else []
    if missing := [name for name in keep if column_key(name) not in keys]:
        raise Invalid("keep", f'the file has no column "{shown(missing[0])}"')
    positions = {}
    for name in keep:
        alike = [at for at, key in enumerate(keys) if key == column_key(name)]
        first, *others = [at for at in alike if names[at] == name] or alike
        if others:
            raise Invalid("keep", f'columns {first + 1} and {others[0] + 1} could both be "{shown(name)}": rename one')
        positions[name] = first
    return positions


def _declared_position(header: Row, declared: Mapping[int, str], kind: AddressKind) -> int | None:
    for meaning in declared.values():
        if meaning.startswith("categories."):
            raise Invalid("columns", "an upload has no categories: to heed that column, call it subscribed")
    kinds = {position: meaning for position, meaning in declared.items() if meaning in ADDRESS_FIELDS}
    positions = [position for position in kinds if kinds[position] == kind]
    if kinds and not positions:
        other = next(iter(kinds.values()))
        fix = explain("choose_kind", "upload with kind={kind}s", kind=other)
        raise Invalid("columns", joined(f"names a column of {other}s, but the audience is of {kind}s: ", fix))
    if len(positions) > 1:
        raise Invalid("columns", f"calls {listed([header.cells[at] for at in positions])} {kind}: name only one")
    return positions[0] if positions else None


def _is_as_exported(header: Row, layout: Layout, kind: AddressKind, declared: Mapping[int, str]) -> bool:
    """No export holds FIDs, so a file that has them was added to by its owner."""
    has_fids = kind == "fid" and ("fid" in declared.values() or any(map(names_addresses, header.filled)))
    return not has_fids and layout.agrees_with(declared, kind)


class _AddressColumn:
    def __init__(
        self, table: Table, kind: AddressKind, declared: Mapping[int, str], keep: Sequence[str], reading: Reading[str]
    ) -> None:
        header = table.header
        layout = recognised(header)
        position = _declared_position(header, declared, kind)
        self._layout = layout if layout and _is_as_exported(header, layout, kind, declared) else None
        if position is None:
            others = Row(header.number, ["" if at in declared else name for at, name in enumerate(header.cells)])
            position = self._layout.address if self._layout else address_position(others, kind)
        self._table = table
        self._kind = kind
        self._position = position
        self._kept = _kept_positions(header, keep, declared)
        self._consent = Consent(table, layout, declared, {position, *_not_consent(header, layout)})
        reading.export = self._layout.export.name if self._layout else None
        kept = {
            at: declared[at] if at in declared and _attribute(declared[at], name) else "attribute"
            for name, at in self._kept.items()
        }
        reading.settle(kept | self._consent.meanings | {position: kind}, list(self._consent.unclear.values()))

    def items(self, reading: Reading[str]) -> Items[str]:
        is_usual = IS_USUAL[self._kind]
        width = len(self._table.header.cells)
        anyone = False
        for row in self._table.rows():
            if len(row.cells) != width:
                self._check_width(row)
            address = row.cells[self._position]
            is_odd = not is_usual(address)  # Nearly every address is usual, and needs no other check.
            if is_odd:
                address = canonical_address(self._kind, address)
            if not address:
                yield LeftOut(row.number, "no_address")
                continue
            if not anyone:
                check_titles(self._table.titles, self._position, address)
                anyone = True
            if (is_odd or self._layout) and (reason := self._unusable(row, address, reading, is_odd=is_odd)):
                yield LeftOut(row.number, reason)
            elif self._consent.meanings and (reason := self._forbids(row, reading)):
                yield LeftOut(row.number, reason, address)
            else:
                if is_odd:
                    _warn_about(address, self._kind, row.number, reading)
                yield Entry(row.number, address, _kept_cells(row, self._kept, reading) if self._kept else None)
        if not anyone:
            raise Invalid("body", "the file has a header but no addresses", "no_rows")

    def _check_width(self, row: Row) -> None:
        # A short row may have lost a cell before the address, unless the address comes first. It may also have lost
        # one before a kept column, and then someone would be called by their coupon.
        needs_every_cell = self._position > 0 or self._kept
        if self._table.is_long(row) or (needs_every_cell and self._table.is_short(row)):
            raise bad_row(row.number, self._table.raggedness(row))

    def _unusable(self, row: Row, address: str, reading: Reading[str], *, is_odd: bool) -> str | None:
        """The reason why nothing can be sent to the row's address."""
        if self._layout:
            channel = self._layout.channel(row)
            if not channel or channel.kind != self._kind:
                return "other_channel"
        elif is_other_channel(address):
            return "other_channel"
        if not is_odd:
            return None
        if is_placeholder_address(address):
            _warn_about(address, self._kind, row.number, reading)
            return "placeholder"
        problem = list_problem(self._table.header.cells[self._position], address) or address_problem(address)
        if problem and not self._layout:  # An export must load unedited.
            raise bad_row(row.number, problem, self._position + 1)
        return "bad_address" if problem else None

    def _forbids(self, row: Row, reading: Reading[str]) -> str | None:
        """The reason to leave the row out."""
        answer, _ = self._consent.answer(row)
        if answer == "no":
            return "opted_out"
        if answer != "unclear" and not self._consent.may_have_slipped(row):
            return None
        reading.warn("unclear_consent", "its consent is neither a yes nor a no, so it is left out.", row.number)
        return "unclear_consent"


def _not_consent(header: Row, layout: Layout | None) -> set[int]:
    """The columns that are known to be something else, whatever their cells say."""
    known = {at for at, name in enumerate(header.cells) if (nested_field(name) or "").startswith("attributes.")}
    if {"address", "outcome", "reason"} <= set(header.cells):  # Our own results, whose reasons are providers' errors.
        known.add(header.cells.index("reason"))
    return known | (set(export_fields(header, layout)) if layout else set())


def _kept_cells(row: Row, kept: dict[str, int], reading: Reading[str]) -> dict[str, str]:
    cells = {name: with_date_restored(name, row.cell(at)) for name, at in kept.items()}
    if len("".join(cells.values()).encode(errors="replace")) > MAX_ATTRIBUTE_BYTES:
        raise bad_row(row.number, f"has over {MAX_ATTRIBUTE_BYTES // 1024} KB in the columns to keep")
    for name, cell in cells.items():
        # A rounded code would go out wrong. An error value only counts as missing, when the text is made.
        if cell[:1].isdigit() and (problem := damage(cell)):
            raise bad_row(row.number, problem, kept[name] + 1)
    reading.warn_of_spellings(cells, row.number)
    return cells


def _warn_about(address: str, kind: AddressKind, row: int, reading: Reading[str]) -> None:
    if warning := address_warning(kind, address):
        reading.warn(warning.code, f"the address {warning.message}", row)
