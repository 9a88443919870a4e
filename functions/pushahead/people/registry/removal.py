"""Takes devices and users out of the registry. Only hashes stay, so that no no is forgotten."""

from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Position
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import batched, deleting, saving, size_of
from pushahead.people.device_queries import Devices
from pushahead.people.devices import DEVICES_A_COMMIT
from pushahead.people.registry.finding import look_up
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.users import Users


def erase_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> bool:
    """Whether there was one."""
    found = False  # A commit's reply can be lost, and then the next try finds nothing.

    def attempt() -> None:
        nonlocal found
        work, device = look_up(cloud, address=address, device_id=device_id)
        if device:
            found = True
            work.erase(device)
            work.save()

    retrying(attempt)
    return found


def erase_user(user_id: str, cloud: Cloud) -> int:
    """How many devices the user had. The record goes after them, so that none is ever left without its refusals."""
    found = _erase_devices_of(user_id, cloud)
    had_record = False

    def erase_record() -> None:
        nonlocal had_record
        if (user := Users(cloud.store).get(user_id)) and not user.erased:
            had_record, remains = True, user.remains()
            cloud.store.commit(saving(remains) if remains else deleting(user))

    retrying(erase_record)
    if had_record:
        found |= _erase_devices_of(user_id, cloud)  # One that joined meanwhile holds a copy of the record.
    return len(found)


def _erase_devices_of(user_id: str, cloud: Cloud) -> set[str]:
    """Their addresses are noted as they are found, since a commit's reply can be lost."""
    found: set[str] = set()

    def erase_some(after: Position | None) -> Position | None:
        theirs = Devices(cloud.store).listed(user_ids=[user_id]).found_first(DEVICES_A_COMMIT, after)
        # Each of a device's traces can be nearly as large as it is.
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
    while after := retrying(partial(erase_some, None)):
        while after:
            after = retrying(partial(erase_some, after))
    return found
