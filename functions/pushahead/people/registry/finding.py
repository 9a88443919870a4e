"""Finds the devices that a look-up or some updates are about."""

from datetime import timedelta

from pushahead.cloud.project import Cloud
from pushahead.cloud.store import retrying
from pushahead.people.attributes import same_attributes
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.registry.draft import Draft
from pushahead.people.registry.healing import healed
from pushahead.values.addresses import canonical_address

# An app calls on every launch. Segments count in days, so a later sighting is stored only this often.
SEEN_EVERY = timedelta(days=1)


class Races:
    """Remembers, from one try to the next, the entries that named the address that their device already had.

    If the device has moved by the next try, such an entry lost a race with the move, and must not move it back.
    """

    def __init__(self) -> None:
        self._at_home: set[tuple[str | None, str]] = set()

    def note(self, update: DeviceUpdate, draft: Draft) -> None:
        if (device := draft.stored.get(update.address)) and update.device_id and device.device_id == update.device_id:
            self._at_home.add((update.device_id, update.address))

    def may_move(self, update: DeviceUpdate, draft: Draft) -> bool:
        return update.address in draft.stored or (update.device_id, update.address) not in self._at_home


def draft_for(updates: list[DeviceUpdate], cloud: Cloud, races: Races) -> Draft:
    draft = Draft(cloud)
    draft.read(
        {update.address for update in updates if update.address},
        {update.device_id for update in updates if update.device_id},
        late={update.address for update in updates if not update.device_id},
    )
    draft.merge_spellings({token for it in updates for token in (it.apns_token, it.as_written) if token})
    for update in updates:
        races.note(update, draft)
    return draft


def look_up(cloud: Cloud, *, address: str | None, device_id: str | None) -> tuple[Draft, Device | None]:
    """With both, the device must have both."""
    draft = Draft(cloud)
    draft.read([address] if address else [], [device_id] if device_id else [])
    if address and not ((found := draft.at(address)) and found.kind != "apns_token"):
        spelt, address = address, canonical_address("apns_token", address)
        draft.merge_spellings({spelt, address})
    device = draft.named(device_id) if device_id else draft.at(address or "")
    return draft, device if device and address in (None, device.id) else None


def find_device(cloud: Cloud, *, address: str | None = None, device_id: str | None = None) -> Device | None:
    device = retrying(lambda: look_up(cloud, address=address, device_id=device_id)[1])
    return healed([device], cloud)[0] if device else None


def only_seen_again(before: Device, after: Device) -> bool:
    same = after.but(registered_at=before.registered_at, last_seen_at=before.last_seen_at) == before
    same = same and same_attributes(before.attributes, after.attributes)
    return same and abs(after.seen_at - before.seen_at) < SEEN_EVERY
