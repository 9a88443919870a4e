"""An app registers, reads and erases its own device."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import NONCES_KEPT, retrying
from pushahead.cloud.writes import Write, overwriting, saving
from pushahead.people.apps.registrations import AppCaller, Preferences, Registration
from pushahead.people.attributes import merged_categories, same_attributes
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.erasure.records import Erasure
from pushahead.people.opt_outs import THEIR_APP
from pushahead.people.registry.applying import MoveGuard, apply, read_for, revive
from pushahead.people.registry.finding import find_device, read_device
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.registry.user_changes import patch_user
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import User, UserPatch
from pushahead.project.current import current_settings
from pushahead.values.errors import NotFound, WrongState
from pushahead.values.warnings import ValueWarnings

MAX_DEVICES_A_USER = 100
# From this many on, a user's devices are added one at a time. Sooner would cost every user a record and a write.
ONE_AT_A_TIME_FROM = 10
# An app calls on every launch. Segments count in days, so a later sighting is stored only this often.
SEEN_EVERY = timedelta(days=1)


def put(caller: AppCaller, registration: Registration, cloud: Cloud) -> Preferences:
    settings, guard = current_settings(cloud).values, MoveGuard()
    registration = registration.with_attributes_in(settings.app_attributes)
    if registration.several_addresses and not find_device(cloud, device_id=caller.device_id):
        registration = _with_one_address(registration, cloud)
    device = retrying(lambda: _save(caller, registration, guard, cloud))
    if caller.user_id and registration.categories:
        # Even if the device's copy agrees, since a change from another device may be on its way to it.
        user = patch_user(caller.user_id, UserPatch(categories=registration.categories), cloud, by=THEIR_APP)
        device = device.but(user_categories=user.categories)
    found = ValueWarnings()
    for warning in registration.warnings:
        found.add(warning)
    return Preferences.of(device, settings).model_copy(update={"warnings": found.warnings()})


def read(caller: AppCaller, cloud: Cloud) -> Preferences:
    return Preferences.of(_own(find_device(cloud, device_id=caller.device_id), caller), current_settings(cloud).values)


def erase(caller: AppCaller, cloud: Cloud) -> None:
    found = False

    def attempt() -> None:
        nonlocal found
        work = UnitOfWork(cloud)
        device = read_device(work, device_id=caller.device_id)
        if found and not device:  # Our commit landed, and its reply was lost.
            return
        device = _own(device, caller)
        found = True
        work.erase(device)
        work.save(overwriting(Erasure.of_device(device, id=cloud.new_id(), now=cloud.clock.now())))

    retrying(attempt)


def _with_one_address(registration: Registration, cloud: Cloud) -> Registration:
    """A new installation's opt-out needs a device to hold it. One that a backend has registered comes first."""
    given = list(registration.several_addresses.items())
    kind, address = next((it for it in given if find_device(cloud, address=it[1])), given[0])
    return registration.model_copy(update={kind: address})


def _own(device: Device | None, caller: AppCaller) -> Device:
    if device is None or caller.displaces_user_of(device):
        raise NotFound("not_found", "There is no such device.")
    return device


def _save(caller: AppCaller, registration: Registration, guard: MoveGuard, cloud: Cloud) -> Device:
    asked = caller.update(registration)
    caller = replace(caller, address=asked.address)
    work = read_for([asked], guard, cloud)
    before = work.named(caller.device_id)
    if not (before or asked.address):
        return _save_choices(caller, registration, work)
    may_move = guard.may_move(asked, work)
    claimed = _claim(caller, asked, work, may_move=may_move)
    after = _apply(caller, registration, claimed, work, may_move=may_move)
    also = []
    if caller.user_id:
        if all(device.user_id != caller.user_id for device in claimed.devices):
            also = _take_a_place(work.user(caller.user_id), cloud)
        merged_categories(after.user_categories, registration.categories or {})  # Raises before anything is saved.
    # During a restore even a repeat is news, since the old database may have heard otherwise in between.
    if cloud.config.previous_database or not (before and _only_seen_again(before, after)):
        work.save(*also)
    return after


