"""Finds the devices that a look-up or some updates are about."""

from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.people.attributes import same_attributes
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.registry.applying import read_users_of
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.values.addresses import canonical_address

# An app calls on every launch. Segments count in days, so a later sighting is stored only this often.
SEEN_EVERY = timedelta(days=1)


class Races:
    """Remembers, from one try to the next, the entries that named the address that their device already had.

    If the device has moved by the next try, such an entry lost a race with the move, and must not move it back.
    """

    def __init__(self) -> None:
        self._at_home: set[tuple[str | None, str]] = set()

    def note(self, update: DeviceUpdate, work: UnitOfWork) -> None:
        if (device := work.stored.get(update.address)) and update.device_id and device.device_id == update.device_id:
            self._at_home.add((update.device_id, update.address))

    def may_move(self, update: DeviceUpdate, work: UnitOfWork) -> bool:
        return update.address in work.stored or (update.device_id, update.address) not in self._at_home


def work_for(updates: list[DeviceUpdate], cloud: Cloud, races: Races) -> UnitOfWork:
    work = UnitOfWork(cloud)
    work.read({it.address for it in updates if it.address}, {it.device_id for it in updates if it.device_id})
    read_users_of(work, updates)
    for update in updates:
        races.note(update, work)
    return work


def look_up(cloud: Cloud, *, address: str | None, device_id: str | None) -> tuple[UnitOfWork, Device | None]:
    """An address finds the device that has it, or had it last. With a device_id too, the device must have both."""
    work, spellings = UnitOfWork(cloud), spellings_of(address) if address else []
    work.read(spellings, [device_id] if device_id else [])
    device = next(filter(None, [*map(work.at, spellings), *map(work.having_left, spellings)]), None)
    if device_id and (not address or device != work.named(device_id)):
        device = None if address else work.named(device_id)
    return work, device


def spellings_of(address: str) -> list[str]:
    """For an address of unknown kind: as it is, and as it is stored if it is an APNs token."""
    return list(dict.fromkeys([address, canonical_address("apns_token", address)]))


def find_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> Device | None:
    return retrying(lambda: look_up(cloud, address=address, device_id=device_id)[1])


def only_seen_again(before: Device, after: Device) -> bool:
    times = {name: getattr(before, name) for name in ("registered_at", "last_seen_at", "user_stated_at")}
    same = after.but(**times) == before and same_attributes(before.attributes, after.attributes)
    return same and abs(after.seen_at - before.seen_at) < SEEN_EVERY


def is_at(device: Device, address: str | None) -> bool:
    """Whether it has the address now. Tidying up a replaced token must not erase the device that left it."""
    return address is None or device.id in spellings_of(address)
