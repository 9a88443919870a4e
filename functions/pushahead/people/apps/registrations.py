"""What an app may say about its device, and what it may take over from whoever had the device before.

An app proves its user, but only claims its address and its device_id. So the opt-outs stored at an address can be
lifted only by the user or the installation that held it, and nobody inherits another's attributes.
"""

import operator
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field, StrictBool

from pushahead.people.attributes import AttributesPatch, CategoriesPatch, choices_except, names_turned_off
from pushahead.people.device_input import Address, DeviceUpdate, Locale, Platform, TimeZone
from pushahead.people.devices import ONLY_THE_BACKEND, Device, owner_hashes
from pushahead.people.lenient import LenientDeviceInput, left_out_warning
from pushahead.project.settings import Settings
from pushahead.values.addresses import digest
from pushahead.values.errors import ApiWarning, FieldError, Invalid
from pushahead.values.placeholders import is_placeholder


class Registration(LenientDeviceInput, frozen=True, hide_input_in_errors=True):
    """What an app says about its own device. A field that is left out keeps its stored value."""

    token: Address | None = Field(default=None, description="An FCM token. Give one address, if the app has one.")
    fid: Address | None = None
    apns_token: Address | None = None
    platform: Platform | None = None
    locale: Locale | None = None
    time_zone: TimeZone | None = None
    opted_out: StrictBool | None = None
    categories: CategoriesPatch | None = Field(default=None, description="Saved to the user, if there is one.")
    attributes: AttributesPatch | None = Field(default=None, description="Only those in the setting app_attributes.")

    def _names_a_device(self) -> bool:
        return True  # The path does, and a phone that blocks notifications may have no address.

    def with_attributes_in(self, allowed: Collection[str]) -> Self:
        names = [name for name in self.attributes or () if name not in allowed]
        if not names:
            return self
        if not self.has_opt_out:
            raise Invalid.of(
                [FieldError(f"attributes.{name}", "is not in the setting app_attributes") for name in names]
            )
        self.warn(left_out_warning("attributes", "has a name that is not in the setting app_attributes"))
        return self.model_copy(update={"attributes": None})


class Preferences(BaseModel):
    opted_out: bool
    categories: dict[str, bool] = Field(description="Whether each category in the settings is on for this device.")
    warnings: list[ApiWarning] = Field(default_factory=list, exclude_if=operator.not_, description="Absent if none.")

    @classmethod
    def of(cls, device: Device, settings: Settings) -> Self:
        in_force = {name: device.allows(name, category.default) for name, category in settings.categories.items()}
        return cls(opted_out=device.said_no, categories=in_force)


@dataclass(frozen=True)
class AppCaller:
    device_id: str
    user_id: str | None
    address: str = ""  # The one that it claims, if any.

    def update(self, registration: Registration, *, keeping: Collection[Device] = ()) -> DeviceUpdate:
        """The change to the device, less whatever would lift an opt-out of the devices in `keeping`."""
        fields = registration.model_dump(exclude_unset=True, exclude={"attributes", "categories"})
        if any(device.opted_out for device in keeping):
            fields["opted_out"] = True
        choices = registration.categories or {}
        if self.user_id:
            # They go to the user. A no left on the device would beat a yes there, and the switch would seem stuck.
            choices = {name: None for name, on in choices.items() if on is not False}
        kept = names_turned_off(*(device.categories for device in keeping))
        fields["categories"] = choices_except(choices, kept)
        # Null would also clear the attributes that only the backend may set.
        fields["attributes"] = registration.attributes or {}
        # A uid that reads as a placeholder must still displace the device's last user.
        user_id = None if is_placeholder(self.user_id or "") else self.user_id
        update = DeviceUpdate(**fields, device_id=self.device_id, user_id=user_id)
        update.warn(*registration.warnings)
        return update

    def displaces_user_of(self, device: Device) -> bool:
        return device.user_id not in (None, self.user_id)

    def may_keep_attributes_of(self, device: Device) -> bool:
        return device.user_id == self.user_id if device.user_id else device.device_id == self.device_id

    def is_bound_by(self, device: Device) -> bool:
        """Whether it holds opt-outs that are someone else's to lift."""
        names = *owner_hashes(self.device_id, self.user_id), _holder(self.device_id, self.address)
        return _has_opt_out(device) and set(device.owners).isdisjoint(names)

    def owners_after(self, before: Device | None, after: Device) -> tuple[str, ...]:
        """Who may lift the opt-outs at an address, if not its present holder."""
        if before is None:
            return ()
        holder = _holder(self.device_id, before.id)
        if not self.is_bound_by(before):
            # Or the device_id alone would do to sign the user out, and then lift their no at their own address.
            unproved = not self.address and self.displaces_user_of(before) and _has_opt_out(before)
            return (*owner_hashes(None, before.user_id), holder) if unproved else ()
        if holder in before.owners:
            return before.owners
        # With opt-outs from two people, neither may lift the other's.
        more_off = names_turned_off(after.categories) - names_turned_off(before.categories)
        added = more_off or (after.opted_out and not before.opted_out)
        return ONLY_THE_BACKEND if added else before.owners

    def must_leave_opt_outs_of(self, device: Device) -> bool:
        """Whether they stay at the address that a device leaves, in case the caller is not the one who opted out."""
        return self.is_bound_by(device) or (_has_opt_out(device) and self.displaces_user_of(device))


def _holder(device_id: str, address: str) -> str:
    """An owner that only a call with both can match."""
    return digest(f"holder {device_id} {address}")


def _has_opt_out(device: Device) -> bool:
    return device.opted_out or bool(names_turned_off(device.categories))
