"""What files of users and files of devices have in common: the names of columns, and what a cell says."""

import csv
import json
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Literal

from pushahead.values.errors import FieldError, Invalid
from pushahead.values.names import MAX_NAME_LENGTH
from pushahead.values.placeholders import DATABASE_NULLS
from pushahead.values.tables.address_cells import damage
from pushahead.values.tables.json_records import ListCell
from pushahead.values.tables.rows import Row, column_key
from pushahead.values.times import parse_instant

MAX_NAMED_COLUMNS = 1_000  # A row has at most 100 attributes, but not every row has the same ones.
USER_ID_KEYS = "userid user uid externalid externaluserid customerid memberid ユーザーid ユーザid 会員id 顧客id"
LOCALE_KEYS = "locale language lang languagecode ロケール 言語"
TIME_ZONE_KEYS = "timezone tz timezoneid timezonename タイムゾーン"
OPTED_OUT_KEYS = "optedout optout isoptedout unsubscribed オプトアウト 配信停止 配信拒否 通知拒否"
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
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3})?(?:\.\d+)?", re.ASCII)  # In seconds or milliseconds.
_LONGEST_TIME = 100
_SERIAL = re.compile(r"[1-6][0-9]{4}(?:[.,][0-9]+)?")  # From 1927 to 2091.
_DATE_NAME = re.compile(
    r"^date(?: of \w+| \w+ed)?$|(?<!to) date$|\w (?:at|since|until)$|(?:ed|es|due|born) on$|(?:日|日付|日時|期限)$"
    r"|\b(?:birthday|birthdate|dob|born|anniversary|deadline|expiry|expires|expiration)$"
    r"|^(?:joined|created|updated|registered|signed up)$|^(?:last|first) (?:login|seen|visit|active|updated)$"
)
_EVENT_NAME = re.compile(
    r"(?:last|first|next|latest) \w+$|sign ?up$|renewal$"
)  # last_purchase may be a day or a price.
_DAY_AND_CLOCK = re.compile(r"(?P<day>[^:]{6,30}[0-9]) ([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")
_TAG_SEPARATOR = re.compile("[,;|\n、\uff0c\uff1b\uff5c]")
# JSON and Python quote their items, PostgreSQL uses braces, and DuckDB and Spark print [a, b].
_ARRAY = re.compile(r"""(?:ARRAY)?\[(\s*(?:["'].*)?|[^][]*,[^][]*)\]|\{(.*)\}""", re.DOTALL)
_LONGEST_LIST = 50_000


