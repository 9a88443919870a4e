"""Erases a user or a device on request: the registry and their own pushes now, and the rest at the daily pass.

The Erasure is saved first, since once the devices are gone only it knows which addresses were theirs.
Only hashes stay in the registry, so that no opt-out is forgotten.
"""

from contextlib import suppress
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.queries import Position
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import batched, deleting, overwriting, saving, size_of
from pushahead.people.device_queries import Devices
from pushahead.people.devices import DEVICES_A_COMMIT
from pushahead.people.erasure.records import Erasure, erased_at
from pushahead.people.erasure.search import Progress, search
from pushahead.people.registry.finding import find_device, is_at, read_device
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.users import Users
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
    deleted = int(_remove_device(cloud, address=address, device_id=device_id))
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


def _remove_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> bool:
    """Whether there was one."""
    found = False  # A commit's reply can be lost, and then the next try finds nothing.

    def attempt() -> None:
        nonlocal found
        work = UnitOfWork(cloud)
        if device := read_device(work, address=address, device_id=device_id):
            found = True
            work.erase(device)
            work.save()

    retrying(attempt)
    return found


def remove_user(user_id: str, cloud: Cloud) -> int:
    """How many devices the user had. The record goes after them, so that none is ever left without their opt-outs."""
    found = _remove_devices_of(user_id, cloud)
    had_record = False

    def remove_record() -> None:
        nonlocal had_record
        if (user := Users(cloud.store).get(user_id)) and not user.erased:
            had_record = True
            remains = user.remains()
            cloud.store.commit(saving(remains) if remains else deleting(user))

    retrying(remove_record)
    if had_record:
        found |= _remove_devices_of(user_id, cloud)  # One that joined meanwhile holds a copy of the record.
    return len(found)


def _remove_devices_of(user_id: str, cloud: Cloud) -> set[str]:
    """Their addresses are noted as they are found, since a commit's reply can be lost."""
    found: set[str] = set()

    def remove_some(after: Position | None) -> Position | None:
        theirs = Devices(cloud.store).listed(user_ids=[user_id]).found_first(DEVICES_A_COMMIT, after)
        # Each of a device's tombstones can be nearly as large as it is.
        batches = batched((it.record() for it in theirs), lambda it: size_of(saving(it)) * (2 + len(it.former)))
        if not (devices := next(batches, [])):
            return None
        work = UnitOfWork(cloud)
        work.take(devices)
        for device in devices:
            found.add(device.id)
            work.erase(device)
        work.save()
        return theirs[len(devices) - 1].position

    # The cursor spares Firestore the deleted rows. A device may move behind it, so the last look is from the start.
    while after := retrying(partial(remove_some, None)):
        while after:
            after = retrying(partial(remove_some, after))
    return found
