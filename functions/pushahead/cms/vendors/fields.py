"""Reads the parts of a webhook's body. An error names the part as the CMS does."""

from datetime import datetime
from typing import TypedDict

from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant

LONGEST_ID = 1_000


class PlainTexts(TypedDict):
    title: str
    summary: str
    url: str
    image: str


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
    return PlainTexts(
        title=first_text(fields, "title", "headline"),
        summary=first_text(fields, "summary", "excerpt", "description"),
        url=first_text(fields, "url", "link"),
        image=first_text(fields, "image"),
    )