def words_of(heading: str) -> str:
    """In lower case, with one space between words, however they were joined."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", unicodedata.normalize("NFKC", heading))
    return spaced.casefold().strip()


def nested_field(heading: str) -> str | None:
    """The field of a column such as attributes.plan or categories.marketing."""
    if found := _NESTED.fullmatch(heading):
        return f"{'attributes' if found['field'].lower() == 'attribute' else 'categories'}.{found['name']}"
    return None


def nested(values: dict[str, object]) -> dict[str, object]:
    """A row's values, in the shape of the API's JSON."""
    inner: dict[str, dict[str, object]] = {}
    for field, value in values.items():
        outer, _, name = field.partition(".")
        if name:
            inner.setdefault(outer, {})[name] = value
    return {field: value for field, value in values.items() if "." not in field} | inner


def yes_or_no(cell: str) -> bool:
    answer = BOOLEANS.get(unicodedata.normalize("NFKC", cell).casefold())
    if answer is None:
        raise ValueError("must be true or false (or yes or no, y or n, 1 or 0)")
    return answer


def an_id(cell: str) -> str:
    if problem := damage(cell):
        raise ValueError(problem)
    if _FORMATTED_NUMBER.fullmatch(cell):
        raise ValueError("is formatted as a number, like 1001.0 or 1,001: format the column as text and export again")
    return cell


def a_time(cell: str) -> str:
    """Exports seldom give an offset. UTC is near enough, since segments count in days."""
    if unix := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(unix[1]), UTC).isoformat()
    if re.fullmatch(r"[45][0-9]{4}(?:\.[0-9]+)?", cell):  # A spreadsheet's count of days, from 2009 to 2064.
        return _from_serial(cell).isoformat()
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(cell)).year >= 1970:
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    # Other spellings are slow to read, and a file has far fewer days than times.
    clock = _DAY_AND_CLOCK.fullmatch(cell)
    readings = _spelt(clock["day"] if clock else cell) if len(cell) <= _LONGEST_TIME else frozenset()
    if len(readings) == 1:
        hours, minutes, seconds = (int(it or 0) for it in clock.groups()[1:]) if clock else (0, 0, 0)
        return (min(readings) + timedelta(hours=hours, minutes=minutes, seconds=seconds)).isoformat()
    cause = "is incomplete or could be read two ways, so it " if readings else ""
    raise ValueError(f"{cause}must be a date or a time with the year first, such as 2027-03-01 11:00, or a Unix time")


@lru_cache(maxsize=8_192)
def _spelt(text: str) -> frozenset[datetime]:
    for zone in (None, "UTC"):
        with suppress(Invalid):
            return frozenset({parse_instant(text, "", zone)})
    return frozenset(_readings(text))


def _readings(cell: str) -> set[datetime]:
    """With the day first and with the month first, and with different guesses at whatever is missing."""
    from dateutil import parser

    # dateutil reads GMT+0900 as POSIX does, nine hours behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$|日", " ", unicodedata.normalize("NFKC", cell))
    text, guesses = re.sub("[年月]", "-", text), (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
    try:
        return {
            parser.parse(text, default=guess, dayfirst=day_first, tzinfos=_fixed_zone).astimezone(UTC)
            for guess, day_first in zip(guesses, (False, not text[:4].isdecimal()), strict=True)
        }
    except (ValueError, ArithmeticError):
        return set()


def _fixed_zone(name: str | None, offset: int | None) -> timezone:
    return timezone(timedelta(seconds=offset or 0))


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
        inside = (array[1] or array[2] or "").strip().replace("\n", " ") if array else ""
        quote = "'" if re.search(r"(?:^|,)\s*'", inside) else '"'
        inside = re.sub(r"' +'", "','", inside) if quote == "'" else inside  # NumPy prints no commas.
        try:
            (record,) = csv.reader([inside], quotechar=quote, escapechar="\\", skipinitialspace=True, strict=True)
        except (csv.Error, ValueError):
            raise ValueError("is a list whose quotes don't match: write it as in vip;tokyo") from None
        items = [item for item in record if item not in DATABASE_NULLS]
    if not isinstance(items, list) or not all(item is None or isinstance(item, str) for item in items):
        raise ValueError("must be a list of texts, as in vip;tokyo")
    return [item.strip() for item in items if item and item.strip()]


def an_attribute(name: str, cell: str) -> str | list[str]:
    return a_list(cell) if isinstance(cell, ListCell) else with_date_restored(name, cell)


def with_date_restored(name: str, cell: str) -> str:
    """A spreadsheet's date that has lost its format is a count of days. Only its header tells it from a number."""
    if not (_SERIAL.fullmatch(cell) and _dates_in(name) == "surely"):
        return cell
    return _from_serial(cell).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def may_be_serial_date(name: str, cell: str) -> bool:
    return bool(_SERIAL.fullmatch(cell)) and cell[0] == "4" and _dates_in(name) == "perhaps"


@lru_cache(maxsize=MAX_NAMED_COLUMNS)
def _dates_in(name: str) -> Literal["surely", "perhaps"] | None:
    words = words_of(name)
    return "surely" if _DATE_NAME.search(words) else "perhaps" if _EVENT_NAME.match(words) else None


def _from_serial(cell: str) -> datetime:
    seconds = round(float(cell.replace(",", ".")) * 86_400)
    return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)


def is_attribute(name: str, value: object) -> bool:
    """Whether it has the shape of one. The model checks the rest."""
    is_flat = all(isinstance(it, str) for it in value) if isinstance(value, list) else not isinstance(value, dict)
    return is_flat and 0 < len(name.strip()) <= MAX_NAME_LENGTH


def an_object(cell: str) -> dict[str, object]:
    """The attributes in a cell of JSON, as a database prints a JSON column."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(cell, parse_constant=lambda _: None), dict):
            return {name: value for name, value in found.items() if value not in (None, "")}
    raise ValueError('must be a JSON object, such as {"plan": "gold"}')


def check_width(named_columns: int, header: Row) -> None:
    if named_columns > MAX_NAMED_COLUMNS:
        raise Invalid("body", f"the header has over {MAX_NAMED_COLUMNS:,} columns", row=header.number)


def unnamed(header: Row) -> list[int]:
    return [position for position, name in enumerate(header.cells) if UNNAMED.fullmatch(column_key(name))]


def check_unnamed(positions: list[int], row: Row) -> None:
    """Only the columns at the very start may lack a name, and only to number the rows."""
    for count, position in enumerate(positions[: len(row.cells)]):
        if (cell := row.cell(position)) and not (position == count and cell.isdecimal()):
            message = f"column {position + 1} has no name, but row {row.number} fills it: name it or remove it"
            raise Invalid("body", message, row=row.number, column=position + 1)


def placed(fault: FieldError, row: Row, columns: dict[int, str]) -> FieldError:
    column = next((at + 1 for at, field in columns.items() if field in (fault.field, fault.field.split(".")[0])), None)
    return fault._replace(field=f"row {row.number}.{fault.field}".removesuffix(".body"), row=row.number, column=column)
