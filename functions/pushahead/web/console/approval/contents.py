"""All that a booking puts on a phone. Whatever isn't drawn as a notification is listed, so nothing can hide."""

from collections.abc import Iterator
from typing import NamedTuple

from pushahead.reservations.bookings import Booking, Wording
from pushahead.values.errors import Json
from pushahead.values.inputs import fingerprint
from pushahead.web.console.wording.amounts import quoted
from pushahead.web.console.wording.outgoing import outgoing
from pushahead.web.routing import cloud

Path = tuple[str, ...]

_DRAWN = (("notification", "title"), ("notification", "body"))
_NAMES = {("notification", "image"): "Image", ("data", "link"): "Link"}
_BLOCKS = {"android": "Android", "androidV2": "Android", "apns": "iOS", "webpush": "Web", "data": "Data"}


class Phone(NamedTuple):
    whom: str
    title: str
    body: str


class Content(NamedTuple):
    heading: str | None
    phones: list[Phone]
    filled_in: list[Phone]  # For a template, with stand-ins.
    rest: list[tuple[str, str]]  # Every other value, under its name.


def contents(booking: Booking) -> list[Content]:
    """One for each variant, or for each different message of a Gaurun batch."""
    if booking.entries:
        # An erased entry is empty, and is sent to nobody.
        messages = {fingerprint(it.message): it.message for it in booking.entries if it.message}.values()
        return [
            _content(f"Message {number} of {len(messages)}", Wording(message, None), booking)
            for number, message in enumerate(messages, 1)
        ]
    return [_content(name and f"Variant {name}", it, booking) for name, it in booking.wordings().items()]


def _content(heading: str | None, wording: Wording, booking: Booking) -> Content:
    alone = booking.but(**wording._asdict(), variants=None, entries=())
    rest = [(_name(path), text) for path, text in _values(wording.message) if path not in _DRAWN]
    for locale, texts in (wording.locales or {}).items():
        own = _values({"notification": texts})
        rest += [(f"{_name(path)} in {locale}", text) for path, text in own if path not in _DRAWN]
    samples = _with_stand_ins(alone) if booking.template else []
    filled_in = [phone for it in samples for phone in _phones(alone.but(message=it, locales=None))]
    return Content(heading, _phones(alone), filled_in, rest)


def _phones(booking: Booking) -> list[Phone]:
    return [Phone(it.whom.removeprefix("The message").strip(), it.title, it.body) for it in outgoing(booking)]


def _with_stand_ins(booking: Booking) -> list[Json]:
    from pushahead.booking.trying import stand_in_samples  # It brings in Liquid, which is slow to import.

    return stand_in_samples(booking, cloud())


def _values(value: object, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(inner, (*path, key))
    else:
        yield path, value if isinstance(value, str) else quoted(value)


def _name(path: Path) -> str:
    if path in _NAMES:
        return _NAMES[path]
    return f"{_BLOCKS[path[0]]}: {'.'.join(path[1:])}" if path[0] in _BLOCKS else ".".join(path)
