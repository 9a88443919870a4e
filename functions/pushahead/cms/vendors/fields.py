"""Reads the parts of a webhook's body. An error names the part as the CMS does."""

import re
from datetime import datetime
from typing import TypedDict

from pushahead.values.errors import Invalid, Json, Unreadable
from pushahead.values.inputs import parse_object
from pushahead.values.times import parse_instant

LONGEST_ID = 1_000
_ESCAPES = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w))", re.IGNORECASE)


class PlainTexts(TypedDict):
    title: str
    summary: str
    url: str
    image: str


def read_body(body: bytes) -> Json:
    """A CMS in JavaScript may cut an excerpt in the middle of an emoji. The half that is left is dropped."""
    try:
        return parse_object(body)
    except Unreadable:
        return parse_object(_ESCAPES.sub(lambda found: b"" if found["half"] else found[0], body))


def read_id(value: object, field: str) -> str:
    if type(value) not in (str, int) or not 0 < len(str(value).strip()) <= LONGEST_ID:
        raise Invalid(field, "must be the entry's id")
    return str(value).strip()


def optional_time(value: object, field: str) -> datetime | None:
    return None if value in (None, "") else parse_instant(value, field)


def first_text(fields: Json, *names: str) -> str:
    """The first of these fields that holds any text."""
    texts = (fields.get(name) for name in names)
    return next((text.strip() for text in texts if isinstance(text, str) and text.strip()), "")


def usual_texts(fields: Json) -> PlainTexts:
    """For a CMS whose users name the fields, by the names that they usually choose."""
    image = first_text(fields, "image")
    return PlainTexts(
        title=first_text(fields, "title", "headline"),
        summary=first_text(fields, "summary", "excerpt", "description"),
        url=first_text(fields, "url", "link"),
        image=image if image.startswith(("https://", "http://")) else "",  # A path alone is no use to a phone.
    )
