"""Warnings about a booking's values, about texts that an edit left behind, and about what a request didn't get."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

from pushahead.audiences.segments import segment_of
from pushahead.booking.inputs import To
from pushahead.messages.parts import Place, own_text_places, part, text_at
from pushahead.people.lenient import placeholder_warning
from pushahead.reservations.booked import Booked
from pushahead.reservations.bookings import INLINE_KINDS, Booking
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import address_warning, canonical_address
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.explanations import explain
from pushahead.values.locales import language_warning
from pushahead.values.placeholders import is_placeholder
from pushahead.values.warnings import ValueWarnings
from pushahead.values.zones import zone_warning

_NOBODY = 'holds only what programs print for a missing value, like "undefined" or "null", so it reaches nobody.'
TEXT_KEPT = "text_kept"
B = TypeVar("B", bound=Booked)
STILL_PAUSED = ApiWarning(code="still_paused", message='"paused": false does not lift a pause. Resume it to do that.')
STAYS_CANCELLED = ApiWarning(
    code="stays_cancelled",
    message="It stays cancelled, so nothing will be sent. If it never started, a new PUT with ?rebook=true books it.",
)
EDIT_KEPT = ApiWarning(
    code="edit_kept", message="It was changed after this body was PUT, and it is now too late to undo that."
)
TRIGGERS_SEND = "A trigger's send can't be changed. Edit the trigger for later ones, or cancel this send."


def tidied(to: To) -> tuple[To, list[ApiWarning]]:
    """With each APNs token in one spelling, and with no placeholders unless there is nothing else."""
    source, listed = to.chosen()
    if not isinstance(listed, list):
        return to, []
    found, kept, kind = ValueWarnings(), [], INLINE_KINDS.get(source)
    for index, text in enumerate(listed):
        if kind:
            warning = address_warning(kind, text := canonical_address(kind, text))
        else:
            warning = placeholder_warning("user_id") if is_placeholder(text) else None
        if warning:
            found.add(warning, f"to.{source}.{index}")
        if not (warning and warning.code == "placeholder"):
            kept.append(text)
    if not kept:  # A list can't be empty, so it is booked as it came.
        return to, [
            ApiWarning(
                code="placeholder", message=explain("only_placeholders", "{field}: " + _NOBODY, field=f"to.{source}")
            )
        ]
    return to.model_copy(update={source: kept}), found.warnings()


def value_warnings(booking: Booking) -> list[ApiWarning]:
    found, to = ValueWarnings(), booking.to
    found.add(zone_warning(booking.time_zone))
    for tag in booking.locales or ():
        found.add(language_warning(tag), f"locales.{tag}")
    for tag in (segment_of(to) or {}).get("locales", ()):
        found.add(language_warning(tag), "to.segment.locales")
    return found.warnings()


def kept_texts(before: Booking, after: Booking) -> list[ApiWarning]:
    """For an edit that changes a title or body, but not the texts that some recipients get in its place."""
    kept = [".".join(place) for name in ("title", "body") for place in _kept(before, after, name)]
    if not kept:
        return []
    text = "Some recipients won't get the new text, since these were left as they were: {fields:; }."
    return [ApiWarning(code=TEXT_KEPT, message=explain("text_kept", text, fields=kept))]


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


def cancel_of_another(reservation: Reservation) -> ApiWarning:
    how = "To book it again all the same, PUT it with ?undo_cancel=true and If-Match"
    text = f"It stays cancelled and unchanged, since the cancel is not yours alone. {reservation.status_reason} {how}."
    return STAYS_CANCELLED.but(message=text)


def warned(record: B, body: Json, *more: ApiWarning) -> B:
    """The record as the reply to `body` shows it. These warnings are about one request, so they are never stored."""
    about_pause: list[ApiWarning] = [STILL_PAUSED] if record.is_paused and body.get("paused") is False else []
    return record.but(warnings=(*record.warnings, *about_pause, *more))
