"""Erases a user or a device on request: the registry and their own pushes now, and the rest at the daily pass.

The Erasure is saved first, since once the devices are gone only it knows which addresses were theirs.
"""

from contextlib import suppress

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.writes import overwriting
from pushahead.people.device_queries import Devices
from pushahead.people.erasure.records import Erasure, erased_at
from pushahead.people.erasure.search import Progress, search
from pushahead.people.registry.finding import find_device, is_at
from pushahead.people.registry.removal import remove_device, remove_user
from pushahead.project.callers import Caller
from pushahead.project.history import Action, new_change

AT_ONCE_SECONDS = 10.0  # Enough for hundreds of pushes, and well within a caller's timeout.


def erase_user(user_id: str, cloud: Cloud, *, by: Caller, everything: bool = True) -> int:
    """How many devices they had."""
    erasure = None
    if everything:
        devices = list(Devices(cloud.store).of_users([user_id]))
        erasure = cloud.store.save(Erasure.of_user(user_id, devices, id=cloud.new_id(), now=cloud.clock.now()))
    deleted = remove_user(user_id, cloud)
    _record("user_erased", cloud, by=by, devices=deleted, everything=everything)
    if erasure:
        _forget_now(erasure, cloud)
    return deleted


def erase_device(cloud: Cloud, *, by: Caller, address: str | None = None, device_id: str | None = None) -> int:
    """1 if there was one, and otherwise 0."""
    device = find_device(cloud, address=address, device_id=device_id)
    if not device or not is_at(device, address):
        return 0
    erasure = cloud.store.save(Erasure.of_device(device, id=cloud.new_id(), now=cloud.clock.now()))
    deleted = int(remove_device(cloud, address=address, device_id=device_id))
    if deleted:
        _record("device_erased", cloud, by=by, devices=deleted, everything=True)
    _forget_now(erasure, cloud)
    return deleted


def _forget_now(erasure: Erasure, cloud: Cloud) -> None:
    ends_at = cloud.clock.seconds() + AT_ONCE_SECONDS
    with suppress(Unavailable):  # The pass does all of this again.
        for _ in search(erasure.hashes, erased_at([erasure]), Progress(), cloud):
            if cloud.clock.seconds() >= ends_at:
                break


def _record(action: Action, cloud: Cloud, *, by: Caller, devices: int, everything: bool) -> None:
    """It says that someone was erased, and never who."""
    log(Event.ERASED, action=action, devices=devices, everything=everything, by=by.name)
    after = {"devices": 0} | ({"everything": True} if everything else {})
    cloud.store.commit(overwriting(new_change(action, cloud, by=by).between({"devices": devices}, after)))
