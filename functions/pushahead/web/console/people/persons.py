"""A person as the console shows one: a user with their devices, or a device that has no user."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pushahead.model.project.settings import Category
from pushahead.model.views import Page
from pushahead.people.attributes import allowed
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.erasure import requests as erasure
from pushahead.people.registry.finding import find_device
from pushahead.people.registry.register import register
from pushahead.people.registry.user_changes import patch_user, user_and_devices
from pushahead.people.users import User, UserPatch
from pushahead.results.messages import SentMessage, messages
from pushahead.services import Services
from pushahead.values.errors import Json, NotFound
from pushahead.values.inputs import checked
from pushahead.web.console.pushes.absence import LONGEST_USER_ID_BYTES


class Consent(NamedTuple):
    category: str
    chosen: bool  # Otherwise the category's default applies.
    on: int  # For how many of their devices. Someone who has none counts as one.
    off: int


@dataclass(frozen=True)
class Person:
    user: User | None
    devices: list[Device]

    @property
    def reference(self) -> str:
        """What `referred_to` finds them by."""
        return f"user {self.user.id}" if self.user else f"device {self.devices[0].id}"

    def consent(self, rules: dict[str, Category]) -> list[Consent]:
        """For the categories in the settings, and any other that they have made a choice about."""
        theirs = self.user.categories if self.user else {}
        on_devices = [device.categories for device in self.devices] or [{}]
        chosen = {name.casefold(): name for choices in (theirs, *on_devices) for name in choices}
        found = []
        for key, name in sorted((chosen | {name.casefold(): name for name in rules}).items()):
            on = sum(allowed(name, rules.get(name, Category()).default, theirs, its) for its in on_devices)
            found.append(Consent(name, key in chosen, on, len(on_devices) - on))
        return found

    def messages(self, cloud: Services, *, start: datetime, limit: int, cursor: str | None) -> Page[SentMessage]:
        user_id = self.user.id if self.user else ""
        return messages(user_id, cloud, start=start, until=None, limit=limit, cursor=cursor, owned=self.devices)

    def opt_out(self, devices: list[Device], cloud: Services, *, by: str) -> None:
        _refuse(devices, {"opted_out": True}, cloud, by)

    def turn_off(self, category: str, cloud: Services, *, by: str) -> None:
        choice = {"categories": {category: False}}
        if self.user:
            patch_user(self.user.id, checked(UserPatch, choice), cloud)
        else:
            _refuse(self.devices, choice, cloud, by)

    def erase(self, cloud: Services, *, by: str) -> None:
        if self.user:
            erasure.erase_user(self.user.id, cloud, by=by)
        else:
            erasure.erase_device(cloud, by=by, address=self.devices[0].id)


def matching(text: str, cloud: Services) -> list[Person]:
    """Whoever has it as their user id, or as a device's address or id."""
    devices = find_device(cloud, address=text), find_device(cloud, device_id=text)
    owners = [_user(it.user_id, cloud) if it.user_id else Person(None, [it]) for it in devices if it]
    return list({it.reference: it for it in (_user(text, cloud), *owners) if it}.values())


def referred_to(reference: str, cloud: Services) -> Person | None:
    """A device that has gained a user since is no longer found, so that no button acts on someone who wasn't shown."""
    kind, _, id = reference.partition(" ")
    if kind == "user":
        return _user(id, cloud)
    device = find_device(cloud, address=id) if kind == "device" else None
    return Person(None, [device]) if device and not device.user_id else None


def _user(id: str, cloud: Services) -> Person | None:
    if len(id.encode()) > LONGEST_USER_ID_BYTES:
        return None
    with suppress(NotFound):
        user, devices = user_and_devices(id, cloud)
        return Person(user, sorted(devices, key=lambda device: device.seen_at, reverse=True))
    return None


def _refuse(devices: list[Device], refusal: Json, cloud: Services, by: str) -> None:
    # The device itself hasn't been heard from, so this must neither revive a dead address nor count as a sighting.
    updates = [checked(DeviceUpdate, {it.kind: it.id, "imported": True} | refusal) for it in devices]
    register(updates, cloud, key=None, by=by)
