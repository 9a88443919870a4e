"""Takes a seat in the budget for one worker, keeps it, and passes it on."""

from collections.abc import Sequence
from contextlib import suppress

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget.queries import Seats, Waiters
from pushahead.sending.budget.ramp import Terms
from pushahead.sending.budget.records import SEAT_SECONDS, Seat, Waiter
from pushahead.sending.budget.seating import (
    Denial,
    is_spare,
    kept_for,
    must_make_way,
    seat_for,
    vacant_seats,
    vacated,
    workers_to_call,
)
from pushahead.sending.budget.sitting import Claim, Grant, Sitting, Usage
from pushahead.values.addresses import Provider

OUTRANKED_SECONDS = 3.0  # A worker that has had no share for this long waits in line instead.
CANDIDATES = 4  # Workers that leave together go for the same waiter, and the losers try the next.
CALLS_APART = 2.0  # Workers that were called have this long to show what they add.


class Allowance:
    """Its methods call storage, so a worker runs them off its sending thread, one at a time."""

    def __init__(self, provider: Provider, cloud: Cloud, kept: str = "") -> None:
        self.seated = False
        self.workers = 1  # How many its reservation has.
        self._provider, self._cloud, self._kept = provider, cloud, kept
        self._sitting: Sitting
        self._waits_in_line = False  # It must leave, and its reservation has no other worker.
        self._called_at = self._had_share_at = 0.0

    @property
    def next_round(self) -> float:
        return self._sitting.next_round

    def join(self, claim: Claim, terms: Terms) -> Grant | Denial:
        denial = retrying(lambda: self._take_seat(claim, terms))
        if denial and not denial.surplus:
            with suppress(Conflict):  # It is in line already, and keeps its place.
                self._cloud.store.save(waiter := self._waiter(claim.reservation, claim.high))
                # A worker that left just now may have found the line empty.
                if not (denial := retrying(lambda: self._take_seat(claim, terms))):
                    self._cloud.store.commit(deleting(waiter))
        self._had_share_at = self._cloud.clock.seconds()
        return denial or self._read(terms, may_call=False)

    def renew(self, claim: Claim, terms: Terms, usage: Usage | None) -> Grant | Denial:
        sitting, now = self._sitting, self._cloud.clock.seconds()
        if usage:
            sitting.report(usage, claim, now)
        if sitting.needs_writing(now):
            try:
                sitting.wrote(self._cloud.store.save(sitting.seat.but(seen=now)), self._cloud.clock.seconds())
            except Conflict:  # We were silent for so long that someone else has the seat.
                self.seated = False
                return Denial(now)
        return self._read(terms, may_call=bool(usage and usage.has_more))

    def leave(self, sent: dict[int, int], *, carrying_on: bool) -> bool:
        """`carrying_on` keeps the seat for the task that continues this send. Returns whether it was kept."""
        if not self.seated:
            return False
        self._sitting.count(sent, now := self._cloud.clock.seconds())
        seat, store = self._sitting.seat, self._cloud.store
        assert seat.reservation
        if carrying_on:
            with suppress(Conflict):
                return bool(store.save(kept_for(seat, seat.reservation, high=seat.high, now=now)))
            return False
        in_line = [overwriting(self._waiter(seat.reservation, seat.high))] if self._waits_in_line else []
        pass_on(seat, self._cloud, *in_line, to_high_only=self._waits_in_line and not seat.share)
        return False

    def _take_seat(self, claim: Claim, terms: Terms) -> Denial | None:
        seats, now = Seats(self._cloud.store).every(self._provider), self._cloud.clock.seconds()
        seat = seat_for(claim.reservation, self._provider, seats, terms, now, self._kept)
        if not isinstance(seat, Seat):
            return seat or Denial(now + SEAT_SECONDS)  # Its own task is only for if every worker dies.
        self._sitting = Sitting(seat, claim, seats, terms, now)
        self._sitting.wrote(self._cloud.store.save(self._sitting.seat), self._cloud.clock.seconds())
        self.seated = True
        return None

    def _read(self, terms: Terms, *, may_call: bool) -> Grant | Denial:
        cloud, sitting = self._cloud, self._sitting
        seats, now = Seats(cloud.store).recent(self._provider, cloud.clock.now()), cloud.clock.seconds()
        sitting.read(seats, terms, now)
        seat = sitting.seat
        taken = [seat, *(other for other in seats if other.id != seat.id and other.taken(now))]
        self.workers = sum(other.reservation == seat.reservation for other in taken)
        self._had_share_at = now if seat.share else self._had_share_at
        room = terms.max_workers - len(taken)
        # While there is room, a line forms only in a race, so one worker's look at it is enough.
        leads = seat.id == min((it for it in taken if not it.called), key=lambda it: (not it.high, it.number)).id
        line = Waiters(cloud.store).line(self._provider).first(terms.max_workers) if room <= 0 or leads else []
        outranked = now - self._had_share_at > OUTRANKED_SECONDS
        if outranked or is_spare(seat, taken, sitting.rates) or must_make_way(seat, taken, line, terms, now):
            self._waits_in_line = self.workers == 1
            return Denial(now + SEAT_SECONDS, surplus=self.workers > 1)
        if room > 0:
            high_wants_all = sum(min(it.wants, it.limit or it.wants) for it in taken if it.high) >= terms.budget(
                seat.ramp, now
            )
            if waiters := [waiter for waiter in line if waiter.high or not high_wants_all]:
                self._seat(waiters, terms)
            elif may_call and now > self._called_at + CALLS_APART:
                self._call_workers(workers_to_call(seat, taken, terms, now), terms)
        return sitting.grant

    def _seat(self, waiters: Sequence[Waiter], terms: Terms) -> None:
        def call(pair: tuple[Seat, Waiter]) -> None:
            seat, waiter = pair
            _call(seat, waiter.reservation, waiter.high, self._cloud, deleting(waiter))

        side_by_side(call, zip(self._vacant(terms), waiters, strict=False))

    def _call_workers(self, count: int, terms: Terms) -> None:
        reservation, high = self._sitting.seat.reservation, self._sitting.seat.high
        if count and reservation:
            self._called_at = self._cloud.clock.seconds()
            side_by_side(lambda seat: _call(seat, reservation, high, self._cloud), self._vacant(terms)[:count])

    def _vacant(self, terms: Terms) -> list[Seat]:
        return vacant_seats(
            self._provider, Seats(self._cloud.store).every(self._provider), terms, self._cloud.clock.seconds()
        )

    def _waiter(self, reservation: str, high: bool) -> Waiter:
        provider, now = self._provider, self._cloud.clock.seconds()
        return Waiter(id=f"{provider}/{reservation}", provider=provider, reservation=reservation, high=high, since=now)


