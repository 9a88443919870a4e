"""Reads the addresses or user ids that were typed or pasted, and says what it left out."""

import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flask import g

from pushahead.people.files.addresses import read_address_list
from pushahead.people.files.cells import USER_ID_KEYS
from pushahead.people.files.consent import Consent
from pushahead.values.addresses import IS_USUAL, AddressKind
from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.tables.rows import bad_row, column_key
from pushahead.values.tables.sources import source_of
from pushahead.values.tables.unpacking import Unpacked
from pushahead.web.console.form import segment
from pushahead.web.console.form.fields import Values, form_error
from pushahead.web.console.wording import counted

ADDRESS_KINDS: dict[str, AddressKind] = {"tokens": "token", "fids": "fid", "apns_tokens": "apns_token"}
_SEPARATOR = re.compile(r"[,;\t]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ID_COLUMNS = ["userid", *USER_ID_KEYS.split(), "id"]  # The likeliest first.
_LEFT_OUT = {
    "opted_out": "marked as unsubscribed",
    "unclear_consent": "whose consent is neither a yes nor a no",
    "no_address": "with no address",
    "no_id": "with no user id",
    "other_channel": "for email, SMS or another kind of address",
    "bad_address": "with a damaged address",
    "placeholder": "with a word such as “undefined” for an address",
}
_SAID_ELSEWHERE = ("placeholder", "wrong_token_kind", "nothing_loaded")  # As rows left out, or by the booking's checks.


class Pasted(NamedTuple):
    entries: list[str]
    left_out: Mapping[str, int] = {}  # Rows, by reason.
    warnings: Sequence[ApiWarning] = ()

    @property
    def left_out_in_words(self) -> str:
        parts = [f"{counted(rows, 'row')} {_LEFT_OUT.get(reason, reason)}" for reason, rows in self.left_out.items()]
        return f"Left out of the list: {'; '.join(parts)}." if parts else ""


def field_of(source: str) -> str | None:
    return "addresses" if source in ADDRESS_KINDS else "users" if source == "users" else None


def pasted_list(values: Values) -> Pasted:
    """Empty unless the audience is a list. A request asks many times, and a list may run to megabytes."""
    source = values["source"]
    if not (field := field_of(source)) or not values[field].strip():
        return Pasted([])
    read: dict[tuple[str, str], Pasted] = g.setdefault("pasted_lists", {})
    if (key := (source, values[field])) not in read:
        try:
            read[key] = (
                _user_ids(values[field]) if source == "users" else _addresses(values[field], ADDRESS_KINDS[source])
            )
        except Invalid as error:
            raise form_error(field, error.errors[0].message) from None
    return read[key]


def as_one_id(id: str) -> str:
    return '"{}"'.format(id.replace('"', '""')) if _SEPARATOR.search(id) or '"' in id else id


def _addresses(text: str, kind: AddressKind) -> Pasted:
    file = read_address_list(_one_a_line(text, kind).encode(), kind, charset="utf-8")
    warnings = [it for it in file.reading.warnings if it.code not in _SAID_ELSEWHERE]
    return Pasted(file.addresses, file.reading.left_out, warnings)


def _one_a_line(text: str, kind: AddressKind) -> str:
    """Commas part addresses only if every cell looks like one. Otherwise they part the columns of a table."""
    if "," not in text and ";" not in text:
        return text
    cells = [cell for piece in re.split(r"[,;\n]", text) if (cell := piece.strip().strip("\"'"))]
    alike = cells and all(map(IS_USUAL[kind], cells)) and 2 * min(map(len, cells)) > max(map(len, cells))
    return "\n".join(cells) if alike else text


def _user_ids(text: str) -> Pasted:
    """One a line, several on the only line, or a table with a column of them."""
    if table := _id_column(text):
        return table
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) == 1:
        return Pasted(
            segment.words_in({"users": lines[0] if '"' in lines[0] else _SEPARATOR.sub(",", lines[0])}, "users")
        )
    lines = [line.strip(",; \t") for line in lines]
    if 2 * sum(bool(_SEPARATOR.search(line)) and not _QUOTED.fullmatch(line) for line in lines) > len(lines):
        raise Invalid("users", "This has several columns. Put the header user_id over the ids, or give one id a line")
    return Pasted([it[1].replace('""', '"') if (it := _QUOTED.fullmatch(line)) else line for line in lines if line])


def _id_column(text: str) -> Pasted | None:
    source = source_of(Unpacked(io.BytesIO(text.encode()), limited=True), "utf-8")
    table = source.table(lambda name: column_key(name) in _ID_COLUMNS)
    # Further down a plain list, "user" is somebody's id, and those above it are not titles.
    if table is None or (table.titles and len(table.header.filled) == 1):
        return None
    keys = [column_key(name) for name in table.header.cells]
    position = keys.index(next(key for key in _ID_COLUMNS if key in keys))
    consent, ids, refused = Consent(table, None, {}, {position}), list[str](), {"": "no_id"}
    if consent.unclear:
        raise Invalid.of(list(consent.unclear.values()))
    for row in table.rows():
        if table.is_long(row) or (position and table.is_short(row)):
            raise bad_row(row.number, table.raggedness(row))
        ids.append(row.cell(position))
        if (answer := consent.answer(row)[0]) in ("no", "unclear") or consent.may_have_slipped(row):
            refused.setdefault(ids[-1], "opted_out" if answer == "no" else "unclear_consent")
    if not ids:
        raise Invalid("users", "This has a header, but no ids")
    return Pasted([id for id in ids if id not in refused], Counter(refused[id] for id in ids if id in refused))