class _Claimed(NamedTuple):
    """What a call lays claim to, as it was before the call."""

    named: Device | None  # It has the caller's device_id.
    there: Device | None  # It is at the address that the caller's device will have.
    earlier: Device | None  # What the device_id's tombstone held.

    @property
    def devices(self) -> list[Device]:
        return [device for device in (self.named, self.there) if device]


def _claim(caller: AppCaller, asked: DeviceUpdate, work: UnitOfWork, *, may_move: bool) -> _Claimed:
    """Revives what has a tombstone, and drops the attributes that are not the caller's."""
    named = work.named(caller.device_id)
    # Kept apart from what is at the address, so that owning its own opt-outs gives it no right to those.
    tombstone = work.tombstones.pop(Tombstone.id_of_installation(caller.device_id), None)
    earlier = tombstone.as_device(asked, work.now) if tombstone else None
    there = named if named and not (may_move and asked.address) else revive(work, asked)
    claimed = _Claimed(named, there, earlier)
    for device in claimed.devices:
        if not caller.may_keep_attributes_of(device):
            work.put(device.but(attributes={}))
    if earlier:
        work.merge(earlier)
    return claimed


def _apply(
    caller: AppCaller, registration: Registration, claimed: _Claimed, work: UnitOfWork, *, may_move: bool
) -> Device:
    """Applies all of the registration that lifts nobody else's opt-out."""
    named, there, earlier = claimed
    binding = [it for it in (there, earlier) if it and caller.is_bound_by(it)]
    update = caller.update(registration, keeping=[*binding, *filter(caller.displaces_user_of, claimed.devices)])
    update = update.model_copy(update={"last_seen_at": work.now})  # Whatever it changes, the app is running.
    after = apply(work, update, may_move=may_move, by=THEIR_APP)
    assert after  # It has an address, or is registered.
    registration.warn(*update.warnings)
    work.put(after.but(opt_out_owners=caller.owners_after(binding[0] if binding else there, after)))
    if named and named.id != after.id and caller.must_leave_opt_outs_of(named):
        work.leave_behind(named)
    return work.at(after.id) or after


def _only_seen_again(before: Device, after: Device) -> bool:
    times = {name: getattr(before, name) for name in ("registered_at", "last_seen_at", "user_stated_at")}
    same = after.but(**times) == before and same_attributes(before.attributes, after.attributes)
    return same and abs(after.seen_at - before.seen_at) < SEEN_EVERY


def _save_choices(caller: AppCaller, registration: Registration, work: UnitOfWork) -> Device:
    """With no address there is no device to store, so its choices wait in a tombstone until it has one."""
    stored = work.tombstone(Tombstone.id_of_installation(caller.device_id))
    before = stored.as_device(caller.update(registration), work.now)
    update = caller.update(registration, keeping=[before] if caller.is_bound_by(before) else [])
    after = work.with_user(before.updated(update.changes(), work.now))
    after = after.but(opt_out_owners=caller.owners_after(before, after))
    if caller.user_id:
        after = after.but(user_categories=merged_categories(after.user_categories, registration.categories or {}))
    tombstone = Tombstone.of(after, stored.id).but(
        categories=after.categories,
        never_registered=stored.never_registered,
        version=stored.version,
        nonces=stored.nonces,
    )
    if tombstone != stored:
        work.tombstones[tombstone.id] = tombstone
        work.save(work.locking(caller.device_id))
    return after


def _take_a_place(user: User, cloud: Cloud) -> list[Write]:
    """The write changes the user's version, so that of two devices that saw the same count only one is saved."""
    if (count := Devices(cloud.store).listed(user_ids=[user.id]).count()) < ONE_AT_A_TIME_FROM:
        return []
    if count >= MAX_DEVICES_A_USER:
        raise WrongState("too_many_devices", f"The user already has {MAX_DEVICES_A_USER} devices.")
    return [saving(user.but(nonces=(*user.nonces, cloud.new_id())[-NONCES_KEPT:]))]
