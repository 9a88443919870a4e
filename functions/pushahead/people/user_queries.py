"""Users, and the records that are kept beside the devices."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pushahead.cloud.collections.selection import Collection, Selection
from pushahead.cloud.store import decode
from pushahead.people.devices import Device
from pushahead.people.installations import Backup, Installation, Move
from pushahead.people.users import User


class Users(Collection[User]):
    kind = User

    def every(self) -> Selection[User]:
        return self._where()

    def copying(self) -> Selection[User]:
        return self._where(("copying", "==", True))

    def samples(self, now: datetime) -> Sequence[Selection[User]]:
        return [self.copying()]


class Installations(Collection[Installation]):
    kind = Installation

    def devices_of(self, installations: Iterable[Installation]) -> list[Device]:
        documents = self.store.firestore.get(Device.collection, [it.device for it in installations])
        return [decode(Device, document) for document in documents.values()]

    def samples(self, now: datetime) -> Sequence[Selection[Installation]]:
        return [self._where()]


class Moves(Collection[Move]):
    kind = Move

    def every(self) -> Selection[Move]:
        return self._where()

    def until(self, moment: datetime) -> Selection[Move]:
        return self._due("at", moment)

    def samples(self, now: datetime) -> Sequence[Selection[Move]]:
        return [self.until(now)]


class Backups(Collection[Backup]):
    kind = Backup

    def every(self) -> Selection[Backup]:
        return self._where()

    def samples(self, now: datetime) -> Sequence[Selection[Backup]]:
        return [self.every()]
