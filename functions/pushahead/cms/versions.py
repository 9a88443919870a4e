"""A post's version: a whole number or a time, which orders the calls about it."""

from datetime import datetime

from pushahead.values.errors import Invalid
from pushahead.values.inputs import as_int_if_whole
from pushahead.values.times import parse_instant

Version = int | datetime
MOST_DIGITS = 30  # Room for a Unix time in nanoseconds, or a Snowflake id.


def read_version(given: object, field: str = "version") -> Version:
    """Database drivers often give a number as text."""
    if isinstance(given, str) and not (given.isascii() and given.strip().isdecimal()):
        return parse_instant(given, field)
    digits = str(as_int_if_whole(given)).strip()
    if not (digits.isdecimal() and len(digits) <= MOST_DIGITS):
        raise Invalid(field, "must be a whole number from 0, or a time such as the post's updated_at")
    return int(digits)
