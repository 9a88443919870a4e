"""Which of a device's fields each column of a file fills."""

from collections.abc import Mapping

from pushahead.people.device_input import OtherColumns
from pushahead.people.files import cells
from pushahead.people.files.columns import CONSENT, by_saying, field_for, meaning_of
from pushahead.people.files.consent import Consent
from pushahead.people.files.exports import Layout, export_fields, recognised
from pushahead.values.errors import MAX_FIELD_ERRORS, FieldError
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.address_cells import heading_kind, listed, shown
from pushahead.values.tables.rows import Row, Table, column_key

# Exports' own ways of writing one of our fields.
STANDS_FOR = {"utc_offset": "time_zone", "user_pointer": "user_id"}
_SYNONYMS = {
    "user_id": cells.USER_ID_KEYS,
    "platform": "platform os ostype operatingsystem deviceos devicetype deviceplatform プラットフォーム 端末種別",
    "locale": cells.LOCALE_KEYS,
    "time_zone": cells.TIME_ZONE_KEYS,
    "tags": "tags tag labels タグ",
    "device_id": "deviceid 端末id デバイスid",
    "last_seen_at": "lastseenat lastseen 最終利用日時 最終利用日",
    "if_user_id": "ifuserid",
    "attributes": "attributes",
}
_FIELDS = {key: field for field, keys in _SYNONYMS.items() for key in keys.split()}


class DeviceColumns:
    """What the caller says outranks an export's layout, and that outranks a column's name."""

    def __init__(self, table: Table, declared: Mapping[int, str], other_columns: OtherColumns) -> None:
        self._header = table.header
        export = recognised(table.header)
        self.layout = export if export and export.agrees_with(declared, "token") else None
        self.errors: list[FieldError] = []
        usual = export_fields(self._header, self.layout) if self.layout else _named_fields(self._header)
        if self.layout:  # Giving back the meanings that we reported must change nothing.
            as_usual = self._export_meanings(self.layout, usual)
            declared = {at: it for at, it in declared.items() if it != as_usual.get(at)}
        self.fields = _fields(self._header, declared, usual)
        known = {*self.fields, *(self._export_meanings(self.layout, {}) if self.layout else ())}
        self.consent = Consent(table, export, declared, known)
        self.errors += self.consent.unclear.values()
        self._take_others({*known, *declared, *self.consent.only_consent, *self.consent.unclear}, other_columns)
        cells.check_width(len(self.fields), self._header)
        if not self.layout:
            self._refuse_repeats()

    @property
    def meanings(self) -> dict[int, str]:
        own = self._export_meanings(self.layout, {}) if self.layout else {}
        return own | self._meanings(self.fields) | self.consent.meanings

    def _meanings(self, fields: Mapping[int, str]) -> dict[int, str]:
        return {at: meaning_of(STANDS_FOR.get(it, it), self._header.cells[at]) for at, it in fields.items()}

    def _export_meanings(self, layout: Layout, fields: Mapping[int, str]) -> dict[int, str]:
        channel = layout.position(layout.export.channel)
        return {layout.address: "token"} | ({} if channel is None else {channel: "platform"}) | self._meanings(fields)

    def _take_others(self, settled: set[int], other_columns: OtherColumns) -> None:
        for position, name in enumerate(self._header.cells):
            if position in settled or cells.UNNAMED.fullmatch(column_key(name)):
                continue
            if other_columns == "attributes":
                self.fields[position] = f"attributes.{name}"
            elif other_columns == "refuse" and not (self.layout or position in self.consent.meanings):
                self.errors.append(
                    FieldError("body", _unknown(name), "unknown_field", self._header.number, position + 1)
                )
                if len(self.errors) >= MAX_FIELD_ERRORS:
                    return

    def _refuse_repeats(self) -> None:
        names = self._header.cells
        first: dict[str, int] = {}
        for position, field in sorted(self.fields.items()):
            if first.setdefault(field, position) != position:
                problem = f"the columns {listed([names[first[field]], names[position]])} both mean {field}"
                fix = by_saying(shown(names[position]), "attribute", "ignore")
                message = joined(f"{problem}: say what one of them is ", fix)
                self.errors.append(FieldError("body", message, row=self._header.number, column=position + 1))


def _fields(header: Row, declared: Mapping[int, str], usual: Mapping[int, str]) -> dict[int, str]:
    """By position, in order of preference."""
    told = {at: field_for(it, header.cells[at]) for at, it in declared.items() if it not in (*CONSENT, "ignore")}
    taken = set(told.values())
    return told | {at: field for at, field in usual.items() if at not in declared and field not in taken}


def _named_fields(header: Row) -> dict[int, str]:
    fields = (cells.nested_field(it) or heading_kind(it) or _FIELDS.get(column_key(it)) for it in header.cells)
    return {position: field for position, field in enumerate(fields) if field}


def _unknown(name: str) -> str:
    fix = "keep such columns with other_columns=attributes, drop them with other_columns=ignore"
    return joined(
        f'the column "{shown(name)}" is unknown: ',
        explain("choose_other_columns", fix),
        ", or say which field it is ",
        by_saying(shown(name), "FIELD"),
    )
