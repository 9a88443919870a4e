"""A request to erase everything about a user, kept until no send holds their id."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pushahead.cloud.collections.selection import Collection, Selection
from pushahead.model.records import Record
from pushahead.people.devices import Device
from pushahead.values.errors import Json


class Erasure(Record, frozen=True):
    """It holds only hashes."""

    collection = "erasures"

    at: datetime
    user: str  # The digest of their id. It is empty when only a device is erased.
    addresses: tuple[str, ...]  # The marks of their devices.
    done_until: datetime | None = None  # Sends that finished before this have been dealt with.
    waiting_in: datetime | None = None  # The start of the last pass that had to leave a send for later.
    next_done_until: datetime | None = None  # What `done_until` becomes when that pass ends.

    @classmethod
    def of_device(cls, device: Device, *, id: str, now: datetime) -> Self:
        """For the commit that removes the device. The sweep does the rest."""
        return cls(id=id, at=now, user="", addresses=device.marks)

    @property
    def mark(self) -> str:
        """What `mark_of` gives for their id."""
        return self.user[:12]

    def indexed(self) -> Json:
        return {"at": self.at}


class Erasures(Collection[Erasure]):
    kind = Erasure

    def until(self, moment: datetime) -> Selection[Erasure]:
        return self._due("at", moment)

    def samples(self, now: datetime) -> Sequence[Selection[Erasure]]:
        return [self.until(now)]
