"""The one rule for who may get a push. Planning, previews and workers all ask it, and nothing else decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from pushahead.cloud.context import Cloud
from pushahead.people.consent.categories import rule_of
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.people.tombstones import Tombstone
from pushahead.reservations.bookings import Booking
from pushahead.values.addresses import short_hash


@dataclass(frozen=True)
class Rule:
    category: str | None = None
    default: bool = True  # For those who have made no choice about the category.
    for_anyone: bool = False  # It is for whoever has the phone, and says nothing about a person.
    by_address: bool = True  # It names no user, so it was meant for whoever had the address last.

    @classmethod
    def of(cls, booking: Booking, cloud: Cloud) -> Self:
        default = rule_of(booking.category, cloud).default if booking.category else True
        for_anyone = booking.to.source in ("all", "segment") and not booking.template
        return cls(booking.category, default, for_anyone, by_address=not booking.to.has_devices)

    def admits(self, device: Device | Scanned) -> bool:
        return device.live and (self.category is None or device.allows(self.category, self.default))

    def is_for(self, device: Device, address: str, user_id: str | None) -> bool:
        """Whether a push that was meant for this address and user is for whoever has the device now."""
        if self.for_anyone:
            return True
        if user_id:
            return short_hash(user_id) == device.hashed_user
        last_user = device.former.get(short_hash(address)) if self.by_address else None
        return not last_user or last_user == device.hashed_user

    def allows(self, known: Device | Tombstone | None, address: str, user_id: str | None = None) -> bool:
        """`known` is what `look_up` gives for the address."""
        if isinstance(known, Device):
            return self.admits(known) and self.is_for(known, address, user_id)
        return known is None and self.default


def consent_test(booking: Booking, cloud: Cloud) -> Callable[[Device | Scanned], bool] | None:
    """For devices that are found among the live ones. None if all of those pass, so that a query can count them."""
    return Rule.of(booking, cloud).admits if booking.category else None
