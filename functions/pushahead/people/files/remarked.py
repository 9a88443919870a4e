"""Passes on to a file's report what the model has said about each device or user."""

from collections.abc import Iterator
from typing import TypeVar

from pushahead.people.device_input import DeviceUpdate
from pushahead.people.files.reading import Entry, LeftOut, Reading
from pushahead.people.users import UserUpdate
from pushahead.values.errors import IN_PARTS, Invalid, TooLarge
from pushahead.values.explanations import joined

U = TypeVar("U", bound=DeviceUpdate | UserUpdate)

MAX_VALUES = 300_000  # In the rows of one request's file.
_UNSAVED = "No opt-out in this file has been saved, so mend it and send it again before the next push"


def noted(
    items: Iterator[Entry[U] | LeftOut], reading: Reading[U], name: str, *, limited: bool
) -> Iterator[Entry[U] | LeftOut]:
    values = 0
    for item in _minding_refusals(items):
        if not isinstance(item, LeftOut):
            values += _count_values(item.value)
            if limited and values > MAX_VALUES and not reading.is_batch:
                too_many = f"The file has over {MAX_VALUES:,} values of attributes and categories"
                raise TooLarge("too_large", joined(too_many, ". ", IN_PARTS, ", or use `pushahead upload`."))
            # A request gathers the remarks of what it stores afterwards, since storing can add some.
            for remark in item.value.warnings if item.value.left_out or not limited else ():
                place = f"{name}.{item.row}" if reading.is_batch else f"row {item.row}"
                reading.remarks.add(remark, f"{place}.{remark.field}".rstrip("."))
            if item.value.attributes and not reading.is_batch:
                reading.doubt_spellings(item.value.attributes, item.row)
            if reason := item.value.left_out:
                item = LeftOut(item.row, reason)
        yield item


def _count_values(update: DeviceUpdate | UserUpdate) -> int:
    attributes = (update.attributes or {}).values()
    return sum(len(it) if isinstance(it, list) else 1 for it in attributes) + len(update.categories or ())


def _minding_refusals(items: Iterator[Entry[U] | LeftOut]) -> Iterator[Entry[U] | LeftOut]:
    """A faulty row may mean that every row is misread, so a file is refused whole. Its sender must know the cost."""
    has_refusal = False
    try:
        for item in items:
            has_refusal = has_refusal or (not isinstance(item, LeftOut) and item.value.has_opt_out)
            yield item
    except Invalid as error:
        if not has_refusal:
            raise
        first, *others = error.errors
        message = joined(first.message, " " if first.message.endswith(".") else ". ", _UNSAVED)
        raise Invalid.of([first._replace(message=message), *others]) from None
