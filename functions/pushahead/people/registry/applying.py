"""Finds the device that an entry is about in a work, creates, revives or moves it, and applies the entry to it."""

from collections.abc import Iterable

from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.imports import OLD_ADDRESS, opt_outs_in
from pushahead.people.lenient import left_out_warning
from pushahead.people.registry import entry_rules
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.tombstones import Tombstone
from pushahead.values.addresses import provider_of, short_hash
from pushahead.values.errors import Invalid

FORMER_KEPT = 20  # A push to an address from before these gets no further.


def read_users_of(work: UnitOfWork, updates: Iterable[DeviceUpdate]) -> None:
    """Reads in one call the users that these entries will need."""
    ids = set[str | None]()
    for update in updates:
        device = work.meant_by(update)
        if device is None or _changes_user(update, device) or update.address not in ("", device.id):
            ids |= {update.user_id, device.user_id if device else None}
    work.read_users([id for id in ids if id])


def apply(work: UnitOfWork, update: DeviceUpdate, *, may_move: bool = True) -> Device | None:
    """The device afterwards, or None if `if_user_id` doesn't hold, or there is nothing to apply it to."""
    device = work.meant_by(update)
    if update.if_user_id and not (device and device.user_id == update.if_user_id):
        return None
    if device is None and not _may_create(work, update):
        return None
    address = device.id if device else None
    if device is None or device.id == update.address:
        device = revive(work, update) or Device(
            id=update.address, kind=update.kind, registered_at=work.now, user_unconfirmed=True
        )
    elif update.device_id and update.address and may_move:
        device = _moved(work, device, update)
    if _changes_user(update, device):  # Their latest no must stay on the phone, even if it is not copied yet.
        device = work.with_user(device)
    if update.imported:
        after = entry_rules.imported(device, update, work.now, is_new=address is None)
    else:
        after = entry_rules.registered(device, update, work.now, is_known=address == device.id)
    if update.address not in ("", after.id) and after.said_no != device.said_no:
        _resubscribe(work, update)
    work.put(after := work.with_user(after) if after.user_id != device.user_id else after)
    return after


def _may_create(work: UnitOfWork, update: DeviceUpdate) -> bool:
    if update.lost_its_address or update.only_if_registered or (update.imported and not update.address):
        return False
    if not update.address:
        unknown = "is not registered, so the entry needs a token, fid or apns_token"
        if not update.must_not_fail:
            raise Invalid("device_id", unknown)
        update.warn(left_out_warning("device_id", unknown))
        return False
    if update.imported and _was_erased(work, update):
        update.warn(OLD_ADDRESS)
        _keep_refusals(work, update, _trace_ids(update))
        return False
    return True


def _traces_of(work: UnitOfWork, update: DeviceUpdate) -> list[Tombstone]:
    return [work.tombstones[id] for id in _trace_ids(update) if id in work.tombstones] if work.tombstones else []


def _was_erased(work: UnitOfWork, update: DeviceUpdate) -> bool:
    return any(not trace.never_registered for trace in _traces_of(work, update))


def _keep_refusals(work: UnitOfWork, update: DeviceUpdate, ids: list[str]) -> None:
    """For an import that may not register its address. Its no must hold all the same."""
    if update.has_opt_out:
        work.tombstones |= {id: work.tombstone(id).with_refusals(update) for id in ids}
    if update.opted_out:
        _resubscribe(work, update)


def _resubscribe(work: UnitOfWork, update: DeviceUpdate) -> None:
    if provider_of(update.kind) == "fcm":
        work.resubscribing.add(update.address)


def revive(work: UnitOfWork, update: DeviceUpdate) -> Device | None:
    """The device at the entry's address, with whatever was refused before at that address or by that device_id."""
    traces = [work.tombstones.pop(it.id) for it in _traces_of(work, update)] if update.address else []
    left = None if work.at(update.address) else work.having_left(update.address)
    if left and left.device_id != update.device_id:
        work.disown(short_hash(update.address))
        traces.append(Tombstone.of(left, short_hash(update.address)))
    for trace in traces:
        device, there = trace.as_device(update, work.now), work.at(update.address)
        work.put(there.merged(device) if there else device)
    if traces or left:
        _resubscribe(work, update)
    return work.at(update.address)


def _moved(work: UnitOfWork, device: Device, update: DeviceUpdate) -> Device:
    """At the entry's address, or where it was if an import may not move it."""
    there, was_left = work.at(update.address), work.having_left(update.address)
    has_a_past = was_left or _was_erased(work, update)
    if update.imported and (has_a_past or not entry_rules.may_move_by_import(update, device, there)):
        if there and update.has_opt_out:  # Either of the two may be the phone that said no.
            work.put(there.updated(opt_outs_in(update.changes()), work.now))
        elif not (there or was_left):
            _keep_refusals(work, update, [short_hash(update.address)])
        return device
    there = revive(work, update)
    work.remove(device.id)
    moved = device.moved(update.address, there, work.now)
    for hashed in list(moved.former)[:-FORMER_KEPT]:
        work.tombstones[hashed] = Tombstone.of(moved, hashed)
    if device.said_no:  # FCM may have carried its subscriptions over.
        _resubscribe(work, update)
    return work.with_user(moved.but(former=dict(list(moved.former.items())[-FORMER_KEPT:])))


def _changes_user(update: DeviceUpdate, device: Device) -> bool:
    return "user_id" in update.model_fields_set and update.user_id != device.user_id


def _trace_ids(update: DeviceUpdate) -> list[str]:
    return [short_hash(update.address), *([Tombstone.id_of_installation(update.device_id)] if update.device_id else [])]
