"""Which device has each device_id."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.people.devices import Device


class Installation(Record, frozen=True):
    """Its id is the digest of the device_id, so no two devices can have one."""

    collection = "installations"

    device: str  # The digest of the address.


class Installations(Collection[Installation]):
    kind = Installation

    def devices_of(self, installations: Iterable[Installation]) -> list[Device]:
        documents = self.store.firestore.get(Device.collection, [it.device for it in installations])
        return [self.store.decode(Device, document) for document in documents.values()]

    def samples(self, now: datetime) -> Sequence[Selection[Installation]]:
        return [self._where()]
