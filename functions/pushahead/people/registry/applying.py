"""Finds the device that an entry is about in a draft, creates, revives or moves it, and applies the entry to it."""

from collections.abc import Iterable

from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.imports import OLD_ADDRESS, refusals_in
from pushahead.people.odd_values import odd_value_warning
from pushahead.people.registry import entry_rules
from pushahead.people.registry.draft import Draft
from pushahead.people.traces import Trace
from pushahead.values.addresses import provider_of, short_hash
from pushahead.values.errors import Invalid

FORMER_KEPT = 20  # A push to an address from before these gets no further.


def read_users_of(draft: Draft, updates: Iterable[DeviceUpdate]) -> None:
    """Reads in one call the users that these entries will need."""
    ids = set[str | None]()
    for update in updates:
        device = draft.meant_by(update)
        if device is None or _changes_user(update, device) or update.address not in ("", device.id):
            ids |= {update.user_id, device.user_id if device else None}
    draft.read_users([id for id in ids if id])


def apply(draft: Draft, update: DeviceUpdate, *, may_move: bool = True) -> Device | None:
    """The device afterwards, or None if `if_user_id` doesn't hold, or there is nothing to apply it to."""
    device = draft.meant_by(update)
    if update.if_user_id and not (device and device.user_id == update.if_user_id):
        return None
    if device is None and not _may_create(draft, update):
        return None
    address = device.id if device else None
    if device is None or device.id == update.address:
        device = revive(draft, update) or Device(
            id=update.address, kind=update.kind, registered_at=draft.now, user_unconfirmed=True
        )
    elif update.device_id and update.address and may_move:
        device = _moved(draft, device, update)
    if _changes_user(update, device):  # Their latest no must stay on the phone, even if it is not copied yet.
        device = draft.with_user(device)
    if update.imported:
        after = entry_rules.imported(device, update, draft.now, is_new=address is None)
    else:
        after = entry_rules.registered(device, update, draft.now, is_known=address == device.id)
    if update.address not in ("", after.id) and after.said_no != device.said_no:
        _resubscribe(draft, update)
    draft.put(after := draft.with_user(after) if after.user_id != device.user_id else after)
    return after


def _may_create(draft: Draft, update: DeviceUpdate) -> bool:
    if update.lost_its_address or update.only_if_registered or (update.imported and not update.address):
        return False
    if not update.address:
        unknown = "is not registered, so the entry needs a token, fid or apns_token"
        if not update.must_not_fail:
            raise Invalid("device_id", unknown)
        update.note(odd_value_warning("device_id", unknown))
        return False
    if update.imported and _was_erased(draft, update):
        update.note(OLD_ADDRESS)
        _keep_refusals(draft, update, _trace_ids(update))
        return False
    return True


def _traces_of(draft: Draft, update: DeviceUpdate) -> list[Trace]:
    return [draft.traces[id] for id in _trace_ids(update) if id in draft.traces] if draft.traces else []


def _was_erased(draft: Draft, update: DeviceUpdate) -> bool:
    return any(not trace.never_registered for trace in _traces_of(draft, update))


def _keep_refusals(draft: Draft, update: DeviceUpdate, ids: list[str]) -> None:
    """For an import that may not register its address. Its no must hold all the same."""
    if update.refuses:
        draft.traces |= {id: draft.trace(id).with_refusals(update) for id in ids}
    if update.opted_out:
        _resubscribe(draft, update)


def _resubscribe(draft: Draft, update: DeviceUpdate) -> None:
    if provider_of(update.kind) == "fcm":
        draft.resubscribing.add(update.address)


def revive(draft: Draft, update: DeviceUpdate) -> Device | None:
    """The device at the entry's address, with whatever was refused before at that address or by that device_id."""
    traces = [draft.traces.pop(it.id) for it in _traces_of(draft, update)] if update.address else []
    left = None if draft.at(update.address) else draft.having_left(update.address)
    if left and left.device_id != update.device_id:
        draft.disown(short_hash(update.address))
        traces.append(Trace.of(left, short_hash(update.address)))
    for trace in traces:
        device, there = trace.as_device(update, draft.now), draft.at(update.address)
        draft.put(there.merged(device) if there else device)
    if traces or left:
        _resubscribe(draft, update)
    return draft.at(update.address)


def _moved(draft: Draft, device: Device, update: DeviceUpdate) -> Device:
    """At the entry's address, or where it was if an import may not move it."""
    there, was_left = draft.at(update.address), draft.having_left(update.address)
    has_a_past = was_left or _was_erased(draft, update)
    if update.imported and (has_a_past or not entry_rules.may_move_by_import(update, device, there)):
        if there and update.refuses:  # Either of the two may be the phone that said no.
            draft.put(there.updated(refusals_in(update.changes()), draft.now))
        elif not (there or was_left):
            _keep_refusals(draft, update, [short_hash(update.address)])
        return device
    there = revive(draft, update)
    draft.remove(device.id)
    moved = device.moved(update.address, there, draft.now)
    for hashed in list(moved.former)[:-FORMER_KEPT]:
        draft.traces[hashed] = Trace.of(moved, hashed)
    if device.said_no:  # FCM may have carried its subscriptions over.
        _resubscribe(draft, update)
    return draft.with_user(moved.but(former=dict(list(moved.former.items())[-FORMER_KEPT:])))


def _changes_user(update: DeviceUpdate, device: Device) -> bool:
    return "user_id" in update.model_fields_set and update.user_id != device.user_id


def _trace_ids(update: DeviceUpdate) -> list[str]:
    return [short_hash(update.address), *([Trace.id_of_installation(update.device_id)] if update.device_id else [])]
