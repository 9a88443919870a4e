"""What is kept beside the devices. None of it holds an address, so it can safely outlive its device."""

from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.model.records import Record
from pushahead.people.devices import Device
from pushahead.values.addresses import digest
from pushahead.values.errors import Json


class Installation(Record, frozen=True):
    """Says which device has a device_id. Its id is the digest of the device_id, so no two devices can have one."""

    collection = "installations"

    device: str  # The digest of the address.


class Move(Record, frozen=True):
    """An address that a device has left, so that a late entry for it can't register it afresh. Its id is its digest."""

    collection = "moves"

    installation: str
    at: datetime

    def indexed(self) -> Json:
        return {"at": self.at}


class Backup(Record, frozen=True):
    """What a device must not lose when the first release rewrites it. Its id is the digest of the address."""

    collection = "backups"

    device_id: str | None = None
    categories: dict[str, bool] = Field(default_factory=dict)

    @classmethod
    def of(cls, device: Device | None) -> Self | None:
        if device is None or not (device.device_id or device.categories):
            return None
        return cls(id=digest(device.id), device_id=device.device_id, categories=device.categories)
