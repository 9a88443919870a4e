"""What is left of an address that no device has: that it gets nothing, and what it had opted out of."""

import operator
from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.people.attributes import turned_off
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.values.addresses import provider_of, short_hash
from pushahead.values.errors import Json

_INSTALLATION = "installation-"


class Tombstone(Record, frozen=True):
    """Its id is the address's hash. It holds nothing that could name the person."""

    collection = "traces"

    opted_out: bool = False
    categories: dict[str, bool] = Field(default_factory=dict)  # Only those off, once it has had an address.
    # Its user's opt-outs, and their hash.
    user_opted_out: bool = False
    user_categories: dict[str, bool] = Field(default_factory=dict)
    user: str = ""
    owners: tuple[str, ...] = ()  # Who may lift those through an app.
    has_used_fcm: bool = False
    never_registered: bool = Field(default=False, exclude_if=operator.not_)  # It holds choices, and no erasure.

    @staticmethod
    def id_of_installation(device_id: str) -> str:
        """One is also kept under the device_id, since the phone may come back with an address, or get its first."""
        return _INSTALLATION + short_hash(device_id)

    @classmethod
    def ids_of(cls, address: str | None, device_id: str | None) -> list[str]:
        ids = [short_hash(address)] if address else []
        return [*ids, cls.id_of_installation(device_id)] if device_id else ids

    @classmethod
    def of(cls, device: Device, id: str) -> Self:
        tombstone = cls(
            id=id,
            opted_out=device.opted_out,
            categories=turned_off(device.categories),
            user_opted_out=device.user_opted_out,
            user_categories=turned_off(device.user_categories),
            has_used_fcm=device.has_used_fcm and id == short_hash(device.id),
        )
        if tombstone.said_no or tombstone.categories or tombstone.user_categories:
            return tombstone.but(user=device.hashed_user, owners=device.owners)
        return tombstone

    @property
    def is_of_an_address(self) -> bool:
        return not self.id.startswith(_INSTALLATION)

    @property
    def said_no(self) -> bool:
        return self.opted_out or self.user_opted_out

    def indexed(self) -> Json:
        return {"left_out_of_topics": (self.said_no and self.has_used_fcm) or ...}

    def with_opt_outs_of(self, update: DeviceUpdate) -> Self:
        return self.but(
            opted_out=self.opted_out or bool(update.opted_out),
            categories=self.categories | turned_off(update.categories),
            has_used_fcm=self.has_used_fcm or (self.is_of_an_address and provider_of(update.kind) == "fcm"),
        )

    def as_device(self, update: DeviceUpdate, now: datetime) -> Device:
        """If its user comes back with it, their own record speaks for them. Otherwise their no becomes the phone's."""
        device = Device(
            id=update.address,
            kind=update.kind,
            registered_at=now,
            user_unconfirmed=True,
            opted_out=self.opted_out,
            categories=self.categories,
            opt_out_owners=self.owners,
        )
        if update.user_id and short_hash(update.user_id) == self.user:
            return device
        if self.never_registered:  # Nobody was erased, so their no lasts as it does after any sign-out.
            return device.but(user_opted_out=self.user_opted_out, user_categories=self.user_categories)
        return device.but(opted_out=self.said_no, categories=self.categories | self.user_categories)


class Tombstones(Collection[Tombstone]):
    kind = Tombstone

    def left_out_of_topics(self) -> Selection[Tombstone]:
        return self._where(("left_out_of_topics", "==", True))

    def samples(self, now: datetime) -> Sequence[Selection[Tombstone]]:
        return [self.left_out_of_topics()]
