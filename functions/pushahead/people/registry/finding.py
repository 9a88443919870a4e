"""Finds the one device that an address or a device_id stands for."""

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.people.devices import Device
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.values.addresses import canonical_address


def read_device(work: UnitOfWork, *, address: str | None = None, device_id: str | None = None) -> Device | None:
    """An address finds the device that has it, or had it last. With a device_id too, the device must have both."""
    spellings = _spellings_of(address) if address else []
    work.read(spellings, [device_id] if device_id else [])
    if not address:
        return work.named(device_id)
    candidates = [*map(work.at, spellings), *map(work.having_left, spellings)]
    device = next(filter(None, candidates), None)
    return None if device_id and device != work.named(device_id) else device


def find_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> Device | None:
    """As `read_device`, for a caller that changes nothing."""
    return retrying(lambda: read_device(UnitOfWork(cloud), address=address, device_id=device_id))


def is_at(device: Device, address: str | None) -> bool:
    """Whether it has the address now. Tidying up a replaced token must not erase the device that left it."""
    return address is None or device.id in _spellings_of(address)


def _spellings_of(address: str) -> list[str]:
    """For an address of unknown kind: as it is, and as it is stored if it is an APNs token."""
    return list(dict.fromkeys([address, canonical_address("apns_token", address)]))