def decline(task: Task, cloud: Cloud) -> None:
    """For a task that was called to a seat and has no use for it, so that the line keeps moving."""
    seat = cloud.store.get(Seat, task.seat)
    if seat and seat.called and seat.reservation == task.id:
        pass_on(seat, cloud)


def pass_on(seat: Seat, cloud: Cloud, *also: Write, to_high_only: bool = False) -> None:
    """Hands the seat to the first in line, or else leaves it vacant."""

    def call_first(seat: Seat, *also: Write) -> bool:
        for waiter in Waiters(cloud.store).line(seat.provider).first(CANDIDATES):
            if (waiter.high or not to_high_only) and _call(
                seat, waiter.reservation, waiter.high, cloud, deleting(waiter), *also
            ):
                return True
        return False

    if not call_first(seat, *also):
        with suppress(Conflict):
            vacant = cloud.store.save(vacated(seat, cloud.clock.seconds()), *also)
            if not also:  # Someone who joined the line just now may have found the seat still taken.
                call_first(vacant)


def _call(seat: Seat, reservation: str, high: bool, cloud: Cloud, *also: Write) -> bool:
    """False if another worker got to the seat or the waiter first."""
    try:
        cloud.store.save(kept_for(seat, reservation, high=high, now=cloud.clock.seconds()), *also)
    except Conflict:
        return False
    task = Task(kind=Reservation.collection, id=reservation, detail=seat.provider, seat=seat.id)
    cloud.tasks.create(task, "bulk", cloud.clock.now())
    return True
