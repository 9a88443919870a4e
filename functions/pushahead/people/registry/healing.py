"""Gives devices back what the first release erases when it rewrites them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pushahead.cloud.collections.selection import Selection
from pushahead.cloud.project import Cloud
from pushahead.model.records import Record
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.people.installations import Backup, Installation
from pushahead.people.user_queries import Backups, Users
from pushahead.people.users import User
from pushahead.values.addresses import digest

D = TypeVar("D", bound=Device | Scanned)
R = TypeVar("R", bound=Record)


def healed(devices: Sequence[D], cloud: Cloud) -> list[D]:
    """The same devices, in order, each of them whole. It writes nothing, and reads nothing for those that are whole."""
    user_ids = {it.user_id for it in devices if it.user_id and not it.whole}
    users = among(Users(cloud.store).every(), user_ids)
    return [it if it.whole else with_copy(it, users.get(it.user_id or "")) for it in restored(devices, cloud)]


def restored(devices: Sequence[D], cloud: Cloud) -> list[D]:
    """With their own device_id and categories, but not yet with their user's copy."""
    backups = among(Backups(cloud.store).every(), [digest(it.id) for it in devices if not it.whole])
    if not backups:
        return list(devices)
    named = cloud.store.get_all(Installation, [digest(it.device_id) for it in backups.values() if it.device_id])

    def restore(device: D, backup: Backup | None) -> D:
        if backup is None:
            return device
        # The first release leaves the backup when it erases a device, and another may have taken the device_id since.
        installation = named.get(digest(backup.device_id or ""))
        device_id = backup.device_id if installation and installation.device == backup.id else None
        return _but(device, device_id=device_id, categories=backup.categories)

    return [restore(it, backups.get(digest(it.id))) for it in devices]


def with_copy(device: D, user: User | None) -> D:
    attributes, categories = (user.attributes, user.categories) if user else ({}, {})
    return _but(device, user_attributes=attributes, user_categories=categories, whole=True)


def among(records: Selection[R], ids: Collection[str]) -> dict[str, R]:
    """Those who keep no such records shouldn't pay a read for each id."""
    if not ids or (len(ids) > 2 and not records.exists()):
        return {}
    return records.store.get_all(records.kind, ids)


def _but(device: D, **changes: Any) -> D:
    either: Any = device
    changed: D = either.but(**changes) if isinstance(device, Device) else replace(either, **changes)
    return changed
