"""What the workers of one provider tell each other, so that together they keep to the budget."""

import math
from datetime import UTC, datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.sending.budget.traffic_plans import Course
from pushahead.values.addresses import Provider
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

GRANT_SECONDS = 3.0  # A worker may use its share for this long after it last began to write its seat.
CLOCK_SKEW = 0.5  # The others leave that share alone for this much longer.
SEAT_SECONDS = 20.0  # A silent worker keeps its seat this long, which outlasts a request's timeout.
CALL_SECONDS = 5.0  # How long a seat is kept for a task that is on its way.
HISTORY_SECONDS = 4  # How far back a seat lists what it sent.
_AHEAD_OF_ANY_NORMAL = 10**9  # Seconds taken off a high-priority waiter's place in the line.


class Ledger(Record, frozen=True):
    """One for each provider. It is written only when the provider is in trouble, or a traffic plan is running."""

    collection = "ledgers"

    hold_until: float = 0  # Nothing is sent before this, after a project-wide 429.
    probe_at: float | None = None  # Set while the provider is down: when to try it next.
    course: Course | None = None


class Ramp(Stored, frozen=True):
    """The budget is `level` for the second after `since`, and one step higher in each second after that."""

    level: float = 0
    since: float = 0

    def rate(self, now: float, *, step: float, cap: float) -> float:
        return cap if step == math.inf else min(cap, max(1.0, self.level + step * max(0, int(now - self.since))))


class Seat(Record, frozen=True):
    """One worker's place in the budget. Only its worker writes it, and every worker reads them all."""

    collection = "seats"

    provider: Provider
    number: int
    reservation: str | None = None  # None: vacant.
    called: bool = False  # Kept for a task that has not arrived yet.
    high: bool = False
    limit: float | None = None  # The reservation's own ceiling, which its workers share.
    since: float = 0  # When the reservation took the seat.
    seen: float = 0  # When the seat was last written.

    share: float = 0  # The part of the budget that it claims, from 0 to 1.
    share_of_limit: float = 0
    wants: float = 0  # The rate that it could use.
    rate: float = 0  # The rate that it reached lately.
    best: float = 0  # The highest rate that it has reached.
    pressing: bool = False  # The budget is what holds it back.
    strained: bool = False  # It has recipients and budget to spare, and can't go faster.
    sent: dict[int, int] = Field(default_factory=dict)  # Requests in each recent second, earlier holders' included.
    ramp: Ramp = Ramp()

    @classmethod
    def numbered(cls, provider: Provider, number: int) -> Self:
        return cls(id=f"{provider}-{number}", provider=provider, number=number)

    def taken(self, now: float) -> bool:
        return self.reservation is not None and now < self.seen + (CALL_SECONDS if self.called else SEAT_SECONDS)

    def claiming(self, now: float) -> bool:
        return self.reservation is not None and now < self.seen + GRANT_SECONDS + CLOCK_SKEW

    def indexed(self) -> Json:
        matters_for = SEAT_SECONDS if self.reservation else HISTORY_SECONDS
        return {"until": datetime.fromtimestamp(self.seen + matters_for, UTC)}


class Waiter(Record, frozen=True):
    """A reservation that found every seat taken. A worker that leaves hands its seat to the first of these."""

    collection = "waiters"
    hashes_id = True

    provider: Provider
    reservation: str
    high: bool = False
    since: float

    def indexed(self) -> Json:
        place = datetime.fromtimestamp(self.since - self.high * _AHEAD_OF_ANY_NORMAL, UTC)
        return {"provider": self.provider, "place": place}
