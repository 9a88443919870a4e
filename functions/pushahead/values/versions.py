"""Versions of an app or a system, such as 6.10.1 or 2.0-beta.3 (41), in a form that sorts."""

import re
from typing import Any, NamedTuple

_LONGEST_VERSION = 200
_VERSION = re.compile(
    r"""
    (?! \d\d\.\d\d\.(?:19|20)\d\d (?![\d.]) )  # That is a date.
    (?: v | (?=\d++\.\d) ) (?P<numbers> \d++ (?:\.\d++)?+ (?P<third>\.\d++){0,6}+ )
    (?: (?: - | [ ._]? (?=alpha|beta|rc|dev|pre|[ab]\d) ) (?P<stage> [0-9a-z.-]{1,40}+ (?:[ ]\d++)? )
      | (?(third) [ ._]? (?!build) (?P<patch> [a-z][0-9a-z.-]{0,39}+ ) | (?!) )  # 1.5 kg is no version.
    )?
    (?: (?: \+ | _(?=\d) | [ ]build[ ]? | [ ]?(?P<bracket>\() (?:build[ ]?)? ) (?P<build> [0-9a-z.-]{1,40}+ ) )?
    (?(bracket) \) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MOST_LABELS = 5  # Of the numbers in a version's suffix. The rest of it is text.
_NAMES_A_VERSION = re.compile(r"(?<![A-Za-z])(?:version|VERSION|(?:app|os|sdk)version)|Version")
_DIGITS = re.compile(r"(\d+)")


class Version(NamedTuple):
    rank: tuple[Any, ...]
    build: tuple[Any, ...]


def names_a_version(attribute: str) -> bool:
    return bool(_NAMES_A_VERSION.search(attribute))


def as_version(value: object) -> Version | None:
    if isinstance(value, str):
        text = value.strip()
    elif type(value) in (int, float):
        text = repr(value)
    else:
        return None
    if len(text) > _LONGEST_VERSION:
        return None
    if text.isdecimal():
        text += ".0"
    if not (found := _VERSION.fullmatch(text)):
        return None
    numbers = list(map(int, found["numbers"].split(".")))
    stage, patch, build = found.group("stage", "patch", "build")
    while numbers and not numbers[-1]:
        numbers.pop()
    place = -1 if stage else int(bool(patch))  # A beta comes before its release, and 1.1.1k after.
    return Version((tuple(numbers), place, _labels(stage or patch)), _labels(build))


def _labels(text: str | None) -> tuple[tuple[int, Any], ...]:
    if not text:
        return ()
    parts = [it.strip(" .-") for it in _DIGITS.split(text, _MOST_LABELS)]
    return tuple([(0, int(it)) if it.isdecimal() else (1, it) for it in parts if it])
