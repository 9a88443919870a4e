"""How often an open page asks again. Each time costs reads, so it is often only while something is moving."""

from datetime import datetime

from pushahead.reservations.reservation import Reservation

BUSY_SECONDS, IDLE_SECONDS = 2, 15
WHOLE_PAGE_SECONDS = 30


def next_look(reservation: Reservation, now: datetime) -> int | None:
    if reservation.finished_at:
        return None
    if reservation.status == "paused" or (reservation.status == "sending" and _phase(reservation) == "waiting"):
        return IDLE_SECONDS // 3
    if reservation.status in ("sending", "cancelled"):
        return BUSY_SECONDS
    return round(min(IDLE_SECONDS, max(BUSY_SECONDS, (reservation.starts_at - now).total_seconds())))


def short_hash(reservation: Reservation) -> str:
    """When this changes, the script fetches the whole page."""
    return f"{reservation.status}/{reservation.revision}/{bool(reservation.finished_at)}/{_phase(reservation)}"


def _phase(reservation: Reservation) -> str | None:
    return reservation.trial_state.phase if reservation.trial_state else None
