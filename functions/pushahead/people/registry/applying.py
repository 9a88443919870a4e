"""Finds the device that an entry is about, creates, revives or moves it, and applies the entry to it."""

from pushahead.cloud.context import Cloud
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.imports import OLD_ADDRESS, opt_outs_in
from pushahead.people.lenient import left_out_warning
from pushahead.people.opt_outs import OptOutSource
from pushahead.people.registry import entry_rules
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.tombstones import Tombstone
from pushahead.project.callers import Caller
from pushahead.values.addresses import short_hash
from pushahead.values.errors import Invalid

FORMER_KEPT = 20  # A push to an address from before these gets no further.


class MoveGuard:
    """Remembers, from one try to the next, the entries that named the address that their device already had.

    If the device has moved by the next try, such an entry lost a race with the move, and must not move it back.
    """

    def __init__(self) -> None:
        self._seen_together: set[tuple[str | None, str]] = set()

    def observe(self, update: DeviceUpdate, work: UnitOfWork) -> None:
        device = work.stored.get(update.address)
        if device and update.device_id and device.device_id == update.device_id:
            self._seen_together.add((update.device_id, update.address))

    def may_move(self, update: DeviceUpdate, work: UnitOfWork) -> bool:
        return update.address in work.stored or (update.device_id, update.address) not in self._seen_together


def read_for(updates: list[DeviceUpdate], guard: MoveGuard, cloud: Cloud) -> UnitOfWork:
    """Reads in a few calls the devices, tombstones and users that these entries will need."""
    work = UnitOfWork(cloud)
    work.read({it.address for it in updates if it.address}, {it.device_id for it in updates if it.device_id})
    user_ids = set[str | None]()
    for update in updates:
        guard.observe(update, work)
        device = work.meant_by(update)
        if device is None:
            user_ids.add(update.user_id)
        elif update.changes_user(device.user_id) or update.address not in ("", device.id):
            user_ids |= {update.user_id, device.user_id}
    work.read_users([id for id in user_ids if id])
    return work


def apply(work: UnitOfWork, update: DeviceUpdate, *, may_move: bool, by: Caller) -> Device | None:
    """The device afterwards, or None if `if_user_id` doesn't hold, or there is nothing to apply it to."""
    found = work.meant_by(update)
    if update.if_user_id and not (found and found.user_id == update.if_user_id):
        return None
    if found is None and not _may_create(work, update):
        return None
    device = _at_its_address(work, update, found, may_move=may_move)
    if update.changes_user(device.user_id):  # Their latest no must stay on the phone, even if it is not copied yet.
        device = work.with_user(device)
    if update.imported:
        after = entry_rules.imported(device, update, work.now, is_new=found is None)
    else:
        after = entry_rules.registered(device, update, work.now, is_known=found is not None and found.id == device.id)
    if update.address not in ("", after.id) and after.said_no != device.said_no:
        work.resubscribe(update.kind, update.address)
    if after.user_id != device.user_id:
        after = work.with_user(after)
    if after.opted_out or after.opt_out_source:
        after = after.noting_opt_out(device, OptOutSource(at=work.now, by=by, imported=bool(update.imported)))
    work.put(after)
    return after


def _at_its_address(work: UnitOfWork, update: DeviceUpdate, found: Device | None, *, may_move: bool) -> Device:
    if found is None or found.id == update.address:
        revived = revive(work, update)
        return revived or Device(id=update.address, kind=update.kind, registered_at=work.now, user_unconfirmed=True)
    if update.device_id and update.address and may_move:
        return _moved(work, found, update)
    return found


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
        _keep_opt_outs(work, update, Tombstone.ids_of(update.address, update.device_id))
        return False
    return True


def _tombstones_of(work: UnitOfWork, update: DeviceUpdate) -> list[Tombstone]:
    if not (work.tombstones and update.address):
        return []
    return [work.tombstones[id] for id in Tombstone.ids_of(update.address, update.device_id) if id in work.tombstones]


def _was_erased(work: UnitOfWork, update: DeviceUpdate) -> bool:
    return any(not tombstone.never_registered for tombstone in _tombstones_of(work, update))


def _keep_opt_outs(work: UnitOfWork, update: DeviceUpdate, ids: list[str]) -> None:
    """For an import that may not register its address. Its no must hold all the same."""
    if update.has_opt_out:
        work.tombstones |= {id: work.tombstone(id).with_opt_outs_of(update) for id in ids}
    if update.opted_out:
        work.resubscribe(update.kind, update.address)


def revive(work: UnitOfWork, update: DeviceUpdate) -> Device | None:
    """The device at the entry's address, with every earlier opt-out of that address or that device_id."""
    tombstones = [work.tombstones.pop(it.id) for it in _tombstones_of(work, update)]
    left = None if work.at(update.address) else work.having_left(update.address)
    if left and left.device_id != update.device_id:
        work.disown(short_hash(update.address))
        tombstones.append(Tombstone.of(left, short_hash(update.address)))
    for tombstone in tombstones:
        work.merge(tombstone.as_device(update, work.now))
    if tombstones or left:
        work.resubscribe(update.kind, update.address)
    return work.at(update.address)


def _moved(work: UnitOfWork, device: Device, update: DeviceUpdate) -> Device:
    """At the entry's address, or where it was if an import may not move it."""
    if update.imported and not _import_may_move(work, device, update):
        _opt_out_other_address(work, update)
        return device
    there = revive(work, update)
    work.remove(device.id)
    moved = device.moved(update.address, there, work.now)
    former = list(moved.former.items())
    for hashed, _ in former[:-FORMER_KEPT]:
        work.tombstones[hashed] = Tombstone.of(moved, hashed)
    if device.said_no:  # FCM may have carried its subscriptions over.
        work.resubscribe(update.kind, update.address)
    return work.with_user(moved.but(former=dict(former[-FORMER_KEPT:])))


def _import_may_move(work: UnitOfWork, device: Device, update: DeviceUpdate) -> bool:
    if work.having_left(update.address) or _was_erased(work, update):
        return False
    return entry_rules.may_move_by_import(update, device, work.at(update.address))


def _opt_out_other_address(work: UnitOfWork, update: DeviceUpdate) -> None:
    """The entry's device_id and its address stay apart, and either may be the phone that said no."""
    there = work.at(update.address)
    if there and update.has_opt_out:
        work.put(there.updated(opt_outs_in(update.changes()), work.now))
    elif not (there or work.having_left(update.address)):
        _keep_opt_outs(work, update, [short_hash(update.address)])
