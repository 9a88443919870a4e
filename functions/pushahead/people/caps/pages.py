"""The recent pushes of a capped category, in pages that each cover a range of address hashes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Self

from pushahead.cloud.collections import selection
from pushahead.cloud.collections.selection import Selection
from pushahead.model.project.settings import Cap
from pushahead.model.records import Record
from pushahead.model.shards import CLAIM_SECONDS, Shard
from pushahead.values.addresses import digest
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

# A category starts with 256 pages. Fewer would make one-off pushes queue, and more would cost every send.
FIRST_BITS, SPLIT_BITS = 8, 2
# One shard adds at most 60 KB, so a page stays far from a document's 1 MiB.
SPLIT_BYTES, BYTES_A_PLACE, BYTES_A_CHARGE = 256_000, 24, 100
HASH_BITS = 64


def hash_of(address: str) -> str:
    """In the same order as the registry's keys, so that a scanned shard touches few pages."""
    return digest(address)[: HASH_BITS // 4]


class Span(NamedTuple):
    """The hashes whose first `bits` bits are `number`."""

    bits: int
    number: int

    @classmethod
    def of(cls, hashed: str, bits: int) -> Self:
        return cls(bits, int(hashed, 16) >> (HASH_BITS - bits))

    def page_id(self, category: str) -> str:
        return f"{category}/{self.bits}/{self.number}"


def by_span(places: Mapping[str, int], bits: int) -> dict[Span, dict[str, int]]:
    spans: dict[Span, dict[str, int]] = {}
    for hashed, index in places.items():
        spans.setdefault(Span.of(hashed, bits), {})[hashed] = index
    return spans


class Charge(Stored, frozen=True):
    """The places that one claim of a shard took."""

    shard: str
    until: float  # None of these pushes leaves later than this, unless a new charge replaces its place.
    places: dict[str, int]  # Each address's hash, and its index in the shard.
    settled: bool = False  # The shard can tell us no more about it.

    def checked(self, shard: Shard | None, now: float) -> Self:
        """Gives back the places of those who were never sent to. `shard` must have been read after `now`."""
        if shard is None:
            return self.but(settled=True)
        over, going = shard.wake_at is None or now > self.until, set(shard.going)
        notes = {index: shard.note(index) for index in self.places.values()}
        places = {
            hashed: index
            for hashed, index in self.places.items()
            if index in going or notes[index].outcome != "skipped" or not (over or notes[index].due is None)
        }
        # A worker that was lost may have sent later than the last request that was saved.
        in_doubt = any(index in going or notes[index].outcome == "unknown" for index in places.values())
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

    def in_the_way(self, wanted: Collection[str], shard_id: str, cap: Cap, now: float) -> set[str]:
        """The other shards that may have a place to give back to one of these devices, which has none left."""
        full = self._full(wanted, shard_id, cap, now)
        unsettled = (it for it in self._recent(cap, now) if not it.settled and it.shard != shard_id)
        return {charge.shard for charge in unsettled if not full.isdisjoint(charge.places)}

    def checked(self, shards: Mapping[str, Shard | None], now: float) -> Self:
        charges = (it.checked(shards[it.shard], now) if it.shard in shards else it for it in self.charges)
        return self.but(charges=tuple(charges))

    def charged(self, wanted: Mapping[str, int], shard_id: str, cap: Cap, now: float) -> tuple[Self, list[int]]:
        """The page with a place for each recipient who has room, and the indexes of those who have none.

        A shard that comes again moves its own places to the present, so it never counts twice.
        """
        recent = self._recent(cap, now)
        lasting = (it for it in recent if it.shard == shard_id and it.until >= now + CLAIM_SECONDS)
        asking = wanted.keys() - {hashed for charge in lasting for hashed in charge.places}
        full = self._full(asking, shard_id, cap, now)
        refused = [wanted[hashed] for hashed in full]
        if not (taken := {hashed: wanted[hashed] for hashed in sorted(asking - full)}):
            return self, refused
        kept = (
            it.but(places={hashed: index for hashed, index in it.places.items() if hashed not in taken})
            if it.shard == shard_id
            else it
            for it in recent
        )
        # Twice as long as this claim needs, so that the claims that soon follow it write nothing.
        new = Charge(shard=shard_id, until=now + 2 * CLAIM_SECONDS, places=taken)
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

    def _recent(self, cap: Cap, now: float) -> list[Charge]:
        return [charge for charge in self.charges if charge.until + cap.per_seconds > now]

    def _full(self, wanted: Collection[str], shard_id: str, cap: Cap, now: float) -> set[str]:
        counts = Counter[str]()
        for charge in self._recent(cap, now):
            if charge.shard != shard_id:
                counts.update(charge.places.keys())
        return {hashed for hashed in wanted if counts[hashed] >= cap.max}


class CapPages(selection.Collection[CapPage]):
    kind = CapPage

    def stale(self, by: datetime) -> Selection[CapPage]:
        return self._due("stale_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[CapPage]]:
        return [self.stale(now)]
