"""A recipient's values: which of them planning stores, and how a worker reads them back."""

from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import ERASED, KEPT, Chunk
from pushahead.sending.personalizing.checks import ALWAYS_KEPT, names_read
from pushahead.values.errors import Json


class Picker:
    """Picks out the values that a booking's templates read."""

    def __init__(self, booking: Booking) -> None:
        self._names = sorted(names_read(booking) | ALWAYS_KEPT) if booking.template else []

    def of_row(self, row: Json | None) -> Json | None:
        """A row may name more to keep, as a follow-up does with an upload's columns for the next follow-up."""
        if not row:
            return None
        names = [*self._names, *row[KEPT], KEPT] if KEPT in row else self._names
        return {name: row[name] for name in names if row.get(name, "") != ""} or None

    def of_device(self, device: Scanned | Device, row: Json | None = None) -> Json | None:
        """Its user id has a column of its own in the chunk. An app can't fake one with an attribute."""
        return self.of_row(device.all_attributes | {"locale": device.locale or "", "user_id": ""} | (row or {}))


def values_at(chunk: Chunk, index: int) -> Json:
    values = (chunk.variables and chunk.variables[index]) or {}
    user_id = chunk.user_ids and chunk.user_ids[index]
    return values | {"user_id": user_id} if user_id and user_id != ERASED else values
