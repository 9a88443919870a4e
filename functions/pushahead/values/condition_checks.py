"""Spots a value with which a condition would pick the wrong people or nobody, such as "now-30d" or "04/05/2026"."""

import re
from unicodedata import normalize

from pushahead.values.comparing import LONGEST_READ, ORDERS, has_order
from pushahead.values.errors import ApiWarning
from pushahead.values.explanations import about
from pushahead.values.json_values import excerpt

_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mo|months?|y|yrs?|years?)"
_LENGTH = rf"(?:\d+(?:\.\d+)?[ ._]?|(?:an?|one|two|three|four|five|six|seven|ten|twelve|thirty)[ _]){_UNIT}"
_NOW = r"[$@]?(?:now|today|yesterday|tomorrow|current[_ ]?(?:date|time|timestamp)|sysdate|getdate|date\.now)(?:\(\))?"
_SUM = re.compile(
    rf"""
    {_NOW} \s* (?: [+-] \s* (?:\d|interval|p\d).* | /[a-z] )
    | {_NOW} (?<=\))
    | [+-] \s* (?: {_LENGTH} | pt?\d\w+ )
    | {_LENGTH} [ ._]? (?: ago | from[ _]now | later | earlier | before | back )
    | in \s {_LENGTH}
    | \d+ \s* (?:秒|分|時間|日|週間?|[かヶカケ]月|年) [前後]
    | \{{\{{ \s* ['"]? {_NOW} \b.*
    """,
    re.VERBOSE,
)
_WORD = re.compile(
    rf"""
    {_NOW} | 今日 | 本日 | 昨日 | 明日 | [先今来][週月]
    | (?:last|next|this|past|(?:start|end)[ _]of(?:[ _]the)?) [ _] (?: {_LENGTH} | day | week | month | year )
    """,
    re.VERBOSE,
)
_DURATION = re.compile(rf"\d+[ ._]?(?:d|days?|w|weeks?|hours?|months?|years?)|pt?\d+[dwh]|{_NOW}\s.*")


def _tidy(value: object) -> str:
    if not isinstance(value, str) or len(value) > LONGEST_READ:
        return ""
    return normalize("NFKC", value).strip().lower().replace("\N{MINUS SIGN}", "-")


def relative_date_problem(op: str, value: object) -> str | None:
    """What is wrong with comparing by `op` with this value, if it is a relative date.

    An attribute may really hold "today" or "30 days", so those are refused only where they would be put in order.
    """
    text = _tidy(value)
    forms = (_SUM, _WORD, _DURATION) if op in ORDERS else (_SUM,)
    if op == "contains" or not any(form.fullmatch(text) for form in forms):
        return None
    return f'compares with "{excerpt(str(value))}", but a date can\'t be relative; write the day, like "2027-03-01"'


def order_problem(op: str, value: object) -> str | None:
    if op not in ORDERS or not isinstance(value, str) or has_order(value) or (value == "" and op[0] == ">"):
        return None
    return f'compares with "{excerpt(value)}", but nothing is below that or above it; write a date like "2027-03-01"'


def relative_word_warnings(field: str, op: str, value: object) -> list[ApiWarning]:
    if op not in ("=", "!=") or not _WORD.fullmatch(_tidy(value)):
        return []
    text = f'compares with "{excerpt(str(value))}" as plain text. For a date, write the day, like "2027-03-01".'
    return [ApiWarning(code="compared_as_text", message=about(field, text))]
