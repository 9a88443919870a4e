"""Uploaded audiences.

Each part is stored in buckets by a hash of the address. Planning takes one slice of the hash range from every part
at a time, so it sees all the repeats of an address together without ever holding the whole audience.
"""

import operator
from collections.abc import Sequence
from datetime import datetime
from typing import Self
from zlib import crc32

from pydantic import Field

from pushahead.cloud.queries import Collection, Selection
from pushahead.project.callers import Requested
from pushahead.values.addresses import AddressKind
from pushahead.values.errors import Json, TooLarge, WrongState
from pushahead.values.stored import Stored, Value

MAX_ADDRESSES = 10_000_000
MAX_BYTES = 4_000_000_000  # Keeps a slice within a worker's memory.
MAX_PARTS = 1_000  # Keeps the audience within a document.
FIRST_PART = -1  # The number of the part that came with the POST. No PUT can name it, so none can replace it.
MOST_BUCKETS = 64  # Buckets and slices are powers of two, so that a slice is whole buckets, or an even share of one.
BUCKET_ADDRESSES = 100  # A part is split only while each bucket would keep about this many, to save reads.
SLICE_ADDRESSES, SLICE_BYTES = 16_000, 4_000_000
# With more slices than buckets each chunk is read twice, so only slices of more than this are halved to save memory.
LARGE_SLICE_ADDRESSES, MOST_SLICES = 80_000, 128


class Part(Stored, frozen=True):
    list_id: str
    bounds: tuple[int, ...]  # Bucket n is in the chunks from bounds[n] up to bounds[n + 1].
    count: int
    size_bytes: int
    # The addresses that its file forbids, which no other part may bring in. Their chunks follow the others.
    suppressed: int = Field(default=0, alias="refusals", exclude_if=operator.not_)
    suppressed_bounds: tuple[int, ...] = Field(default=(), alias="refusal_bounds", exclude_if=operator.not_)

    @property
    def buckets(self) -> int:
        return len(self.bounds) - 1

    def chunk_ids(self, index: int, slices: int) -> list[str]:
        return self._chunk_ids(self.bounds, index, slices)

    def suppressed_chunk_ids(self, index: int, slices: int) -> list[str]:
        return self._chunk_ids(self.suppressed_bounds, index, slices) if self.suppressed else []

    def _chunk_ids(self, bounds: tuple[int, ...], index: int, slices: int) -> list[str]:
        buckets = len(bounds) - 1
        return [
            f"{self.list_id}-{number}"
            for bucket in range(index % buckets, buckets, slices)
            for number in range(bounds[bucket], bounds[bucket + 1])
        ]


class Audience(Requested, frozen=True):
    collection = "audiences"

    kind: AddressKind
    name: str | None = None
    parts: dict[int, Part] = Field(default_factory=dict)
    sealed: bool = False
    incomplete: bool = Field(default=False, exclude_if=operator.not_)  # More parts are to come.
    keep: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)  # The columns stored for templates.
    most_slices: int = MOST_BUCKETS  # Stored, since a plan that is under way counts in them.

    def indexed(self) -> Json:
        return {"created_at": self.created_at}

    @property
    def suppressed(self) -> int:
        """Those that planning must apply. Within one part, reading the file has already done so."""
        return sum(part.suppressed for part in self.parts.values()) if len(self.parts) > 1 else 0

    @property
    def count(self) -> int:
        return sum(part.count for part in self.parts.values())

    @property
    def size_bytes(self) -> int:
        return sum(part.size_bytes for part in self.parts.values())

    @property
    def slices(self) -> int:
        addresses = self.count + self.suppressed
        usual = _power_of_two(max(addresses / SLICE_ADDRESSES, self.size_bytes / SLICE_BYTES), MOST_BUCKETS)
        return max(usual, _power_of_two(addresses / LARGE_SLICE_ADDRESSES, self.most_slices))

    def with_part(self, number: int, part: Part) -> Self:
        if self.sealed:
            raise WrongState("sealed", "The audience has been booked, so it can't change. Upload a new one.")
        grown = self.but(parts=self.parts | {number: part})
        if (
            max(grown.count, grown.suppressed) > MAX_ADDRESSES
            or grown.size_bytes > MAX_BYTES
            or len(grown.parts) > MAX_PARTS
        ):
            limits = f"{MAX_ADDRESSES:,} addresses, {MAX_BYTES // 10**9} GB and {MAX_PARTS:,} parts"
            raise TooLarge("audience_too_large", f"An audience holds at most {limits}.")
        return grown


def in_buckets(addresses: list[str]) -> list[list[str]]:
    count = _power_of_two(len(addresses) / BUCKET_ADDRESSES / 2, MOST_BUCKETS)
    buckets: list[list[str]] = [[] for _ in range(count)]
    for address in addresses:
        buckets[slice_of(address, count)].append(address)
    return buckets


def slice_of(address: str, slices: int) -> int:
    return crc32(address.encode()) % slices


def _power_of_two(at_least: float, at_most: int) -> int:
    power = 1
    while power < min(at_least, at_most):
        power *= 2
    return power


class Audiences(Collection[Audience]):
    kind = Audience

    def newest(self) -> Selection[Audience]:
        return self._where(order=("-created_at",))

    def samples(self, now: datetime) -> Sequence[Selection[Audience]]:
        return [self.newest()]


class AudienceView(Value, frozen=True):
    id: str
    name: str | None
    kind: str
    count: int = Field(description="Addresses received. Repeats are dropped at planning.")
    parts: int
    sealed: bool
    incomplete: bool = Field(description="Its upload has not been completed, so it can't be booked.")
    keep: tuple[str, ...] = Field(description="The columns that are stored for templates.")
    created_at: datetime
    created_by: str

    @classmethod
    def of(cls, audience: Audience) -> Self:
        derived = {"kind": f"{audience.kind}s", "count": audience.count, "parts": len(audience.parts)}
        return cls.model_validate(dict(audience) | derived | {"created_by": audience.created_by.name})
