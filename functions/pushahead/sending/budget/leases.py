"""What the workers of one provider tell each other, so that together they keep to the budget."""

import operator
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.values.addresses import Provider
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

SHARE_SECONDS = 3.0  # A worker may use its share for this long after it began its last renewal.
CLOCK_SKEW = 0.5  # The others leave that share alone for this much longer.
LEASE_SECONDS = 20.0  # A silent worker keeps the lease itself for this long, which outlasts a request's timeout.
PROMISE_SECONDS = 5.0  # How long a lease is kept for a task that is on its way.
HISTORY_SECONDS = 4  # How far back a lease lists what was sent under it.
_HIGH_PRIORITY_HEAD_START = 10**9  # Seconds taken off a waiter's place in line, to put it ahead of any normal one.


class Ramp(Stored, frozen=True):
    """The budget is `level` for the second after `since`, and one step higher in each second after that."""

    level: float = 0
    since: float = 0


class RateLease(Record, frozen=True):
    """One worker's right to a share of the budget. The documents are numbered, and pass from worker to worker."""

    collection = "seats"

    provider: Provider
    number: int
    reservation: str | None = None  # None while the lease is free.
    promised: Annotated[bool, Field(alias="called")] = False  # It is kept for a task that has not arrived yet.
    high_priority: Annotated[bool, Field(alias="high")] = False
    limit: float | None = None  # The reservation's own highest rate, which its workers share.
    acquired_at: Annotated[float, Field(alias="since")] = 0  # By the reservation, whose tasks may hand it on.
    renewed_at: Annotated[float, Field(alias="seen")] = 0

    share: float = 0  # The part of the budget that the worker asks for, from 0 to 1.
    share_of_limit: float = 0  # The same, of `limit`.
    demand: Annotated[float, Field(alias="wants")] = 0  # The rate that the worker could use.
    rate: float = 0  # The rate that it reached lately.
    peak_rate: Annotated[float, Field(alias="best")] = 0
    throttled: Annotated[bool, Field(alias="pressing")] = False  # It would go faster if the budget were higher.
    saturated: Annotated[bool, Field(alias="strained")] = False  # It can't go faster, though it has budget to spare.
    # What its send must reach with a worker that was added, or that leaves again. 0 once it has been judged.
    rate_to_beat: float = Field(default=0, exclude_if=operator.not_)
    sent: dict[int, int] = Field(default_factory=dict)  # Requests in each recent second, earlier holders' included.
    ramp: Ramp = Ramp()

    @classmethod
    def numbered(cls, provider: Provider, number: int) -> Self:
        return cls(id=f"{provider}-{number}", provider=provider, number=number)

    def is_held(self, now: float) -> bool:
        lasts = PROMISE_SECONDS if self.promised else LEASE_SECONDS
        return self.reservation is not None and now < self.renewed_at + lasts

    def is_active(self, now: float) -> bool:
        """Whether its worker may still be using its share."""
        return self.reservation is not None and now < self.renewed_at + SHARE_SECONDS + CLOCK_SKEW

    def promised_to(self, reservation: str, *, high_priority: bool, now: float, rate_to_beat: float = 0) -> Self:
        """A lease that passes straight on keeps its share, so that the ramp goes on climbing."""
        lease = self
        if not self.is_active(now):
            lease = lease.but(share=0, throttled=False, rate=0)
        if self.reservation != reservation or not self.is_held(now):
            lease = lease.but(reservation=reservation, high_priority=high_priority, acquired_at=now)
            lease = lease.but(limit=None, share_of_limit=0, peak_rate=0)
        return lease.but(promised=True, saturated=False, renewed_at=now, rate_to_beat=rate_to_beat)

    def freed(self, now: float) -> Self:
        return self.but(
            reservation=None, promised=False, share=0, rate=0, throttled=False, saturated=False, renewed_at=now
        )

    def indexed(self) -> Json:
        matters_for = LEASE_SECONDS if self.reservation else HISTORY_SECONDS
        return {"until": datetime.fromtimestamp(self.renewed_at + matters_for, UTC)}


class Waiter(Record, frozen=True):
    """A reservation that found every lease held. A worker that leaves hands its lease to the first in line."""

    collection = "waiters"
    hashes_id = True

    provider: Provider
    reservation: str
    high_priority: Annotated[bool, Field(alias="high")] = False
    since: float

    def indexed(self) -> Json:
        head_start = _HIGH_PRIORITY_HEAD_START if self.high_priority else 0
        return {"provider": self.provider, "place": datetime.fromtimestamp(self.since - head_start, UTC)}
