"""The one way to make a reservation, whether a caller, a schedule or a Gaurun batch asks for it."""

from datetime import datetime
from typing import Any

from pushahead.cloud.context import Cloud
from pushahead.experiments.signing_keys import with_receipt_key
from pushahead.project.callers import Caller
from pushahead.reservations.bookings import Booking
from pushahead.reservations.reservation import Reservation
from pushahead.values.times import SendTime


def new_reservation(
    id: str, booking: Booking, time: SendTime, starts_at: datetime, cloud: Cloud, *, by: Caller, **fields: Any
) -> Reservation:
    """`booking` comes from `admission.admit`. The reservation has its first wake, and is not stored yet."""
    now = cloud.clock.now()
    fields = {"send_id": cloud.new_id(), "created_at": now, "created_by": by, "booked_at": now} | fields
    reservation = Reservation(id=id, booking=booking, time=time, starts_at=starts_at, **fields)
    return with_receipt_key(reservation, cloud).awaiting_start(now)
