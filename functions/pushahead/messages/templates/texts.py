"""The filters for text and lists, as Shopify's Liquid has them, except that a cut keeps whole characters."""

import json
import re
from decimal import Decimal
from typing import Any
from urllib.parse import quote_plus

import regex

from pushahead.messages.templates.work import MOST_CHARACTERS, Oversized
from pushahead.values.comparing import as_number

SPACES = " \t\n\v\f\r"  # Ruby's. Python would also take the ideographic space, and those that don't break.
_WORD = re.compile(f"[^{SPACES}]+")
# Flags come first because \X counts back to the start of a row of them, again for each one.
_CHARACTER = regex.compile(r"\p{RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}]*+|\X")
_FLAGS_BEFORE = regex.compile(r"(?r)\p{RI}*+")
_LONGEST_CHARACTER = 16  # In code points. A kiss with two skin tones has 10.


def printed(value: Any) -> str:
    return "".join(value) if isinstance(value, list) else as_text(value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        # Ruby turns to an exponent one digit sooner than Python does.
        text = f"{Decimal(repr(value)).normalize():e}" if abs(value) >= 1e15 and value.is_integer() else repr(value)
        return text if "." in text else text.replace("e", ".0e")
    if isinstance(value, bool | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _whole(value: Any) -> int:
    if not isinstance(number := as_number(value), int):
        raise ValueError("not a whole number")
    return number


def _characters(text: str) -> list[str]:
    return list(text) if text.isascii() else _CHARACTER.findall(text)


def _edges(text: str, cut: int) -> tuple[int, int]:
    """The start and end of the character that a cut there would break. Both are `cut` if it breaks none."""
    if text.isascii() or not 0 < cut < len(text):
        return cut, cut
    start = max(0, cut - _LONGEST_CHARACTER)
    flags = _FLAGS_BEFORE.match(text, 0, start)
    start -= len(flags[0]) % 2 if flags else 0
    for character in _characters(text[start : cut + _LONGEST_CHARACTER]):
        if start + len(character) > cut:
            return start, cut if start == cut else start + len(character)
        start += len(character)
    return cut, cut


def truncate(value: Any, length: Any, ending: Any = "...") -> str:
    text = as_text(value)
    most = _whole(length)
    ending = as_text(ending)
    return text[: _edges(text, max(0, most - len(ending)))[0]] + ending if len(text) > most else text


def truncatewords(value: Any, count: Any, ending: Any = "...") -> str:
    text, most = as_text(value), max(1, _whole(count))
    words = _WORD.findall(text)
    # To Ruby, space at the end begins one more word.
    is_longer = len(words) > most or (len(words) == most and text[-1] in SPACES)
    return " ".join(words[:most]) + as_text(ending) if is_longer else text


def slice_of(value: Any, offset: Any, length: Any = 1) -> str | list[str]:
    whole = value if isinstance(value, list) else as_text(value)
    start, count = _whole(offset), _whole(length)
    start += len(whole) if start < 0 else 0
    if start < 0 or count <= 0:
        return whole[:0]
    if isinstance(whole, list):
        return whole[start : start + count]
    return whole[_edges(whole, start)[0] : _edges(whole, start + count)[1]]


def split(value: Any, separator: Any) -> list[str]:
    text, separator = as_text(value), as_text(separator)
    if separator == " ":
        return _WORD.findall(text)
    parts = text.split(separator) if separator else _characters(text)
    while parts and not parts[-1]:
        parts.pop()
    return parts


def join(value: Any, separator: Any = " ") -> str:
    parts = value if isinstance(value, list) else [as_text(value)]
    separator = as_text(separator)
    if (len(parts) - 1) * len(separator) > MOST_CHARACTERS:
        raise Oversized
    return str(separator.join(parts))


def replace(value: Any, old: Any, new: Any = "") -> str:
    text, old = as_text(value), as_text(old)
    return join(text.split(old) if old else ["", *_characters(text), ""], new)


def strip(value: Any) -> str:
    return as_text(value).strip(SPACES + "\0")


def downcase(value: Any) -> str:
    return as_text(value).replace("\N{GREEK CAPITAL LETTER SIGMA}", "\N{GREEK SMALL LETTER SIGMA}").lower()


def capitalize(value: Any) -> str:
    text = as_text(value)
    return text[:1].title() + downcase(text[1:])


def url_encode(value: Any) -> str:
    return quote_plus(as_text(value))


def item(value: Any, index: int) -> str | None:
    return value[index] if isinstance(value, list) and -len(value) <= index < len(value) else None


def size(value: Any) -> int:
    return len(value if isinstance(value, list) else as_text(value))
