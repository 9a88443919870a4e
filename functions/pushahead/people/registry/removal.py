"""Takes devices and users out of the registry. Only hashes stay, so that no opt-out is forgotten."""

from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Position
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import batched, deleting, saving, size_of
from pushahead.people.device_queries import Devices
from pushahead.people.devices import DEVICES_A_COMMIT
from pushahead.people.registry.finding import read_device
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.users import Users


def remove_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> bool:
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
