"""One worker's time in a seat, as rounds: write what it claims, read all the seats, and see what it may use."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from pushahead.sending.budget.ramp import IN_USE, Terms, current_ramp
from pushahead.sending.budget.records import GRANT_SECONDS, HISTORY_SECONDS, Ramp, Seat
from pushahead.sending.budget.shares import rates_for, safe_share

ROUND_SECONDS = 1.0
QUICK_ROUND_SECONDS = 0.25  # While shares are changing hands.
QUICK_SEATS = 8  # Every round reads every seat, so with more seats than this the quick rounds are further apart.
KEEPING_UP = 0.96  # The share of its grant that a worker uses when nothing else holds it back.
HEADROOM = 1.1  # A worker that can't keep up asks for this much more than it reached.
GROWTH = 1.5  # When it keeps up again, what it asks for grows by this much each round.
START_SECONDS = 1.5  # A worker whose first request comes later than this has joined a ramp that is under way.
SETTLED = 0.85  # A share this close to its target is not worth a quick round.


class Claim(NamedTuple):
    """Whom a worker sends for."""

    reservation: str
    high: bool = False
    limit: float | None = None
    most: float = math.inf  # A small send has no use for a large share.


class Usage(NamedTuple):
    """How a worker has fared since it last reported."""

    sent: dict[int, int]  # Requests in each second.
    rate: float
    use: float  # The share of its grant that it used, or could not use only because storage kept it waiting.
    has_more: bool  # There are recipients that another worker could take.


class Grant(NamedTuple):
    """A rate that climbs with the ramp."""

    terms: Terms
    ramp: Ramp
    share: float
    limit: float
    until: float

    def rate(self, now: float) -> float:
        return min(self.limit, self.share * self.terms.budget(self.ramp, now)) if now < self.until else 0.0

    def counted_from(self, first_request: float) -> Self:
        """A ramp from idle begins when a seat is taken, but FCM sees it begin later, with the first request."""
        if self.ramp.level <= self.terms.step and self.ramp.since < first_request < self.ramp.since + START_SECONDS:
            return self._replace(ramp=self.ramp.but(since=first_request))
        return self


class Sitting:
    """`seat` is what the next write will say, and `grant` is what the last read allowed."""

    def __init__(self, seat: Seat, claim: Claim, seats: Sequence[Seat], terms: Terms, now: float) -> None:
        """For a seat that is about to be taken. `seats` were read just before."""
        if not (seat.called and seat.claiming(now)):
            seat = seat.but(pressing=False, rate=0)
        if not (seat.called and seat.reservation == claim.reservation):
            seat = seat.but(since=now, best=0)
        self.seat = seat.but(reservation=claim.reservation, high=claim.high, limit=claim.limit, called=False, seen=now)
        self.seat = self.seat.but(wants=min(terms.cap, claim.most), strained=False)
        self.grant = Grant(terms, Ramp(), 0, 0, 0)
        self.rates: dict[str, float] = {}  # What each seat should have.
        self.next_round = now
        self._share_of_limit = 0.0
        self._written = self.seat
        self._short_rounds = 0
        self._at_own_limit = False
        self._taking_over = bool(seat.rate and seat.best)  # From this send's last worker, which ran out of time.
        self._aim(seats, terms, now)

    def report(self, usage: Usage, claim: Claim, now: float) -> None:
        self.count(usage.sent, now)
        if self._taking_over:  # Its first measure is mostly of starting up, and would set the ramp back.
            self._taking_over = False
            return
        seat, keeping_up = self.seat, usage.use >= KEEPING_UP
        self._short_rounds = 0 if keeping_up or not usage.has_more else self._short_rounds + 1
        most = min(self.grant.terms.cap, claim.most)
        if not keeping_up:
            wants = usage.rate * HEADROOM + 1
        else:
            wants = max(seat.wants * GROWTH, seat.best) if seat.strained else most
        self.seat = seat.but(
            limit=claim.limit,
            wants=min(most, wants),
            rate=usage.rate,
            best=max(seat.best, usage.rate),
            pressing=usage.use >= IN_USE and not self._at_own_limit,
            strained=self._short_rounds >= 2,  # One short round may be a hiccup.
        )

    def count(self, sent: dict[int, int], now: float) -> None:
        counts = Counter(self.seat.sent) + Counter(sent)
        self.seat = self.seat.but(
            sent={second: n for second, n in counts.items() if second > now - HISTORY_SECONDS - 1}
        )

    def needs_writing(self, now: float) -> bool:
        return now >= self._written.seen + IN_USE * ROUND_SECONDS or not _settled(self._written.share, self.seat.share)

    def wrote(self, saved: Seat, now: float) -> None:
        """`now` is when the write returned. If the old grant ran out before that, others may have taken its share."""
        self.seat = self._written = saved
        if now >= self.grant.until:
            self.grant, self._share_of_limit = self.grant._replace(share=0), 0

    def read(self, seats: Sequence[Seat], terms: Terms, now: float) -> None:
        """A share that must shrink does so in the grant first, and only in the next write do the others hear of it."""
        written = self._written
        others = [seat for seat in seats if seat.id != written.id and seat.claiming(now)]
        own = [seat for seat in others if seat.reservation == written.reservation]
        self._aim(seats, terms, now)
        seat = self.seat
        share = min(seat.share, safe_share(written.share, self.grant.share, sum(it.share for it in others)))
        of_limit = safe_share(written.share_of_limit, self._share_of_limit, sum(it.share_of_limit for it in own))
        self._share_of_limit = min(seat.share_of_limit, of_limit)
        limit = seat.limit * self._share_of_limit if seat.limit else math.inf
        self.grant = Grant(terms, seat.ramp, share, limit, written.seen + GRANT_SECONDS)
        # A send that its own ceiling holds back is no reason for the budget to climb.
        self._at_own_limit = bool(seat.limit and sum(self.rates[it.id] for it in (seat, *own)) >= seat.limit - 1e-6)
        self.next_round = written.seen + ROUND_SECONDS
        if not (_settled(share, seat.share) and _settled(written.share, seat.share)):
            self.next_round = min(self.next_round, now + QUICK_ROUND_SECONDS * max(1, len(others) / QUICK_SEATS))

    def _aim(self, seats: Sequence[Seat], terms: Terms, now: float) -> None:
        others = [other for other in seats if other.id != self.seat.id]
        seat = self.seat.but(seen=now)
        ramp = current_ramp([seat, *others], terms, now)
        budget, claiming = terms.budget(ramp, now), [seat, *(other for other in others if other.claiming(now))]
        self.rates = rates = rates_for(claiming, budget)
        of_send = sum(rates[other.id] for other in claiming if other.reservation == seat.reservation)
        share_of_limit = rates[seat.id] / of_send if of_send else 0
        self.seat = self.seat.but(ramp=ramp, share=rates[seat.id] / budget, share_of_limit=share_of_limit)


def _settled(share: float, target: float) -> bool:
    return min(share, target) >= SETTLED * max(share, target)
