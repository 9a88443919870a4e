"""Who gets a seat, who gives one up, and when a send needs another worker."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from pushahead.sending.budget.ramp import Terms
from pushahead.sending.budget.records import SEAT_SECONDS, Seat, Waiter
from pushahead.values.addresses import Provider

TIME_SLICE = 10.0  # When reservations outnumber seats, each keeps its seat for this many seconds in turn.
AT_CAP = 0.97  # This near its cap, a send has workers enough.
SPARE = 0.8  # A worker leaves when the send's others could carry its rate at this share of their best.
LOOK_AHEAD = 5.0  # Workers are called for what the ramp will allow in this many seconds, since they take a few to come.


class Denial(NamedTuple):
    ask_again_at: float
    surplus: bool = False  # Its reservation has workers enough.


def vacant_seats(provider: Provider, seats: Sequence[Seat], terms: Terms, now: float) -> list[Seat]:
    stored = {seat.number: seat for seat in seats}
    every = (stored.get(number) or Seat.numbered(provider, number) for number in range(terms.max_workers))
    room = terms.max_workers - sum(seat.taken(now) for seat in seats)  # Less, just after `max_workers` is lowered.
    return [seat for seat in every if not seat.taken(now)][: max(0, room)]


def seat_for(
    reservation: str, provider: Provider, seats: Sequence[Seat], terms: Terms, now: float, kept: str = ""
) -> Seat | Denial | None:
    """The seat that an arriving task should try to take. None means that it must wait in line.

    `kept` is the seat that the task was called to, if any.
    """
    own = [seat for seat in seats if seat.taken(now) and seat.reservation == reservation]
    if called := [seat for seat in own if seat.called]:
        return next((seat for seat in called if seat.id == kept), called[0])
    if own:  # If its present workers have died, their seats run out.
        return Denial(min(seat.seen for seat in own) + SEAT_SECONDS, surplus=True)
    vacant = vacant_seats(provider, seats, terms, now)
    # Different sends spread out, while repeats of one task collide, so that only one of them is seated.
    return vacant[crc32(reservation.encode()) % len(vacant)] if vacant else None


def kept_for(seat: Seat, reservation: str, *, high: bool, now: float) -> Seat:
    """The seat, called for a task. One that passes straight on keeps its share, and the ramp goes on climbing."""
    if not seat.claiming(now):
        seat = seat.but(share=0, pressing=False, rate=0)
    if seat.reservation != reservation or not seat.taken(now):
        seat = seat.but(reservation=reservation, high=high, limit=None, share_of_limit=0, since=now, best=0)
    return seat.but(called=True, strained=False, seen=now)


def vacated(seat: Seat, now: float) -> Seat:
    return seat.but(reservation=None, called=False, share=0, rate=0, pressing=False, strained=False, seen=now)


def is_spare(seat: Seat, taken: Sequence[Seat], rates: dict[str, float]) -> bool:
    """Whether its send's other workers could do without it. Only the newest is, so they never all leave at once."""
    own = [other for other in taken if other.reservation == seat.reservation and not other.called]
    if max(own, key=_age_order).id != seat.id:
        return False
    others_can_send = sum(other.best for other in own if other.id != seat.id and other.id in rates)
    return sum(rates.get(other.id, 0) for other in own) < SPARE * others_can_send


def must_make_way(seat: Seat, taken: Sequence[Seat], line: Sequence[Waiter], terms: Terms, now: float) -> bool:
    """Whether the seat is due to someone in the line. All workers rank the seats alike, so just enough leave."""
    if seat.number >= terms.max_workers:
        return True
    staying = [other for other in taken if not other.called]
    for waiter in line[max(0, terms.max_workers - len(taken)) :]:
        firsts = {other.reservation: other.id for other in sorted(staying, key=_age_order, reverse=True)}
        liable = [
            other
            for other in staying
            if other.high <= waiter.high
            and waiter.reservation != other.reservation
            and (firsts[other.reservation] != other.id or other.high < waiter.high or now - other.since > TIME_SLICE)
        ]
        if not liable:
            return False
        # Normal before high, a send's extra workers before any send's first, then whoever has sat longest.
        leaver = min(liable, key=lambda it: (it.high, firsts[it.reservation] == it.id, *_age_order(it)))
        if leaver.id == seat.id:
            return True
        staying.remove(leaver)
    return False


def workers_to_call(seat: Seat, taken: Sequence[Seat], terms: Terms, now: float) -> int:
    """A send's first worker speaks for all of them. At most it doubles their number."""
    own = [other for other in taken if other.reservation == seat.reservation]
    if min(own, key=_age_order).id != seat.id or any(other.called for other in own):
        return 0
    rate = sum(other.rate for other in own)
    if not rate or 2 * sum(other.strained for other in own) < len(own) or now - max(it.since for it in own) < 1:
        return 0
    rivals = sum(other.rate for other in taken if other.reservation != seat.reservation and other.high >= seat.high)
    room = min(AT_CAP * terms.cap - rivals, AT_CAP * (seat.limit or math.inf)) - rate
    return max(0, min(len(own), math.ceil(min(room, LOOK_AHEAD * terms.step) / (rate / len(own)))))


def _age_order(seat: Seat) -> tuple[float, int]:
    return seat.since, seat.number
