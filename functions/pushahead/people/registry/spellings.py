"""Treats as one device all that the first release stored under different spellings of one APNs token.

Registration merges them for good. Until then a send looks for them, and writes nothing.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import TypeVar

from pushahead.cloud.project import Cloud
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.people.registry.healing import healed
from pushahead.values.addresses import apns_spellings

D = TypeVar("D", bound=Device | Scanned)


def other_spellings(addresses: Collection[str], stored: Mapping[str, Device | Scanned]) -> set[str]:
    """What else must be read, now that `addresses` have been."""
    doubtful = (it for it in addresses if not (found := stored.get(it)) or _may_have_twins(found))
    return {spelling for address in doubtful for spelling in apns_spellings(address)}.difference(addresses)


def family_of(address: str, stored: Mapping[str, Device]) -> list[Device]:
    if (own := stored.get(address)) and own.kind != "apns_token":
        return [own]
    return [it for spelling in apns_spellings(address) if (it := stored.get(spelling)) and it.kind == "apns_token"]


def merged(family: Sequence[Device], address: str) -> Device:
    """A no from any of them wins. Otherwise the one that registered last does."""
    first, *others = sorted(family, key=lambda it: (it.device_id is not None, it.registered_at), reverse=True)
    one = reduce(lambda device, other: device.moved(address, other), others, first.moved(address, None))
    return one.but(dead=all(it.dead for it in family), registered_at=max(it.registered_at for it in family))


def registered(addresses: Collection[str], cloud: Cloud) -> dict[str, Device]:
    """The device that each address reaches, under whatever spelling it is stored."""
    stored = cloud.store.get_all(Device, addresses)
    stored |= cloud.store.get_all(Device, other_spellings(addresses, stored))
    families = {address: family for address in addresses if (family := family_of(address, stored))}
    return {address: it[0] if len(it) == 1 else merged(it, address) for address, it in families.items()}


def once_each(
    devices: Sequence[D],
    cloud: Cloud,
    *,
    wanted: Callable[[Device, Device], bool],
    admits: Callable[[Device], bool] | None,
) -> list[D]:
    """Drops a device if another spelling of it has refused, or gets the push in its place.

    `wanted` gets one spelling and the merged device, and says whether the same send finds that spelling too.
    """
    doubtful = {device.id: device for device in devices if _may_have_twins(device)}
    if not doubtful:
        return list(devices)
    others = cloud.store.get_all(Device, other_spellings(doubtful, doubtful))
    known = others.keys() | doubtful.keys()
    twinned = {id for id in doubtful if len(known & set(apns_spellings(id))) > 1}
    near = {spelling for id in twinned for spelling in apns_spellings(id)} & doubtful.keys()
    stored = {it.id: it for it in healed([*others.values(), *cloud.store.get_all(Device, near).values()], cloud)}

    def speaks_for_all(address: str) -> bool:
        if not (family := family_of(address, stored)):
            return False
        one = healed([merged(family, address)], cloud)[0] if admits else merged(family, address)
        chosen = next((it.id for it in family if it.live and wanted(it, one)), None)
        return chosen == address and one.live and (admits is None or admits(one))

    return [device for device in devices if device.id not in twinned or speaks_for_all(device.id)]


def _may_have_twins(device: Device | Scanned) -> bool:
    return device.kind == "apns_token" and not device.spellings_merged
