"""Warns when an edit changes a title or body, but not the texts that some recipients get in its place."""

from collections.abc import Iterator
from itertools import chain

from pushahead.messages.parts import Place, own_text_places, part, text_at
from pushahead.reservations.bookings import Booking
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.explanations import explain

TEXT_KEPT = "text_kept"


def kept_texts(before: Booking, after: Booking) -> list[ApiWarning]:
    kept = [".".join(place) for name in ("title", "body") for place in _kept(before, after, name)]
    if not kept:
        return []
    text = "Some recipients won't get the new text, since these were left as they were: {fields:; }."
    return [ApiWarning(code=TEXT_KEPT, message=explain(TEXT_KEPT, text, fields=kept))]


def _kept(before: Booking, after: Booking, name: str) -> list[Place]:
    old, new = dict(_texts(before, name)), dict(_texts(after, name))
    changed = {place for place in old | new if old.get(place) != new.get(place)}
    main, kept = ("message", "notification", name), list[Place]()
    for variant in after.variants or [None]:
        own: Place = ("variants", variant) if variant else ()
        for place, _ in _texts_in(after.wording(variant)._asdict(), name):
            source = own + place if own + place in new else place
            if source not in changed and changed & {main, own + main, place} and source != main:
                kept.append(source)
    return list(dict.fromkeys(kept))


def _texts(booking: Booking, name: str) -> Iterator[tuple[Place, str]]:
    yield from _texts_in(booking.wording()._asdict(), name)
    for variant, patch in (booking.variants or {}).items():
        yield from ((("variants", variant, *place), text) for place, text in _texts_in(patch, name))


def _texts_in(wording: Json, name: str) -> Iterator[tuple[Place, str]]:
    in_message = chain([("notification", name)], *own_text_places(name).values())
    places = [("message", *place) for place in in_message] + [("locales", it, name) for it in part(wording, "locales")]
    return ((place, text) for place in places if (text := text_at(wording, place)))
