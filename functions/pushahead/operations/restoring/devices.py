"""Carries over what devices did after the backup: opt-outs, new addresses, sign-outs and erasures."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Selection, select
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Store, retrying
from pushahead.cloud.writes import Conflict, Write, overwriting
from pushahead.operations.restoring.users import RECORDS_A_PAGE, erasing_if_gone, stricter_categories
from pushahead.people.attributes import turned_off
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.topics import TopicChange
from pushahead.people.device_queries import Installations
from pushahead.people.devices import Device, Installation
from pushahead.people.erasure.records import Erasure
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.tombstones import Tombstone
from pushahead.project.restores import Restore
from pushahead.values.addresses import digest, short_hash
from pushahead.values.errors import Json

AFRESH: Json = {"user_id": None, "user_unconfirmed": True, "attributes": None}  # Erased, and then registered again.

R = TypeVar("R", Device, Tombstone)


def jobs(restore: Restore, old: Store, cloud: Cloud) -> list[Job]:
    """Tombstones come before the devices that may replace them."""
    steps: list[tuple[str, Selection[Any], Callable[[Any, Cloud], None]]] = [
        ("traces", select(Tombstone, old), _carry_tombstones),
        ("devices", select(Device, cloud.store), partial(_carry_devices, restore, old)),
        ("new_devices", select(Device, old), _carry_new_devices),
        ("topics", select(TopicChange, old), _carry_topic_changes),
    ]
    return [Job(name, records, act, by_page=True, page=RECORDS_A_PAGE) for name, records, act in steps]


def _carry_tombstones(page: list[Tombstone], cloud: Cloud) -> None:
    retrying(lambda: _merge_tombstones(page, UnitOfWork(cloud)))


def _merge_tombstones(page: list[Tombstone], work: UnitOfWork) -> None:
    work.read_tombstones([it.id for it in page])
    for theirs in page:
        ours = work.tombstones.get(theirs.id) or theirs.but(version=None, nonces=())
        work.tombstones[theirs.id] = _with_opt_outs(ours, theirs, of_user=True).but(
            owners=ours.owners or theirs.owners,
            has_used_fcm=ours.has_used_fcm or theirs.has_used_fcm,
            never_registered=ours.never_registered and theirs.never_registered,
        )
    work.save()


def _with_opt_outs(ours: R, theirs: Device | Tombstone, *, of_user: bool) -> R:
    """`of_user` takes their copy of the user's opt-outs too, for a record that has no user to copy them from."""
    merged = ours.but(
        opted_out=ours.opted_out or theirs.opted_out,
        categories=stricter_categories(ours.categories, theirs.categories),
    )
    if not of_user:
        return merged
    return merged.but(
        user_opted_out=ours.user_opted_out or theirs.user_opted_out,
        user_categories=ours.user_categories | turned_off(theirs.user_categories),
    )


def _carry_devices(restore: Restore, old: Store, page: list[Device], cloud: Cloud) -> None:
    known = _find_in_old(page, old)

    def carry(address: str) -> None:
        theirs, work = known[address], UnitOfWork(cloud)
        work.read({address, theirs.id} if isinstance(theirs, Device) else {address}, [])
        ours = work.at(address)
        if not ours:
            return
        if isinstance(theirs, Device):
            _follow(ours, theirs, work)
            work.save()
        else:
            work.save(*_apply_tombstone(ours, theirs, restore, old, work, cloud))

    changed = [it.id for it in page if it.id in known and _differs(it, known[it.id])]
    side_by_side(lambda address: retrying(partial(carry, address)), changed)


def _find_in_old(devices: list[Device], old: Store) -> dict[str, Device | Tombstone]:
    """By our address. A device that has been given a new address here is known there only by its device_id."""
    known = look_up([it.id for it in devices], old)
    moved = {it.device_id: it.id for it in devices if it.device_id and it.id not in known}
    for theirs in Installations(old).devices_of(old.get_all(Installation, map(digest, moved)).values()):
        if theirs.device_id in moved:
            known[moved[theirs.device_id]] = theirs
    return known


