"""What is left of an address that no device has any more: that it gets nothing, and what it had refused."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.collections.selection import Collection, Selection
from pushahead.model.records import Record
from pushahead.people.attributes import turned_off
from pushahead.people.devices import Device
from pushahead.values.addresses import AddressKind, mark_of, provider_of
from pushahead.values.errors import Json

_INSTALLATION = "installation-"


class Trace(Record, frozen=True):
    """Its id is the address's mark. It holds nothing that could name the person."""

    collection = "traces"

    said_no: bool = False
    categories: dict[str, bool] = Field(default_factory=dict)  # Only those that were off.
    owners: tuple[str, ...] = ()  # Who may lift those through an app.
    provider: str = ""

    @staticmethod
    def id_of_installation(device_id: str) -> str:
        """A refusal is also kept under the device_id, since the app may come back with a new address."""
        return _INSTALLATION + mark_of(device_id)

    @classmethod
    def of(cls, device: Device, id: str) -> Self:
        off = turned_off(device.categories) | turned_off(device.user_categories)
        owners = device.owners if device.said_no or off else ()
        provider = provider_of(device.kind) if id == mark_of(device.id) else ""
        return cls(id=id, said_no=device.said_no, categories=off, owners=owners, provider=provider)

    @property
    def is_of_an_address(self) -> bool:
        return not self.id.startswith(_INSTALLATION)

    @property
    def refuses(self) -> bool:
        return self.said_no or bool(self.categories)

    def indexed(self) -> Json:
        return {"left_out_of_topics": (self.said_no and self.provider == "fcm") or ...}

    def as_device(self, address: str, kind: AddressKind, now: datetime) -> Device:
        return Device(
            id=address,
            kind=kind,
            registered_at=now,
            user_unconfirmed=True,
            opted_out=self.said_no,
            categories=self.categories,
            refusal_owners=self.owners,
        )


class Traces(Collection[Trace]):
    kind = Trace

    def left_out_of_topics(self) -> Selection[Trace]:
        return self._where(("left_out_of_topics", "==", True))

    def samples(self, now: datetime) -> Sequence[Selection[Trace]]:
        return [self.left_out_of_topics()]
