"""What the registry knows of some addresses."""

from collections.abc import Collection

from pushahead.cloud.store import Store
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.tombstones import Tombstone, Tombstones
from pushahead.values.addresses import short_hash


def look_up(addresses: Collection[str], store: Store) -> dict[str, Device | Tombstone]:
    """For each, the device that has it, or else the one that has left it, or else its tombstone.

    The reads follow the order in which an address passes through those states, so one that changes is still found.
    """
    found = dict[str, Device | Tombstone](store.get_all(Device, addresses))
    for read in (Devices(store).having_left, Tombstones(store).get_rare):
        if unknown := {short_hash(address): address for address in addresses if address not in found}:
            found |= {unknown[hashed]: record for hashed, record in read(list(unknown)).items()}
    return found
