"""A request to erase a user or a device, kept until no other document holds them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Self

from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.people.devices import Device
from pushahead.values.addresses import SHORT_HASH_LENGTH, ErasedAt, digest
from pushahead.values.errors import Json


class Erasure(Record, frozen=True):
    """It holds only hashes. Storing it is enough: the sweep does whatever the request leaves undone."""

    collection = "erasures"

    at: datetime
    user: str  # The digest of their id. It is empty when only a device is erased.
    addresses: tuple[str, ...]  # The hashes of their addresses, present and former.
    swept_at: datetime | None = None  # When its first whole pass ended.

    @classmethod
    def of_user(cls, user_id: str, devices: Iterable[Device], *, id: str, now: datetime) -> Self:
        addresses = tuple(hashed for device in devices for hashed in device.hashes)
        return cls(id=id, at=now, user=digest(user_id), addresses=addresses)

    @classmethod
    def of_device(cls, device: Device, *, id: str, now: datetime) -> Self:
        return cls(id=id, at=now, user="", addresses=device.hashes)

    @property
    def hashes(self) -> tuple[str, ...]:
        return (self.user[:SHORT_HASH_LENGTH], *self.addresses) if self.user else self.addresses

    def indexed(self) -> Json:
        return {"at": self.at}


def erased_at(erasures: Iterable[Erasure]) -> ErasedAt:
    """Someone who was erased twice counts from the second time."""
    return {hashed: it.at for it in sorted(erasures, key=lambda it: it.at) for hashed in it.hashes}


class Erasures(Collection[Erasure]):
    kind = Erasure

    def until(self, moment: datetime) -> Selection[Erasure]:
        return self._due("at", moment)

    def samples(self, now: datetime) -> Sequence[Selection[Erasure]]:
        return [self.until(now)]
