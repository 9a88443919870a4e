"""What keeps a reservation that is due from sending, and until when."""

from datetime import datetime, timedelta
from typing import NamedTuple

from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.values.quiet_hours import after_peak

# Lifting the project-wide pause wakes held work at once. This is the fallback, should that be lost.
HELD_RECHECK = timedelta(minutes=5)
# A worker looks once a second, so it stops this far short of a peak.
STOP_BEFORE_PEAK = timedelta(seconds=2)
# Editing, resuming or cancelling a draft wakes it. It has a wake only because all unfinished work must.
UNFINISHED_DRAFT_RECHECK = timedelta(days=365)


class Wait(NamedTuple):
    """How long a lane should sleep, whatever its shards say."""

    until: datetime
    held: bool = False


def before_start(reservation: Reservation, settings: StoredSettings, now: datetime) -> Wait | None:
    """None means that planning may begin, if only to record that everyone was skipped."""
    # A schedule's run is made as started. If it was booked wrongly, planning could find nobody and end it as sent.
    unfit = reservation.paused_by == "setup" and not reservation.plan.fraction
    if (reservation.started_at and not (unfit or reservation.lacks_approval)) or reservation.cancellation:
        return None
    if reservation.lacks:
        return Wait(now + UNFINISHED_DRAFT_RECHECK)
    if now < reservation.starts_at:
        return Wait(reservation.starts_at)
    if not (reservation.is_halted or settings.values.paused):
        return None
    expiry = reservation.timetable(settings).last_expiry(reservation.starts_at)
    if now >= expiry:
        return None
    return Wait(expiry) if reservation.is_halted else Wait(min(expiry, now + HELD_RECHECK), held=True)


def while_sending(reservation: Reservation, provider: str, settings: StoredSettings, now: datetime) -> Wait | None:
    if reservation.cancellation or reservation.finished_at:
        return Wait(now)
    if reservation.is_halted or provider in reservation.setup_errors:
        return Wait(reservation.plan.expires_at or now)
    if settings.values.paused:
        return Wait(now + HELD_RECHECK, held=True)
    if reservation.timetable(settings).avoids_peaks:
        for moment in (now + STOP_BEFORE_PEAK, now):
            if after_peak(moment) > moment:
                return Wait(after_peak(moment))
    return None
