"""An app registers, reads and erases its own device."""

from dataclasses import replace

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import NONCES_KEPT, retrying
from pushahead.cloud.writes import Write, overwriting, saving
from pushahead.people.apps.registrations import AppCaller, Preferences, Registration
from pushahead.people.attributes import merged_categories
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.erasure.records import Erasure
from pushahead.people.registry.applying import apply, revive
from pushahead.people.registry.finding import Races, find_device, look_up, only_seen_again, work_for
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.registry.user_changes import patch_user
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import User, UserPatch
from pushahead.project.current import current_settings
from pushahead.values.errors import NotFound, WrongState
from pushahead.values.warnings import ValueWarnings

MAX_DEVICES_A_USER = 100
# From this many on, a user's new devices take turns. Sooner would cost every ordinary user a record and a write.
TAKING_TURNS_FROM = 10


def put(caller: AppCaller, registration: Registration, cloud: Cloud) -> Preferences:
    settings, races = current_settings(cloud).values, Races()
    registration = registration.with_attributes_in(settings.app_attributes)
    if registration.several_addresses and not find_device(cloud, device_id=caller.device_id):
        registration = _with_one_address(registration, cloud)
    device = retrying(lambda: _save(caller, registration, races, cloud))
    if caller.user_id and registration.categories:
        # Even if the device's copy agrees, since a change from another device may be on its way to it.
        user = patch_user(caller.user_id, UserPatch(categories=registration.categories), cloud)
        device = device.but(user_categories=user.categories)
    remarks = ValueWarnings()
    for remark in registration.warnings:
        remarks.add(remark)
    return Preferences.of(device, settings).model_copy(update={"warnings": remarks.warnings()})


def read(caller: AppCaller, cloud: Cloud) -> Preferences:
    return Preferences.of(_own(find_device(cloud, device_id=caller.device_id), caller), current_settings(cloud).values)


def erase(caller: AppCaller, cloud: Cloud) -> None:
    found = False

    def attempt() -> None:
        nonlocal found
        work, device = look_up(cloud, address=None, device_id=caller.device_id)
        if found and not device:  # Our commit landed, and its reply was lost.
            return
        device, found = _own(device, caller), True
        work.erase(device)
        work.save(overwriting(Erasure.of_device(device, id=cloud.new_id(), now=cloud.clock.now())))

    retrying(attempt)


def _with_one_address(registration: Registration, cloud: Cloud) -> Registration:
    """A new installation's refusal needs a device to hold it. One that a backend has registered comes first."""
    given = list(registration.several_addresses.items())
    kind, address = next((it for it in given if find_device(cloud, address=it[1])), given[0])
    return registration.model_copy(update={kind: address})


def _own(device: Device | None, caller: AppCaller) -> Device:
    if device is None or caller.displaces_user_of(device):
        raise NotFound("not_found", "There is no such device.")
    return device


def _save(caller: AppCaller, registration: Registration, races: Races, cloud: Cloud) -> Device:
    asked = caller.update(registration)
    caller, work = replace(caller, address=asked.address), work_for([asked], cloud, races)
    may_move, named = races.may_move(asked, work), work.named(caller.device_id)
    if not (named or asked.address):
        return _save_choices(caller, registration, work)
    # Kept apart from what is at the address, so that owning its own refusals gives it no right to those.
    trace = work.tombstones.pop(Tombstone.id_of_installation(caller.device_id), None)
    earlier = trace.as_device(asked, work.now) if trace else None
    there = named if named and not (may_move and asked.address) else revive(work, asked)
    sources = [device for device in (named, there) if device]
    for device in sources:
        if not caller.may_keep_attributes_of(device):
            work.put(device.but(attributes={}))
    if earlier:
        work.put(found.merged(earlier) if (found := work.at(asked.address)) else earlier)
    binding = [it for it in (there, earlier) if it and caller.is_bound_by(it)]
    update = caller.update(registration, keeping=[*binding, *filter(caller.displaces_user_of, sources)])
    update = update.model_copy(update={"last_seen_at": work.now})  # Whatever it changes, the app is running.
    after = apply(work, update, may_move=may_move)
    assert after  # It has an address, or is registered.
    registration.warn(*update.warnings)
    work.put(after.but(opt_out_owners=caller.owners_after(binding[0] if binding else there, after)))
    if named and named.id != after.id and caller.must_leave_refusals_of(named):
        work.leave_behind(named)

    joins = all(device.user_id != caller.user_id for device in sources)
    turn = _take_a_place(work.user(caller.user_id), cloud) if caller.user_id and joins else []
    after = work.at(after.id) or after
    if caller.user_id:
        merged_categories(after.user_categories, registration.categories or {})  # Refuses before anything is saved.
    # During a restore even a repeat is news, since the old database may have heard otherwise in between.
    if cloud.config.previous_database or not (named and only_seen_again(named, after)):
        work.save(*turn)
    return after


def _save_choices(caller: AppCaller, registration: Registration, work: UnitOfWork) -> Device:
    """With no address there is no device to store, so its choices wait in a trace for the device that it becomes."""
    stored = work.tombstone(Tombstone.id_of_installation(caller.device_id))
    before = stored.as_device(caller.update(registration), work.now)
    update = caller.update(registration, keeping=[before] if caller.is_bound_by(before) else [])
    after = work.with_user(before.updated(update.changes(), work.now))
    after = after.but(opt_out_owners=caller.owners_after(before, after))
    if caller.user_id:
        after = after.but(user_categories=merged_categories(after.user_categories, registration.categories or {}))
    kept = {"categories": after.categories, "never_registered": stored.never_registered}
    trace = Tombstone.of(after, stored.id).but(**kept, version=stored.version, nonces=stored.nonces)
    if trace != stored:
        work.tombstones[trace.id] = trace
        work.save(work.holding(caller.device_id))
    return after


def _take_a_place(user: User, cloud: Cloud) -> list[Write]:
    """The write changes the user's version, so that of two devices that saw the same count only one is saved."""
    if (count := Devices(cloud.store).listed(user_ids=[user.id]).count()) < TAKING_TURNS_FROM:
        return []
    if count >= MAX_DEVICES_A_USER:
        raise WrongState("too_many_devices", f"The user already has {MAX_DEVICES_A_USER} devices.")
    return [saving(user.but(nonces=(*user.nonces, cloud.new_id())[-NONCES_KEPT:]))]
