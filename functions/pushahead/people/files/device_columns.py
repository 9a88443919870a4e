"""Which of a device's fields each column of a file fills."""

import re
from typing import Literal

from pushahead.people.files import cells
from pushahead.people.files.consent import Consent
from pushahead.people.files.exports import Layout
from pushahead.people.odd_values import ADDRESS_FIELDS
from pushahead.values.errors import MAX_FAULTS, Fault, Invalid
from pushahead.values.tables.address_cells import heading_kind, listed, shown
from pushahead.values.tables.rows import Row, column_key

OtherColumns = Literal["refuse", "attributes", "ignore"]

_SYNONYMS = {
    "user_id": cells.USER_ID_KEYS,
    "platform": "platform os ostype operatingsystem deviceos devicetype deviceplatform プラットフォーム 端末種別",
    "locale": "locale language lang languagecode ロケール 言語",
    "time_zone": "timezone tz timezoneid timezonename タイムゾーン",
    "tags": "tags tag labels タグ",
    "opted_out": cells.OPTED_OUT_KEYS,
    "device_id": "deviceid 端末id デバイスid",
    "last_seen_at": "lastseenat lastseen 最終利用日時 最終利用日",
    "if_user_id": "ifuserid",
    "attributes": "attributes",
}
_FIELDS = {key: field for field, keys in _SYNONYMS.items() for key in keys.split()}


def own_columns(header: Row, consent: Consent, other_columns: OtherColumns) -> dict[int, str]:
    """By position, for a file that is no known export."""
    columns: dict[int, str] = {}
    faults = []
    for position, name in enumerate(header.cells):
        key = column_key(name)
        field = cells.nested_field(name) or heading_kind(name) or _FIELDS.get(key)
        if field is None:
            if cells.UNNAMED.fullmatch(key) or position in consent.only_consent or other_columns == "ignore":
                continue
            field = f"attributes.{name}" if other_columns == "attributes" else None
        if field is None:
            faults.append(Fault("body", _unknown(name), "unknown_field", header.number, position + 1))
        elif field in columns.values():
            first = next(header.cells[other] for other in columns if columns[other] == field)
            message = f"the columns {listed([first, name])} both mean {field}: keep only one"
            faults.append(Fault("body", message, row=header.number, column=position + 1))
        else:
            columns[position] = field
        cells.check_width(len(columns), header)
        if len(faults) >= MAX_FAULTS:
            break
    if faults:
        raise Invalid.of(faults)
    return columns


def _unknown(name: str) -> str:
    fields = ", ".join([*ADDRESS_FIELDS, *(it for it in _SYNONYMS if it != "attributes")])
    return (
        f'the column "{shown(name)}" is unknown: keep such columns with other_columns=attributes, drop them with '
        f"other_columns=ignore, or rename it to one of {fields}, attributes.NAME, categories.NAME"
    )


def export_columns(header: Row, layout: Layout, consent: Consent, other_columns: OtherColumns) -> dict[int, str]:
    """By position, in order of preference."""
    export = layout.export
    columns = {at: field for name, field in export.fields.items() if (at := layout.position(name)) is not None}
    used = {layout.address, layout.position(export.channel), *columns, *consent.rules, *cells.unnamed(header)}
    attribute = re.compile(rf"(?:{'|'.join(map(re.escape, export.attributes))})(\..+)?", re.IGNORECASE | re.DOTALL)
    for position, name in enumerate(header.cells):
        if position in used:
            continue
        if export.attributes and (found := attribute.fullmatch(name)):
            columns[position] = f"attributes{found[1] or ''}"
        elif other_columns == "attributes":
            columns[position] = f"attributes.{name}"
    cells.check_width(len(columns), header)
    return columns
