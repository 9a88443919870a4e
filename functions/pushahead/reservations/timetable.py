"""When each part of an audience starts and expires."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from pushahead.project.settings import StoredSettings
from pushahead.reservations.bookings import Booking
from pushahead.values.quiet_hours import EARLIEST_ZONE, Quiet, after_peak, clear_start
from pushahead.values.times import SendTime
from pushahead.values.zones import at_wall, zone

# A zone's time counts as passed only if it was more than this long ago at booking, as with send_at itself.
PAST_GRACE = timedelta(minutes=5)
ALL_ZONES = timedelta(hours=26)  # From UTC+14 to UTC-12.
DAY = timedelta(days=1)
HOME = ""  # In place of a zone's name, for recipients who have none of their own.


def lifetime(booking: Booking) -> timedelta:
    return timedelta(seconds=booking.delivery.spread_seconds + booking.delivery.expires_after_seconds)


def quiet_of(booking: Booking, settings: StoredSettings) -> Quiet:
    category = settings.rule_of(booking.category) if booking.category else None
    return Quiet(tuple(filter(None, (booking.delivery.quiet_hours, category.quiet_hours if category else None))))


@dataclass(frozen=True)
class Timetable:
    """A booking's time, together with the settings that bear on it."""

    booking: Booking
    time: SendTime
    settings: StoredSettings

    @cached_property
    def quiet(self) -> Quiet:
        return quiet_of(self.booking, self.settings)

    @property
    def avoids_peaks(self) -> bool:
        own = self.booking.delivery.avoid_peaks
        return self.settings.values.avoid_peaks if own is None else own

    @property
    def goes_by_zone(self) -> bool:
        return self.booking.delivery.local_time or bool(self.quiet)

    @property
    def names_zone(self) -> bool:
        return bool(self.booking.time_zone or self.settings.values.time_zone)

    @property
    def lacks_zone(self) -> bool:
        """Whether it has quiet hours and no clock for them. A time in UTC says nothing of where anyone lives."""
        return bool(self.quiet) and not self.names_zone and self.time.zone in ("UTC", "+00:00")

    def zone_name(self, own: str = HOME) -> str:
        return own or self.booking.time_zone or self.settings.values.time_zone or self.time.zone

    def first_start(self) -> datetime:
        """`starts_at`: nobody starts earlier."""
        if self.booking.delivery.local_time:
            return at_wall(self.time.wall, EARLIEST_ZONE)
        if self.booking.to.has_devices:
            return after_peak(self.time.instant) if self.avoids_peaks else self.time.instant
        return self.clear_from(self.time.instant)

    def last_expiry(self, starts_at: datetime) -> datetime:
        """Nobody expires later. Only planning can tell which zones there really are."""
        if self.booking.to.has_devices and self.goes_by_zone:
            latest = starts_at + ALL_ZONES * self.booking.delivery.local_time + DAY * bool(self.quiet)
        else:
            latest = self.clear_from(self.due_in(HOME))
        return max(latest, starts_at) + lifetime(self.booking)

    def due_in(self, name: str) -> datetime:
        """When it would go in that zone, but for quiet hours and peaks."""
        name = self.zone_name(name)
        at_local_time = self.booking.delivery.local_time and name != self.time.zone
        return at_wall(self.time.wall, zone(name)) if at_local_time else self.time.instant

    def start_in(self, name: str) -> datetime:
        return self.clear_from(self.due_in(name), name)

    def had_passed_in(self, name: str, *, booked_at: datetime) -> bool:
        """Whether it is a local time that was already gone in that zone."""
        due = self.due_in(name)
        return due != self.time.instant and due < booked_at - PAST_GRACE

    def clocks_in(self, name: str, start: datetime | None) -> str:
        """Zones with the same value have their quiet hours together from `start`, if that is known, until expiry."""
        if not self.quiet:
            return ""
        name = self.zone_name(name)
        days = range(lifetime(self.booking).days + 2)
        offsets = {(start + DAY * day).astimezone(zone(name)).utcoffset() for day in days} if start else set()
        return str(offsets.pop()) if len(offsets) == 1 else name

    def next_open_hours(self, moment: datetime, name: str) -> tuple[datetime, datetime | None]:
        """When sending may go on in that zone, from this moment, and when it must next stop."""
        if not self.quiet:
            return moment, None
        opens = self.after_quiet(moment, name)
        return opens, self.quiet.next_start(opens, zone(self.zone_name(name)))

    def after_quiet(self, moment: datetime, name: str = HOME) -> datetime:
        return self.quiet.ends_after(moment, zone(self.zone_name(name)))

    def clear_from(self, moment: datetime, name: str = HOME) -> datetime:
        try:
            return clear_start(moment, zone(self.zone_name(name)), self.quiet, self.avoids_peaks)
        except ValueError:  # The settings have changed since the booking, and leave no time at all. It will expire.
            return self.after_quiet(moment, name)

    def held_until(self, name: str, *, by: datetime) -> datetime | None:
        """The end of the first quiet hours that it meets in that zone, if it has met any by then."""
        if not self.quiet or (quiet_at := self.quiet.next_start(self.due_in(name), zone(self.zone_name(name)))) > by:
            return None
        return self.after_quiet(quiet_at, name)