def _differs(ours: Device, theirs: Device | Tombstone) -> bool:
    return (
        isinstance(theirs, Tombstone)
        or (ours.id, ours.user_id, ours.former) != (theirs.id, theirs.user_id, theirs.former)
        or ours != _with_opt_outs(ours, theirs, of_user=not ours.user_id)
    )


def _follow(ours: Device, theirs: Device, work: UnitOfWork) -> None:
    """Takes our device to its new address and its new user, unless this database has heard of a later one."""
    device, there = ours, None
    if theirs.id != ours.id and _address_known_at(theirs) >= _address_known_at(ours):
        there = work.at(theirs.id)
        work.remove(ours.id)
        device = ours.moved(theirs.id, there, work.now).but(kind=theirs.kind)
    # A move can merge two records, and so bring in a user who was named long before.
    known_at = max(theirs.user_known_at, theirs.moved_at or theirs.user_known_at)
    if theirs.user_id != device.user_id and known_at >= max(it.user_known_at for it in (ours, there) if it):
        device = work.with_user(device).updated(_change_of_user(device, theirs), work.now)
        device = device.but(user_since=known_at)  # Not now, which would outrank what a second check finds.
    left = {hashed: user for hashed, user in theirs.former.items() if hashed != short_hash(device.id)}
    owners = theirs.opt_out_owners or device.opt_out_owners
    device = _with_opt_outs(device, theirs, of_user=not device.user_id).but(opt_out_owners=owners)
    work.put(work.with_user(device.but(former=device.former | left)))


def _address_known_at(device: Device) -> datetime:
    return max(device.registered_at, device.moved_at or device.registered_at)


def _change_of_user(ours: Device, theirs: Device) -> Json:
    if not theirs.user_unconfirmed:
        return {"user_id": theirs.user_id, "user_unconfirmed": False}
    if ours.user_unconfirmed and theirs.user_id:  # An import did it, and may be what the restore is to undo.
        return {}
    return AFRESH


def _apply_tombstone(
    ours: Device, theirs: Tombstone, restore: Restore, old: Store, work: UnitOfWork, cloud: Cloud
) -> list[Write]:
    """Erases our device, unless it has been registered again since. Returns what must be saved with the work."""
    device = _with_opt_outs(ours, theirs, of_user=not ours.user_id)
    work.read_tombstones([theirs.id])
    writes: list[Write] = []
    if theirs.never_registered or ours.registered_at >= restore.found_at:
        work.tombstones.pop(theirs.id, None)
        if theirs.never_registered or ours.user_known_at >= restore.found_at:
            work.put(device)
            return []
        work.put(work.with_user(device).updated(AFRESH, work.now).but(user_since=work.now))
    else:
        work.erase(_with_opt_outs(device, theirs, of_user=True))
        writes.append(overwriting(Erasure.of_device(ours, id=cloud.new_id(), now=work.now)))
    if ours.user_id:
        writes += erasing_if_gone(ours.user_id, old, cloud)
    return writes


def _carry_new_devices(page: list[Device], cloud: Cloud) -> None:
    """One that registered after the backup is added only if it has said no, since a list can reach its address."""
    opted_out = {it.id: it for it in page if it.allows_less_than(None)}

    def add(theirs: Device) -> None:
        work = UnitOfWork(cloud)
        work.read([theirs.id], [theirs.device_id] if theirs.device_id else [])
        ours = work.at(theirs.id)
        if not ours and theirs.device_id:
            ours = work.named(theirs.device_id)
        hashed = short_hash(theirs.id)
        if ours:
            _follow(ours, theirs, work)
        elif hashed in work.tombstones:  # It may have been erased here since.
            work.tombstones[hashed] = _with_opt_outs(work.tombstones[hashed], theirs, of_user=True)
        else:
            work.put(work.with_user(theirs))
        work.save()

    known = cloud.store.get_all(Device, opted_out)
    side_by_side(lambda it: retrying(partial(add, it)), [it for id, it in opted_out.items() if id not in known])


def _carry_topic_changes(page: list[TopicChange], cloud: Cloud) -> None:
    """FCM has not heard of these yet. Repair starts them."""
    for change in page:
        with suppress(Conflict):  # The backup has it too.
            cloud.store.save(change.but(version=None, nonces=()))
