"""What files of users and files of devices have in common: the names of columns, and what a cell says."""

import csv
import json
import re
import unicodedata
from contextlib import suppress

from pushahead.people.files.dates import with_date_restored
from pushahead.values.errors import Invalid
from pushahead.values.names import MAX_NAME_LENGTH
from pushahead.values.placeholders import DATABASE_NULLS
from pushahead.values.tables.address_cells import damage
from pushahead.values.tables.json_records import ListCell
from pushahead.values.tables.rows import Row

MAX_NAMED_COLUMNS = 1_000  # A row has at most 100 attributes, but not every row has the same ones.
USER_ID_KEYS = "userid user uid externalid externaluserid customerid memberid ユーザーid ユーザid 会員id 顧客id"
LOCALE_KEYS = "locale language lang languagecode ロケール 言語"
TIME_ZONE_KEYS = "timezone tz timezoneid timezonename タイムゾーン"
# What pandas calls its index once a file has been read and saved again.
UNNAMED = re.compile(r"(?:unnamed\d+)?")
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "はい", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "いいえ", "falsch", "faux", "falso"], False),
    # MySQL's BIT(1), as its clients print it.
    **dict.fromkeys(["on", "b'1'", "0x01", "\\x01", "b'\\x01'"], True),
    **dict.fromkeys(["off", "b'0'", "0x00", "\\x00", "b'\\x00'"], False),
}
# 1001.0 and 1,001: the id was kept as a number, and no longer matches the one that the app sends.
_FORMATTED_NUMBER = re.compile(r"\d+[.,]0+|\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?:\.0+)?")
_NESTED = re.compile(r"(?P<field>attribute|categor)(?:s|y|ies)?\s*[.:]\s*(?P<name>.+)", re.IGNORECASE | re.DOTALL)
_TAG_SEPARATOR = re.compile("[,;|\n、\uff0c\uff1b\uff5c]")
# JSON and Python quote their items, PostgreSQL uses braces, and DuckDB and Spark print [a, b].
_ARRAY = re.compile(r"""(?:ARRAY)?\[(\s*(?:["'].*)?|[^][]*,[^][]*)\]|\{(.*)\}""", re.DOTALL)
_LONGEST_LIST = 50_000
_WITHOUT_NAN = json.JSONDecoder(parse_constant=lambda _: None)


def nested_field(heading: str) -> str | None:
    """The field of a column such as attributes.plan or categories.marketing."""
    if found := _NESTED.fullmatch(heading):
        return f"{'attributes' if found['field'].lower() == 'attribute' else 'categories'}.{found['name']}"
    return None


def nested(values: dict[str, object]) -> dict[str, object]:
    """A row's values, in the shape of the API's JSON."""
    plain: dict[str, object] = {}
    inner: dict[str, dict[str, object]] = {}
    for field, value in values.items():
        if "." not in field:
            plain[field] = value
            continue
        outer, _, name = field.partition(".")
        if name:
            inner.setdefault(outer, {})[name] = value
    return plain | inner


def is_category(field: str) -> bool:
    return field.startswith("categories.")


def value_of(field: str, cell: str) -> object:
    """For a category, an attribute or an id. Raises ValueError with what the cell's owner should know."""
    if field.startswith("attributes."):
        return a_list(cell) if isinstance(cell, ListCell) else with_date_restored(field.partition(".")[2], cell)
    return _yes_or_no(cell) if is_category(field) else _an_id(cell)


def _yes_or_no(cell: str) -> bool:
    answer = BOOLEANS.get(unicodedata.normalize("NFKC", cell).casefold())
    if answer is None:
        raise ValueError("must be true or false (or yes or no, y or n, 1 or 0)")
    return answer


def _an_id(cell: str) -> str:
    if problem := damage(cell):
        raise ValueError(problem)
    if _FORMATTED_NUMBER.fullmatch(cell):
        raise ValueError("is formatted as a number, like 1001.0 or 1,001: format the column as text and export again")
    return cell


def a_list(cell: str) -> list[str]:
    """As people type one, or as a database prints one."""
    array = _ARRAY.fullmatch(cell)
    if not (array or isinstance(cell, ListCell)):
        return list(filter(None, map(str.strip, _TAG_SEPARATOR.split(cell))))
    if len(cell) > _LONGEST_LIST:
        raise ValueError(f"is a list of over {_LONGEST_LIST:,} characters")
    try:
        items = json.loads(cell, parse_int=str, parse_float=str) if cell != "{}" else []
    except (ValueError, RecursionError):
        items = _printed_items(array[1] or array[2] or "") if array else []
    if not isinstance(items, list) or not all(item is None or isinstance(item, str) for item in items):
        raise ValueError("must be a list of texts, as in vip;tokyo")
    return [item.strip() for item in items if item and item.strip()]


def _printed_items(inside: str) -> list[str]:
    """What stands between the brackets of a list that is not JSON."""
    inside = inside.strip().replace("\n", " ")
    quote = '"'
    if re.search(r"(?:^|,)\s*'", inside):
        quote = "'"
        inside = re.sub(r"' +'", "','", inside)  # NumPy prints no commas.
    try:
        (record,) = csv.reader([inside], quotechar=quote, escapechar="\\", skipinitialspace=True, strict=True)
    except (csv.Error, ValueError):
        raise ValueError("is a list whose quotes don't match: write it as in vip;tokyo") from None
    return [item for item in record if item not in DATABASE_NULLS]


def is_attribute(name: str, value: object) -> bool:
    """Whether it has the shape of one. The model checks the rest."""
    is_flat = all(isinstance(it, str) for it in value) if isinstance(value, list) else not isinstance(value, dict)
    return is_flat and 0 < len(name.strip()) <= MAX_NAME_LENGTH


def an_object(cell: str) -> dict[str, object]:
    """The attributes in a cell of JSON, as a database prints a JSON column."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := _WITHOUT_NAN.decode(cell), dict):
            return {name: value for name, value in found.items() if value not in (None, "")}
    raise ValueError('must be a JSON object, such as {"plan": "gold"}')


def check_width(named_columns: int, header: Row) -> None:
    if named_columns > MAX_NAMED_COLUMNS:
        raise Invalid("body", f"the header has over {MAX_NAMED_COLUMNS:,} columns", row=header.number)
