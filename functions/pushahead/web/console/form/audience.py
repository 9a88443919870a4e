"""Who gets it, to and from the form's fields."""

import io
import re

from pushahead.people.files.addresses import read_addresses
from pushahead.people.files.cells import USER_ID_KEYS
from pushahead.people.files.consent import Consent
from pushahead.values.addresses import AddressKind
from pushahead.values.errors import Invalid, Json
from pushahead.values.tables.rows import bad_row, column_key
from pushahead.values.tables.sources import source_of
from pushahead.values.tables.unpacking import Unpacked
from pushahead.web.console.form import segment
from pushahead.web.console.form.fields import Values, form_error

KEEP = "keep"  # The source that stands for a stored list, which an edit doesn't show.
ADDRESS_KINDS: dict[str, AddressKind] = {"tokens": "token", "fids": "fid", "apns_tokens": "apns_token"}
ADDRESS_NOUNS = {"tokens": "FCM tokens", "fids": "Installation ids (FIDs)", "apns_tokens": "APNs tokens"}
UNSEEN = ("topic", "condition")  # Only FCM knows their devices.
_NAMED = (*UNSEEN, "audience", "unsent_of")
_SEPARATOR = re.compile(r"[,;\t]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ID_COLUMNS = ["userid", *USER_ID_KEYS.split(), "id"]  # The likeliest first.


def values_of(to: Json) -> Values:
    ((source, value),) = to.items()
    if type(value) is int:
        return {"source": KEEP}
    if source == "segment":
        return {"source": source} | segment.values_of(value)
    if source == "users":
        return {"source": source, "users": "\n".join(map(_as_one_id, value))}
    if source in ADDRESS_KINDS:
        return {"source": source, "addresses": "\n".join(value)}
    return {"source": source} | ({source: value} if source in _NAMED else {})


def _as_one_id(id: str) -> str:
    return '"{}"'.format(id.replace('"', '""')) if _SEPARATOR.search(id) or '"' in id else id


def body_of(values: Values) -> Json:
    source = values["source"]
    if source == KEEP:
        return {}
    field, value = _chosen(source, values)
    if not value:
        raise form_error(field, "Say who gets it")
    return {"to": {source: value}}


def _chosen(source: str, values: Values) -> tuple[str, object]:
    """The form's field for that kind of audience, and what it holds."""
    if source in ADDRESS_KINDS:
        return "addresses", _addresses(values["addresses"], ADDRESS_KINDS[source])
    if source in _NAMED:
        return source, values[source].strip()
    if source == "users":
        return source, _user_ids(values["users"])
    if source == "segment":
        return "source", segment.segment_of(values)
    if source == "all":
        return "source", True
    raise form_error("source", "Choose who gets it")


def _addresses(text: str, kind: AddressKind) -> list[str]:
    try:
        return read_addresses(text.encode(), kind, charset="utf-8") if text.strip() else []
    except Invalid as error:
        raise form_error("addresses", error.errors[0].message) from None


def _user_ids(text: str) -> list[str]:
    """One a line, several on the only line, or a table with a column of them."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines:
        return []
    try:
        if column := _id_column(text):
            return column
    except Invalid as error:
        raise form_error("users", error.errors[0].message) from None
    if len(lines) == 1:
        return segment.words_in({"users": lines[0] if '"' in lines[0] else _SEPARATOR.sub(",", lines[0])}, "users")
    lines = [line.strip(",; \t") for line in lines]
    if 2 * sum(bool(_SEPARATOR.search(line)) and not _QUOTED.fullmatch(line) for line in lines) > len(lines):
        raise form_error(
            "users", "This has several columns. Put the header user_id over the ids, or give one id a line"
        )
    return [quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(line)) else line for line in lines if line]


def _id_column(text: str) -> list[str]:
    source = source_of(Unpacked(io.BytesIO(text.encode()), limited=True), "utf-8")
    table = source.table(lambda name: column_key(name) in _ID_COLUMNS)
    # Further down a plain list, "user" is somebody's id, and those above it are not titles.
    if table is None or (table.titles and len(table.header.filled) == 1):
        return []
    keys = [column_key(name) for name in table.header.cells]
    position = keys.index(next(key for key in _ID_COLUMNS if key in keys))
    consent, ids, opted_out = Consent(table, None, {}, {position}), list[str](), set[str]()
    if consent.unclear:
        raise Invalid.of(list(consent.unclear.values()))
    for row in table.rows():
        if table.is_long(row) or (position and table.is_short(row)):
            raise bad_row(row.number, table.raggedness(row))
        ids.append(row.cell(position))
        if consent.answer(row)[0] in ("no", "unclear") or consent.may_have_slipped(row):
            opted_out.add(ids[-1])
    if not (wanted := [id for id in ids if id and id not in opted_out]):
        raise Invalid("users", "no row has the id of a user who may be sent to")
    return wanted
