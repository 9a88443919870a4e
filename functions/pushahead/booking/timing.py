"""Checks at booking that a push can go at its time, and says when it will."""

from datetime import datetime

from pushahead.project.settings import Settings
from pushahead.reservations.bookings import Booking
from pushahead.reservations.timetable import HOME, Timetable
from pushahead.values.errors import ApiWarning, Invalid
from pushahead.values.explanations import explain
from pushahead.values.quiet_hours import clear_start
from pushahead.values.zones import wall_at, zone

IN_QUIET_HOURS = "in_quiet_hours"


def check_start(
    timetable: Timetable, now: datetime, *, not_before: datetime | None = None
) -> tuple[datetime, list[ApiWarning]]:
    """When sending starts, and what the caller should know about that."""
    booking, starts_at = timetable.booking, timetable.first_start()
    if not_before and not_before > timetable.time.instant:
        starts_at = max(starts_at, not_before)
    _check_fit(booking, timetable.settings.values)
    _check_quiet_hours(timetable)
    if not (booking.to.has_devices or not_before) and timetable.had_passed_in(HOME, booked_at=now):
        raise Invalid("send_at", f"is a local time that has passed in {timetable.zone_name()}, so nobody would get it")
    if timetable.last_expiry(starts_at) <= now:
        text = "It has expired already, so nothing will be sent. Move send_at, or raise expires_after_seconds."
        return starts_at, [ApiWarning(code="already_expired", message=text)]
    warnings = _if_held(timetable)
    if booking.delivery.local_time and booking.to.has_devices and starts_at < now:
        text = "That time has already passed in some zones. Devices there will be skipped."
        warnings.append(ApiWarning(code="zones_passed", message=text))
    if timetable.goes_by_zone and not timetable.names_zone:
        text = "There is no time_zone, so send_at's own offset stands in for devices that have none."
        warnings.append(ApiWarning(code="no_time_zone", message=explain("offset_as_zone", text)))
    return starts_at, warnings


def top_rate(booking: Booking, settings: Settings) -> float:
    budget = float("inf") if booking.express else settings.max_per_second
    return min(budget, booking.delivery.max_per_second or budget)


def _check_fit(booking: Booking, settings: Settings) -> None:
    delivery, rate = booking.delivery, top_rate(booking, settings)
    allowed = delivery.spread_seconds + delivery.expires_after_seconds
    if booking.to.size and (needed := booking.to.size / rate) > allowed:
        raise Invalid(
            "delivery.expires_after_seconds",
            f"{booking.to.size:,} recipients at {rate:,.0f} a second need {needed:,.0f} s, but the reservation "
            f"expires after {allowed:,} s: raise it, or the rate",
        )


def _check_quiet_hours(timetable: Timetable) -> None:
    booking = timetable.booking
    if timetable.lacks_zone:
        whose = "the push" if booking.delivery.quiet_hours else f'the category "{booking.category}"'
        advice = "give a name such as Asia/Tokyo, here or in the settings"
        raise Invalid("time_zone", f"is needed, because {whose} has quiet hours; {advice}")
    if timetable.quiet.always:
        raise Invalid("delivery.quiet_hours", f'leave no time of day, together with those of "{booking.category}"')
    try:
        clear_start(timetable.due_in(HOME), zone(timetable.zone_name()), timetable.quiet, timetable.avoids_peaks)
    except ValueError as error:
        raise Invalid("delivery.quiet_hours", str(error)) from None


def _if_held(timetable: Timetable) -> list[ApiWarning]:
    due, name = timetable.due_in(HOME), timetable.zone_name()
    if (released := timetable.after_quiet(due)) == due:
        return []
    where = "on each device's clock" if timetable.booking.delivery.local_time else f"in {name}"
    text = f"That time is within quiet hours {where}, so it waits until {wall_at(released, zone(name)):%H:%M}."
    return [ApiWarning(code=IN_QUIET_HOURS, message=text)]
