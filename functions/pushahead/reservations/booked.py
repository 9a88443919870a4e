"""What a reservation has in common with whatever else holds a booking, such as a schedule or a trigger."""

from typing import ClassVar

from pushahead.project.callers import Requested
from pushahead.reservations.bookings import Booking
from pushahead.values.addresses import ANYONE, TOPIC_KINDS, short_hash
from pushahead.values.errors import ApiWarning, Json


class Booked(Requested, frozen=True):
    history_key: ClassVar[str]  # The field of a history entry that holds its id.

    booking: Booking
    warnings: tuple[ApiWarning, ...] = ()
    revision: int = 1  # Counts its edits.

    @property
    def is_paused(self) -> bool:
        raise NotImplementedError

    def in_history(self) -> Json:
        """Its status, and its other fields beside the booking whose changes are recorded."""
        raise NotImplementedError

    def history_keys(self) -> Json:
        """The fields by which an entry of the history names it."""
        return {self.history_key: self.id}


def reach_of(booking: Booking) -> tuple[str, ...]:
    """The hashes by which a person's history finds it."""
    to = booking.to
    if isinstance(to.value, list):
        return tuple(map(short_hash, to.value))
    if to.kind in TOPIC_KINDS or to.hashes is not None:
        return to.hashes or ()
    return (ANYONE,) if to.stored is None or to.stored.hashes is None else to.stored.hashes


def used_by(booking: Booking) -> str | None:
    """The audience or reservation that must not be deleted while this booking is unfinished."""
    to = booking.to
    return f"{to.source}/{to.value}" if to.source in ("audience", "unsent_of") else None
