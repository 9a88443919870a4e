"""The recent pushes of a capped category, in pages that each cover a range of address hashes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from pydantic import Field

from pushahead.cloud import queries as selection
from pushahead.cloud.queries import Selection
from pushahead.cloud.records import Record
from pushahead.project.settings import Cap
from pushahead.reservations.shards import CLAIM_SECONDS, Shard
from pushahead.values.addresses import SHORT_HASH_LENGTH, digest
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

# A category starts with 256 pages. Fewer would make one-off pushes queue, and more would cost every send.
FIRST_BITS = 8
SPLIT_BITS = 2
# One shard adds at most 60 KB, so a page stays far from a document's 1 MiB.
SPLIT_BYTES = 256_000
BYTES_A_PLACE = 24
BYTES_AN_ALLOCATION = 100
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


class Allocation(Stored, frozen=True):
    """The places that one claim of a shard took."""

    shard: str
    until: float  # None of these pushes leaves later than this, unless a new allocation replaces its place.
    places: dict[str, int]  # Each address's hash, and its index in the shard.
    settled: bool = False  # The shard can tell us no more about it.
    due: float = 0  # The time that its push was booked for.

    def without(self, keys: Collection[str]) -> Self:
        return self.but(places={key: index for key, index in self.places.items() if key not in keys})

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

    allocations: tuple[Allocation, ...] = Field(default=(), alias="charges")
    per_seconds: int = 0  # The window when it was last written.
    split: bool = False  # Its allocations have moved to narrower pages. It stays for good, to point the way.

    @property
    def overfull(self) -> bool:
        return sum(BYTES_AN_ALLOCATION + BYTES_A_PLACE * len(it.places) for it in self.allocations) > SPLIT_BYTES

    def indexed(self) -> Json:
        last = max((allocation.until for allocation in self.allocations), default=0)
        return {"stale_at": None if self.split else datetime.fromtimestamp(last + self.per_seconds, UTC)}

    def in_the_way(self, wanted: Collection[str], request: Request) -> set[str]:
        """The other shards that may have a place to give back to one of these devices, which has none left."""
        full = self._full(wanted, request)
        unsettled = (it for it in self._counted(request) if not it.settled)
        return {allocation.shard for allocation in unsettled if not full.isdisjoint(allocation.places)}

    def holding(self, hashes: Collection[str], request: Request) -> Iterator[tuple[str, Allocation]]:
        """Each place that counts for one of these hashes of addresses, as the hash and the allocation that has it."""
        for allocation in self._counted(request):
            for key in allocation.places:
                if (hashed := key[:SHORT_HASH_LENGTH]) in hashes:
                    yield hashed, allocation

    def checked(self, shards: Mapping[str, Shard | None], now: float) -> Self:
        allocations = (it.checked(shards[it.shard], now) if it.shard in shards else it for it in self.allocations)
        return self.but(allocations=tuple(allocations))

    def allocated(self, wanted: Mapping[str, int], request: Request) -> tuple[Self, list[int]]:
        """The page with a place for each recipient who has room, and the indexes of those who have none.

        A shard that comes again moves its own places to the present, so it never counts twice.
        """
        window = request.cap.per_seconds
        recent = [it for it in self.allocations if it.until + window > request.now]
        lasting = (it for it in recent if it.shard == request.shard and it.until >= request.now + CLAIM_SECONDS)
        asking = wanted.keys() - {key for it in lasting for key in it.places}
        full = self._full(asking, request)
        capped = [wanted[key] for key in full]
        taken = {key: wanted[key] for key in sorted(asking - full)}
        if not taken:
            return self, capped
        kept = (it.without(taken) if it.shard == request.shard else it for it in recent)
        # Twice as long as this claim needs, so that the claims that soon follow it write nothing.
        new = Allocation(shard=request.shard, until=request.now + 2 * CLAIM_SECONDS, places=taken, due=request.due)
        return self.but(allocations=(*(it for it in kept if it.places), new), per_seconds=window), capped

    def divided(self, category: str, span: Span) -> list["CapPage"]:
        """Itself emptied, and the narrower pages that take over."""
        parts: dict[Span, list[Allocation]] = {}
        for allocation in self.allocations:
            for part, places in by_span(allocation.places, span.bits + SPLIT_BITS).items():
                parts.setdefault(part, []).append(allocation.but(places=places))
        narrower = (
            CapPage(id=part.page_id(category), allocations=tuple(allocations), per_seconds=self.per_seconds)
            for part, allocations in parts.items()
        )
        return [self.but(allocations=(), split=True), *narrower]

    def _counted(self, request: Request) -> list[Allocation]:
        return [it for it in self.allocations if it.counts_against(request)]

    def _full(self, wanted: Collection[str], request: Request) -> set[str]:
        """Those of these devices that have no place left."""
        counted = self._counted(request)
        counts = Counter[str]()
        for allocation in counted:
            counts.update(allocation.places.keys())
        for key in request.elsewhere.keys() & wanted:  # A push that followed the device has a place at both.
            counts[key] = len(request.elsewhere[key] | {it.shard for it in counted if key in it.places})
        return {key for key in wanted if counts[key] >= request.cap.max}


class CapPages(selection.Collection[CapPage]):
    kind = CapPage

    def stale(self, by: datetime) -> Selection[CapPage]:
        return self._due("stale_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[CapPage]]:
        return [self.stale(now)]
