"""A page that is left open asks for news, and its buttons may be out of date.

Asking costs reads, so it is often only while something is moving.
"""

from collections.abc import Iterable
from datetime import datetime

from flask import request

from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import Stale, WrongState

BUSY_SECONDS, IDLE_SECONDS = 2, 15
WHOLE_PAGE_SECONDS = 30


def poll_seconds(reservation: Reservation, now: datetime) -> int | None:
    if reservation.finished_at:
        return None
    if reservation.status == "paused" or (reservation.status == "sending" and _phase(reservation) == "waiting"):
        return IDLE_SECONDS // 3
    if reservation.status in ("sending", "cancelled"):
        return BUSY_SECONDS
    return round(min(IDLE_SECONDS, max(BUSY_SECONDS, (reservation.starts_at - now).total_seconds())))


def soonest_poll(reservations: Iterable[Reservation], now: datetime) -> int:
    return min((poll_seconds(it, now) or IDLE_SECONDS for it in reservations), default=IDLE_SECONDS)


def version_of(reservation: Reservation) -> str:
    """When this changes, the script fetches the whole page."""
    progress = f"{bool(reservation.finished_at)}/{_phase(reservation)}"
    return f"{reservation.status}/{reservation.revision}/{progress}/{reservation.awaits_approval}"


def _phase(reservation: Reservation) -> str | None:
    return reservation.trial_state.phase if reservation.trial_state else None


def check_same_pause(revision: int, **facts: object) -> None:
    """An old page must not release a text, or lift a pause, that it never showed.

    `facts` tell this pause from any other, and the form has each as the page showed it.
    """
    if request.form.get("revision", str(revision)) != str(revision):
        raise Stale("stale_revision", "It has been edited meanwhile, so it was not resumed. Look at it again.")
    if any(request.form.get(name, str(fact)) != str(fact) for name, fact in facts.items()):
        raise WrongState("conflict", "It is now paused for another reason, so it was not resumed. Look at it again.")
