"""The recent pushes of a capped category, in pages that each cover a range of address hashes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from pushahead.cloud import queries as selection
from pushahead.cloud.queries import Selection
from pushahead.cloud.records import Record
from pushahead.project.settings import Cap
from pushahead.reservations.shards import CLAIM_SECONDS, Shard
from pushahead.values.addresses import SHORT_HASH_LENGTH, digest
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

# A category starts with 256 pages. Fewer would make one-off pushes queue, and more would cost every send.
FIRST_BITS, SPLIT_BITS = 8, 2
# One shard adds at most 60 KB, so a page stays far from a document's 1 MiB.
SPLIT_BYTES, BYTES_A_PLACE, BYTES_A_CHARGE = 256_000, 24, 100
HASH_BITS = 64
# How late a push may have gone, as a share of the window, and still make way for one that is due a whole window later.
LATENESS = 1 / 24


def hash_of(address: str) -> str:
    """In the same order as the registry's keys, so that a scanned shard touches few pages."""
    return digest(address)[: HASH_BITS // 4]


def counted_since(cap: Cap, now: datetime) -> datetime:
    """No place that was taken before then still counts."""
    return now - timedelta(seconds=cap.per_seconds + 2 * CLAIM_SECONDS)


class Request(NamedTuple):
    """A shard's request for places."""

    shard: str
    cap: Cap
    now: float
    due: float  # The time that its push was booked for.
    # By address hash: the shards that hold a place for the same device, under an address that it has left.
    elsewhere: Mapping[str, set[str]]


class Span(NamedTuple):
    """The hashes whose first `bits` bits are `number`."""

    bits: int
    number: int

    @classmethod
    def of(cls, key: str, bits: int) -> Self:
        """A short hash will do, since a key begins with it."""
        return cls(bits, int(key, 16) >> (4 * len(key) - bits))

    def page_id(self, category: str) -> str:
        return f"{category}/{self.bits}/{self.number}"


def by_span(places: Mapping[str, int], bits: int) -> dict[Span, dict[str, int]]:
    spans: dict[Span, dict[str, int]] = {}
    for key, index in places.items():
        spans.setdefault(Span.of(key, bits), {})[key] = index
    return spans


class Charge(Stored, frozen=True):
    """The places that one claim of a shard took."""

    shard: str
    until: float  # None of these pushes leaves later than this, unless a new charge replaces its place.
    places: dict[str, int]  # Each address's hash, and its index in the shard.
    settled: bool = False  # The shard can tell us no more about it.
    due: float = 0  # The time that its push was booked for.

    def counts_against(self, request: Request) -> bool:
        """A daily push doesn't leave on the same second each day, and must not lose to yesterday's for that."""
        window = request.cap.per_seconds
        a_window_apart = self.due and round(request.due - self.due) >= window
        lasts = window * (1 - LATENESS) if a_window_apart else window
        return self.shard != request.shard and self.until + lasts > request.now

    def checked(self, shard: Shard | None, now: float) -> Self:
        """Gives back the places of those who were never sent to. `shard` must have been read after `now`."""
        if shard is None:  # It has been deleted, or is still inside its reservation.
            return self.but(settled=now > self.until)
        over, in_flight = shard.wake_at is None or now > self.until, set(shard.in_flight)
        states = {index: shard.state_of(index) for index in self.places.values()}
        places = {
            key: index
            for key, index in self.places.items()
            if index in in_flight or states[index].outcome != "skipped" or not (over or states[index].due is None)
        }
        # A worker that was lost may have sent later than the last request that was saved.
        in_doubt = any(index in in_flight or states[index].outcome == "unknown" for index in places.values())
        last = max(shard.tally.requests, default=self.until) + 1
        until = min(self.until, last) if over and not in_doubt else self.until
        return self.but(places=places, until=until, settled=over)


class CapPage(Record, frozen=True):
    collection = "caps"
    hashes_id = True

    charges: tuple[Charge, ...] = ()
    per_seconds: int = 0  # The window when it was last written.
    split: bool = False  # Its charges have moved to narrower pages. It stays for good, to point the way.

    @property
    def overfull(self) -> bool:
        return sum(BYTES_A_CHARGE + BYTES_A_PLACE * len(charge.places) for charge in self.charges) > SPLIT_BYTES

    def indexed(self) -> Json:
        last = max((charge.until for charge in self.charges), default=0)
        return {"stale_at": None if self.split else datetime.fromtimestamp(last + self.per_seconds, UTC)}

    def in_the_way(self, wanted: Collection[str], request: Request) -> set[str]:
        """The other shards that may have a place to give back to one of these devices, which has none left."""
        full = self._full(wanted, request)
        unsettled = (it for it in self.charges if not it.settled and it.counts_against(request))
        return {charge.shard for charge in unsettled if not full.isdisjoint(charge.places)}

    def holding(self, hashes: Collection[str], request: Request) -> Iterator[tuple[str, Charge]]:
        """Each place that counts for one of these hashes of addresses, as the hash and the charge that has it."""
        for charge in self.charges:
            if charge.counts_against(request):
                yield from (
                    (key[:SHORT_HASH_LENGTH], charge) for key in charge.places if key[:SHORT_HASH_LENGTH] in hashes
                )

    def checked(self, shards: Mapping[str, Shard | None], now: float) -> Self:
        charges = (it.checked(shards[it.shard], now) if it.shard in shards else it for it in self.charges)
        return self.but(charges=tuple(charges))

    def charged(self, wanted: Mapping[str, int], request: Request) -> tuple[Self, list[int]]:
        """The page with a place for each recipient who has room, and the indexes of those who have none.

        A shard that comes again moves its own places to the present, so it never counts twice.
        """
        shard_id, cap, now = request.shard, request.cap, request.now
        recent = [charge for charge in self.charges if charge.until + cap.per_seconds > now]
        lasting = (it for it in recent if it.shard == shard_id and it.until >= now + CLAIM_SECONDS)
        asking = wanted.keys() - {key for charge in lasting for key in charge.places}
        full = self._full(asking, request)
        refused = [wanted[key] for key in full]
        if not (taken := {key: wanted[key] for key in sorted(asking - full)}):
            return self, refused
        kept = (
            it.but(places={key: index for key, index in it.places.items() if key not in taken})
            if it.shard == shard_id
            else it
            for it in recent
        )
        # Twice as long as this claim needs, so that the claims that soon follow it write nothing.
        new = Charge(shard=shard_id, until=now + 2 * CLAIM_SECONDS, places=taken, due=request.due)
        return self.but(charges=(*(it for it in kept if it.places), new), per_seconds=cap.per_seconds), refused

    def divided(self, category: str, span: Span) -> list["CapPage"]:
        """Itself emptied, and the narrower pages that take over."""
        parts: dict[Span, list[Charge]] = {}
        for charge in self.charges:
            for part, places in by_span(charge.places, span.bits + SPLIT_BITS).items():
                parts.setdefault(part, []).append(charge.but(places=places))
        narrower = (
            CapPage(id=part.page_id(category), charges=tuple(charges), per_seconds=self.per_seconds)
            for part, charges in parts.items()
        )
        return [self.but(charges=(), split=True), *narrower]

    def _full(self, wanted: Collection[str], request: Request) -> set[str]:
        counted, counts = [charge for charge in self.charges if charge.counts_against(request)], Counter[str]()
        for charge in counted:
            counts.update(charge.places.keys())
        for key in request.elsewhere.keys() & wanted:  # A push that followed the device has a place at both.
            counts[key] = len(request.elsewhere[key] | {it.shard for it in counted if key in it.places})
        return {key for key in wanted if counts[key] >= request.cap.max}


class CapPages(selection.Collection[CapPage]):
    kind = CapPage

    def stale(self, by: datetime) -> Selection[CapPage]:
        return self._due("stale_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[CapPage]]:
        return [self.stale(now)]
