"""Why a send is going slowly, or will."""

from pushahead.cloud.context import Cloud
from pushahead.project.current import current_settings
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget.provider_state import read_provider_state, traffic_stage
from pushahead.values.quiet_hours import after_peak
from pushahead.web.console.wording import duration


def why_slow(reservation: Reservation, cloud: Cloud) -> list[str]:
    if reservation.status != "sending":
        return []
    stored, booking, now = current_settings(cloud), reservation.booking, cloud.clock.now()
    if stored.values.paused:
        return ["It is held, because all sending is stopped."]
    ledger, delivery = read_provider_state("fcm", cloud), booking.delivery
    timetable = reservation.timetable(stored)
    by_fcm = "fcm" in reservation.wakes
    stage = traffic_stage(ledger, stored, now.timestamp()) if by_fcm and not booking.express else None
    causes = (
        *reservation.setup_errors.values(),
        by_fcm
        and ledger.hold_until > now.timestamp()
        and f"FCM has asked for a rest, which ends in {duration(ledger.hold_until - now.timestamp())}.",
        by_fcm and ledger.probe_at and "FCM is failing, so only a few are tried until it recovers.",
        timetable.avoids_peaks and after_peak(now) > now and "It is waiting out the quarter-hour peak.",
        stage
        and stage.max_per_second < stored.values.max_per_second
        and f"The traffic plan allows {stage.max_per_second:,} a second for now, shared by all bulk sends.",
        delivery.max_per_second and f"It was booked to send at most {delivery.max_per_second:,} a second.",
        delivery.spread_seconds and f"It was booked to be spread over {duration(delivery.spread_seconds)}.",
        delivery.local_time and "Each device waits for the time on its own clock.",
        timetable.quiet and "A device in its quiet hours waits until they end.",
    )
    return [cause for cause in causes if isinstance(cause, str)]
