"""Moments, zones and recurring times."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo

from cronsim import CronSim

from pushahead.reservations.reservation import Reservation
from pushahead.values.times import SendTime
from pushahead.values.zones import zone
from pushahead.web.console.wording.amounts import duration


@dataclass(frozen=True)
class Times:
    """In the viewer's zone."""

    zone: tzinfo
    now: datetime

    def named(self, day: date) -> str:
        return f"{day:%a} {day.day} {day:%b}" + ("" if day.year == self.date(self.now).year else f" {day.year}")

    def date(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def day(self, moment: datetime) -> str:
        return self.named(self.date(moment))

    def near_day(self, moment: datetime) -> str | None:
        return {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((self.date(moment) - self.date(self.now)).days)

    def clock(self, moment: datetime, seconds: bool = False) -> str:
        return moment.astimezone(self.zone).strftime("%H:%M:%S" if seconds else "%H:%M")

    def full(self, moment: datetime, seconds: bool = False) -> str:
        return f"{self.day(moment)}, {self.clock(moment, seconds)}"

    def relative(self, moment: datetime) -> str:
        ahead = (moment - self.now).total_seconds()
        if abs(ahead) < 1:
            return "now"
        if abs(ahead) >= 600:  # Seconds would be out of date before they were read.
            ahead = 60 * round(ahead / 60)
        return f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"

    def on_each_clock(self, time: SendTime) -> str:
        return f"{self.named(time.wall.date())}, {time.wall:%H:%M} on each device's clock"

    def start(self, push: Reservation) -> str:
        """A push at local time starts with UTC+14, where there may well be nobody, so that time is no use to show."""
        return self.on_each_clock(push.time) if push.booking.delivery.local_time else self.full(push.starts_at)

    def as_booked(self, moment: datetime, zone_name: str | None, local_time: bool = False) -> str:
        """The time on the clocks that it was booked by. Empty if that would only repeat the viewer's."""
        if zone_name is None:
            return "At each device's local time" if local_time else ""
        there, here = moment.astimezone(zone(zone_name)), moment.astimezone(self.zone)
        when = f"{there:%H:%M}" if there.date() == here.date() else f"{there:%a %H:%M}"
        if local_time:
            return f"{when} on each device's clock"
        return "" if there.utcoffset() == here.utcoffset() else f"{when} in {place(zone_name)}"


def place(zone_name: str) -> str:
    return f"UTC{zone_name.removesuffix('+00:00')}" if zone_name[0] in "+-" else zone_name


def in_words(cron: str) -> str:
    return CronSim(cron, datetime.fromtimestamp(0, UTC)).explain()
