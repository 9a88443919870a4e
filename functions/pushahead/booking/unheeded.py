"""Warns of what a request asked for and did not get. These are about one request, so they are never stored."""

from typing import TypeVar

from pushahead.reservations.booked import Booked
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import ApiWarning, Json

B = TypeVar("B", bound=Booked)

STILL_PAUSED = ApiWarning(code="still_paused", message='"paused": false does not lift a pause. Resume it to do that.')
STAYS_CANCELLED = ApiWarning(
    code="stays_cancelled",
    message="It stays cancelled, so nothing will be sent. If it never started, a new PUT with ?rebook=true books it.",
)
EDIT_KEPT = ApiWarning(
    code="edit_kept", message="It was changed after this body was PUT, and it is now too late to undo that."
)


def cancel_of_another(reservation: Reservation) -> ApiWarning:
    how = "To book it again all the same, PUT it with ?undo_cancel=true and If-Match"
    text = f"It stays cancelled and unchanged, since the cancel is not yours alone. {reservation.status_reason} {how}."
    return STAYS_CANCELLED.but(message=text)


def warned(record: B, body: Json, *more: ApiWarning) -> B:
    """The record as the reply to `body` shows it."""
    about_pause: list[ApiWarning] = [STILL_PAUSED] if record.is_paused and body.get("paused") is False else []
    return record.but(warnings=(*record.warnings, *about_pause, *more))
