"""What one entry does to the device that it is about."""

from contextlib import suppress
from datetime import datetime

from pushahead.people.attributes import names_turned_off, turned_off
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.imports import OLD_ADDRESS, OTHER_USER, importable, opt_outs_in
from pushahead.people.lenient import left_out_warning
from pushahead.values.errors import Invalid, Json

# A backend changes these whether or not the app has been opened.
_PROFILE = frozenset({"tags", "attributes", "categories", "opted_out"})
_IDENTITY = frozenset({"device_id", "user_id"})


def registered(device: Device, update: DeviceUpdate, now: datetime, *, is_known: bool) -> Device:
    """By its app or the backend, which speak for the present. `is_known` if it already had this address."""
    changes = _changes(update)
    unseen = is_known and _only_profile(changes, device)
    changes["last_seen_at"] = update.last_seen_at or (device.seen_at if unseen else now)
    if "user_id" in changes:
        changes["user_unconfirmed"] = False
        if changes["user_id"] == device.user_id:  # A change is dated by `user_since`.
            changes["user_stated_at"] = now
    if update.address == device.id:  # Only an entry that names the address vouches for it.
        changes |= {"kind": update.kind, "dead": False, "registered_at": now, "address_confirmed": True}
    return _updated(device, changes, update, now)


def _only_profile(changes: Json, device: Device) -> bool:
    """Whether it changes nothing but tags, attributes or consent."""
    others = changes.keys() - _PROFILE
    named = any(changes.get(name, {}) != {} for name in _PROFILE)
    if not named or any(changes[name] != getattr(device, name, None) for name in others):
        return False
    # A whole registration that is merely repeated, as at each launch, is a sighting.
    return others <= _IDENTITY or _differs(changes, device)


def _differs(changes: Json, device: Device) -> bool:
    with suppress(Invalid):
        after = device.updated(changes, device.seen_at)
        return any(getattr(after, name) != getattr(device, name) for name in _PROFILE)
    return True


def imported(device: Device, update: DeviceUpdate, now: datetime, *, is_new: bool) -> Device:
    changes = _changes(update)
    if is_for_another_user(update, device):
        update.warn(OTHER_USER)
        return _updated(device, opt_outs_in(changes), update, now)
    if update.address and (device.dead or update.address != device.id):
        update.warn(OLD_ADDRESS)
    if device.user_id and changes.get("user_id", device.user_id) != device.user_id:
        device = device.but(attributes={})  # They came with the last user.
    if device.device_id:  # Its app knows it by that one.
        changes.pop("device_id", None)
    off = device.categories | turned_off(device.user_categories)
    changes = importable(changes, update, device.said_no, off, device.attributes)
    seen_at = update.last_seen_at or device.seen_at
    changes["last_seen_at"] = seen_at if is_new else max(seen_at, device.seen_at)
    if update.address == device.id:
        changes["kind"] = update.kind
    return _updated(device, changes, update, now)


def is_for_another_user(update: DeviceUpdate, device: Device) -> bool:
    """Whether an imported entry names a user that it may not give the phone to."""
    if not update.changes_user(device.user_id):
        return False
    if not device.user_unconfirmed or _has_users_opt_out(device):
        return True
    return bool(device.user_id) and _is_older(update, device)


def may_move_by_import(update: DeviceUpdate, device: Device, there: Device | None) -> bool:
    """To an address that has no past. `there` is what is registered at it."""
    is_newer = update.last_seen_at is not None and update.last_seen_at > device.seen_at
    # A file's token may be from before the one that the app gave us, and pushes to it would be lost.
    may_be_outdated = not is_newer and (device.address_confirmed or _is_older(update, device))
    if (may_be_outdated and not device.dead) or is_for_another_user(update, device):
        return False
    if there is None:
        return True
    is_free = there.user_id == device.user_id or (there.user_id is None and there.user_unconfirmed)
    return is_free and not (there.dead or there.device_id or _has_users_opt_out(there))


def _has_users_opt_out(device: Device) -> bool:
    return device.user_opted_out or bool(names_turned_off(device.user_categories))


def _is_older(update: DeviceUpdate, device: Device) -> bool:
    return update.last_seen_at is not None and update.last_seen_at < device.seen_at


def _changes(update: DeviceUpdate) -> Json:
    changes = update.changes()
    changes.pop("if_user_id", None)
    return changes


def _updated(device: Device, changes: Json, update: DeviceUpdate, now: datetime) -> Device:
    try:
        return device.updated(changes, now)
    except Invalid as error:  # Too many attributes or categories, with those that are stored.
        if not update.must_not_fail:
            raise
        excess = error.errors[0]
    field = excess.field.partition(".")[0]
    update.warn(left_out_warning(field, excess.message))
    changes = changes | {"attributes": {}}
    # If its only no is among the categories, an error is better than dropping that.
    if field == "categories" and (update.opted_out or not update.has_opt_out):
        changes["categories"] = {}
    return device.updated(changes, now)
