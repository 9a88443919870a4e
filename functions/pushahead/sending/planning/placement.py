"""The seam of planning: gives each recipient a group and a start time.

Their zone comes first, with local time, quiet hours and peaks. Each `PlanningRule` may then change the answer.
"""

from pushahead.cloud.context import Cloud
from pushahead.project.current import current_settings
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import Recipient
from pushahead.reservations.outcomes import TIME_PASSED
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Placement, PlanningRule
from pushahead.reservations.timetable import HOME


def rules_for(booking: Booking, cloud: Cloud) -> list[PlanningRule]:
    return [rule for rule in cloud.extensions(PlanningRule) if rule.applies_to(booking)]


class Placer:
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self.timetable = reservation.timetable(current_settings(cloud))
        self.rules = rules_for(reservation.booking, cloud)
        self._reservation = reservation
        self._by_zone: dict[str | None, Placement] = {}

    def place(self, recipient: Recipient, own_zone: str | None) -> Placement:
        placement = self.in_zone(own_zone)
        for rule in self.rules:
            placement = rule.place(recipient, placement, self._reservation)
        return placement

    def in_zone(self, own_zone: str | None) -> Placement:
        """Before any rule has had its say."""
        if own_zone not in self._by_zone:
            zone = self.zone_for(own_zone)
            # The settings may have changed since they shifted `starts_at`.
            start = max(self.timetable.start_in(zone), self._reservation.starts_at)
            passed = self.timetable.had_passed_in(zone, booked_at=self._reservation.booked_at)
            self._by_zone[own_zone] = Placement(start, skip_reason=TIME_PASSED if passed else None)
        return self._by_zone[own_zone]

    def zone_for(self, own_zone: str | None) -> str:
        """A shard of a push that ignores zones mixes them, so none could speak for it if quiet hours were added."""
        return own_zone if own_zone and self.timetable.goes_by_zone else HOME
