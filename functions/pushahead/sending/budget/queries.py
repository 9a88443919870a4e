"""The seats of the budget, and the line of reservations that wait for one."""

from collections.abc import Sequence
from datetime import datetime

from pushahead.cloud.queries import Collection, Selection
from pushahead.sending.budget.records import Seat, Waiter

MOST_SEATS = 128  # `max_workers` at its highest, for each of the two providers.


class Seats(Collection[Seat]):
    kind = Seat

    def every(self, provider: str) -> list[Seat]:
        """Long-vacant ones too, since taking a seat is conditional on its version."""
        return [seat for seat in self._where().first(MOST_SEATS) if seat.provider == provider]

    def recent(self, provider: str, now: datetime) -> list[Seat]:
        return [seat for seat in self._recent(now).first(MOST_SEATS) if seat.provider == provider]

    def samples(self, now: datetime) -> Sequence[Selection[Seat]]:
        return [self._recent(now)]

    def _recent(self, now: datetime) -> Selection[Seat]:
        return self._where(("until", ">", now), order=("until",))


class Waiters(Collection[Waiter]):
    kind = Waiter

    def line(self, provider: str) -> Selection[Waiter]:
        return self._where(("provider", "==", provider), order=("place",))

    def samples(self, now: datetime) -> Sequence[Selection[Waiter]]:
        return [self.line("fcm")]
