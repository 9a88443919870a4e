"""Stores a choice that someone has asked support to make for them, in one commit with its history entry.

Nothing has been heard from the phone itself, so a choice neither revives a dead address nor counts as a sighting.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple, cast

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Write, overwriting, requiring
from pushahead.people.device_input import could_be_user_id
from pushahead.people.device_queries import HASHES_A_QUERY
from pushahead.people.devices import Device
from pushahead.people.opt_outs import OptOutSource
from pushahead.people.registry.finding import read_device
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.registry.user_changes import patch_user
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import User, UserPatch
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.history import CHOICES, Action, Change, History, new_change
from pushahead.project.settings import Category
from pushahead.values.addresses import (
    MAX_ADDRESS_LENGTH,
    AddressKind,
    address_warning,
    canonical_address,
    is_apns_token,
    short_hash,
)
from pushahead.values.errors import Invalid, Json, NotFound
from pushahead.values.groups import in_groups
from pushahead.values.inputs import checked


class Choice(NamedTuple):
    yes: bool
    category: str | None = None  # Otherwise it is about every push.

    @property
    def patch(self) -> UserPatch:
        return checked(UserPatch, self.changes)

    @property
    def changes(self) -> Json:
        return {"opted_out": not self.yes} if self.category is None else {"categories": {self.category: self.yes}}


def choose_for_user(user_id: str, choice: Choice, cloud: Cloud, *, by: Caller) -> None:
    """They need have no device and no record."""
    if not could_be_user_id(user_id):
        raise Invalid("", "That can't be a user id.")
    patch_for_user(user_id, choice.patch, cloud, by=by)


def patch_for_user(user_id: str, patch: UserPatch, cloud: Cloud, *, by: Caller) -> None:
    """With an entry for each choice that it changes."""

    def recording(before: User, after: User) -> list[Write]:
        return [_history_entry("user", user_id, it, cloud, by) for it in _choices_between(before, after, cloud)]

    patch_user(user_id, patch, cloud, by=by, recording=recording)


def _choices_between(before: User, after: User, cloud: Cloud) -> Iterator[Choice]:
    if before.opted_out != after.opted_out:
        yield Choice(yes=not after.opted_out)
    old, new = ({name.casefold(): on for name, on in it.categories.items()} for it in (before, after))
    for name in sorted(old | new):
        if name not in new:  # Taking a choice back leaves them with the category's default.
            yield Choice((current_settings(cloud).rule_of(name) or Category()).default, name)
        elif old.get(name) != new[name]:
            yield Choice(new[name], name)


def choose_for_device(shown: Device, choice: Choice, cloud: Cloud, *, by: Caller) -> None:
    """It follows the device to a new address, but not to a new user."""
    changes = choice.patch.model_dump(exclude_unset=True)

    def attempt() -> None:
        work = UnitOfWork(cloud)
        device = read_device(work, address=shown.id)
        if not device or device.user_id != shown.user_id:
            raise NotFound("not_found", "That device has a new owner or was erased, so it is unchanged. Search again.")
        after = device.updated(changes, work.now)
        if after != device.updated({}, work.now):
            work.put(after.noting_opt_out(device, OptOutSource(at=work.now, by=by)))
            work.save(_history_entry("device", device.id, choice, cloud, by))

    retrying(attempt)


def choose_for_address(text: str, cloud: Cloud, *, yes: bool, by: Caller) -> None:
    """For one that no device has. Only its hash is stored, so it never joins the registry."""
    if not (read := as_address(text)):
        raise Invalid("", "That can't be an address.")
    kind, address = read
    choice = Choice(yes)

    def attempt() -> Device | None:
        work = UnitOfWork(cloud)
        device = read_device(work, address=text)
        unregistered = Device(id=address, kind=kind, registered_at=work.now, opted_out=not yes)
        if not device and _keep_in_tombstone(work, unregistered):
            work.save(requiring(unregistered), _history_entry("address", address, choice, cloud, by))
        return device

    if device := retrying(attempt):  # It has been registered meanwhile.
        if yes:
            raise NotFound("not_found", "That address is now a device's, so it is unchanged. Search again.")
        choose_for_device(device, choice, cloud, by=by)


def _keep_in_tombstone(work: UnitOfWork, unregistered: Device) -> bool:
    """Keeps its opt-out or opt-in without registering it. Returns whether that changed anything."""
    hashed = short_hash(unregistered.id)
    stored, wanted = work.tombstone(hashed), Tombstone.of(unregistered, hashed)
    if stored.said_no == wanted.said_no:
        return False
    if stored.never_registered and not (wanted.said_no or stored.categories):
        del work.tombstones[hashed]
    else:
        work.tombstones[hashed] = stored.but(
            opted_out=wanted.said_no,
            user_opted_out=False,
            owners=stored.owners or wanted.owners,
            has_used_fcm=stored.has_used_fcm or wanted.has_used_fcm,
        )
    work.resubscribe(unregistered.kind, unregistered.id)
    return True


def as_address(text: str) -> tuple[AddressKind, str] | None:
    """Its kind and stored spelling, unless it can't be one. A FID counts as a token, since FCM carries both."""
    kind: AddressKind = "apns_token" if is_apns_token(text) else "token"
    address = canonical_address(kind, text)
    is_malformed = address.split() != [address] or len(address) > MAX_ADDRESS_LENGTH or address_warning(kind, address)
    return None if is_malformed else (kind, address)


def choices_made(hashes: Collection[str], cloud: Cloud) -> list[Change]:
    """For the users and addresses that have these hashes, newest first."""
    found: list[Change] = []
    for some in in_groups(sorted(hashes), HASHES_A_QUERY):
        for page in History(cloud.store).reaching_any(some).in_pages(100):
            found += [entry for entry in page if entry.action in CHOICES]
    return sorted(found, key=lambda entry: entry.at, reverse=True)


def _history_entry(subject: str, name: str, choice: Choice, cloud: Cloud, by: Caller) -> Write:
    if choice.category is None:
        action, facts = f"{subject}_opted_{'in' if choice.yes else 'out'}", {}
    else:
        action, facts = f"category_turned_{'on' if choice.yes else 'off'}", {"category": choice.category}
    entry = new_change(cast(Action, action), cloud, by=by).between({}, facts)
    return overwriting(entry.but(readers=((short_hash(name),),)))
