"""A person as the console shows one: a user with their devices, or a device that has no user."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.people.attributes import allowed, names_turned_off
from pushahead.people.devices import Device
from pushahead.people.erasure import requests as erasure
from pushahead.people.registry.choices import Choice, choose_for_device, choose_for_user
from pushahead.people.registry.finding import find_device
from pushahead.people.registry.user_changes import user_and_devices
from pushahead.people.users import User, Users
from pushahead.people.views import WaitingPush
from pushahead.project.callers import Caller
from pushahead.project.settings import Category
from pushahead.results.messages import SentMessage, messages
from pushahead.triggers.waiting import waiting_for
from pushahead.values.addresses import short_hash
from pushahead.values.cursors import Page
from pushahead.values.errors import NotFound
from pushahead.web.console.pushes.absence import LONGEST_USER_ID_BYTES

OUT_OF_DATE = "That page was out of date, so nothing was done. Search for the person again."


class Consent(NamedTuple):
    category: str
    chosen: bool  # Otherwise the category's default applies.
    on: int  # For how many of their devices. Someone who has none counts as one.
    off: int


@dataclass(frozen=True)
class Person:
    user: User | None
    devices: list[Device]
    waiting: list[WaitingPush] = field(default_factory=list)

    @property
    def reference(self) -> str:
        """What `referred_to` finds them by."""
        return f"user {self.user.id}" if self.user else f"device {self.devices[0].id}"

    @property
    def said_no(self) -> bool:
        return self.user.opted_out if self.user else self.devices[0].said_no

    @property
    def hashes(self) -> set[str]:
        of_devices = {hashed for it in self.devices for hashed in it.hashes}
        return of_devices | {short_hash(self.user.id)} if self.user else of_devices

    def consent(self, rules: dict[str, Category]) -> list[Consent]:
        """For the categories in the settings, and any other that they have made a choice about."""
        theirs = self.user.categories if self.user else self.devices[0].user_categories
        on_devices = [device.categories for device in self.devices] or [{}]
        chosen = {name.casefold(): name for choices in (theirs, *on_devices) for name in choices}
        found = []
        for key, name in sorted((chosen | {name.casefold(): name for name in rules}).items()):
            on = sum(allowed(name, rules.get(name, Category()).default, theirs, its) for its in on_devices)
            found.append(Consent(name, key in chosen, on, len(on_devices) - on))
        return found

    def messages(self, cloud: Cloud, *, start: datetime, limit: int, cursor: str | None) -> Page[SentMessage]:
        user_id = self.user.id if self.user else ""
        return messages(user_id, cloud, start=start, until=None, limit=limit, cursor=cursor, owned=self.devices)

    def choose(self, choice: Choice, cloud: Cloud, *, by: Caller) -> None:
        """A user's no covers all their devices. Their yes to a category has to lift each device's no to it."""
        if not self.user:
            choose_for_device(self.devices[0], choice, cloud, by=by)
            return
        choose_for_user(self.user.id, choice, cloud, by=by)
        if choice.yes and choice.category:
            for device in self.devices:
                if choice.category.casefold() in names_turned_off(device.categories):
                    choose_for_device(device, choice, cloud, by=by)

    def erase(self, cloud: Cloud, *, by: Caller) -> None:
        if self.user:
            erasure.erase_user(self.user.id, cloud, by=by)
        else:
            erasure.erase_device(cloud, by=by, address=self.devices[0].id)


def matching(text: str, cloud: Cloud) -> list[Person]:
    """Whoever has it as their user id, or as a device's address or id."""
    devices = find_device(cloud, address=text), find_device(cloud, device_id=text)
    owners = [owner_of(it, cloud) for it in devices if it]
    return list({it.reference: it for it in (_user(text, cloud), *owners) if it}.values())


def owner_of(device: Device, cloud: Cloud) -> Person | None:
    return _user(device.user_id, cloud) if device.user_id else Person(None, [device])


def referred_to(reference: str, cloud: Cloud) -> Person | None:
    """A device that has gained a user since is no longer found, so that no button acts on someone who wasn't shown."""
    kind, _, id = reference.partition(" ")
    if kind == "user":
        return _user(id, cloud)
    device = find_device(cloud, address=id) if kind == "device" else None
    return Person(None, [device]) if device and not device.user_id else None


def _user(id: str, cloud: Cloud) -> Person | None:
    if len(id.encode()) > LONGEST_USER_ID_BYTES:
        return None
    waiting = waiting_for(id, cloud)
    try:
        user, devices = user_and_devices(id, cloud, is_known=bool(waiting))
    except NotFound:
        erased = Users(cloud.store).get(id)  # Their opt-out still holds, so support must be able to see and lift it.
        return Person(erased, []) if erased and erased.opted_out else None
    return Person(user, sorted(devices, key=lambda device: device.seen_at, reverse=True), waiting)
