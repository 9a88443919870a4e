"""Some of the registry, read into memory and changed there, and the writes that would store the change."""

from collections.abc import Collection, Iterable, Iterator

from pushahead.cloud.project import Cloud
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting, requiring, saving
from pushahead.people.consent.withdrawals import withdrawing
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import Device
from pushahead.people.installations import Backup, Installation, Move
from pushahead.people.odd_values import odd_remark
from pushahead.people.registry.healing import among, restored, with_copy
from pushahead.people.registry.spellings import merged, other_spellings
from pushahead.people.user_queries import Installations, Moves, Users
from pushahead.people.users import User
from pushahead.values.addresses import canonical_address, digest
from pushahead.values.errors import Invalid, Json


class Draft:
    """Every write to an installation or a backup goes with one to its device, so the device's version guards both."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud, self._now = cloud, cloud.clock.now()
        self.stored: dict[str, Device] = {}  # By address, as they were read.
        self._asked: set[str] = set()  # The addresses that were read, whether or not they were there.
        self._changed: dict[str, Device | None] = {}  # None is deleted.
        self._addresses: dict[str, str] = {}  # By installation, with the changes made so far.
        self._stray: dict[str, Installation] = {}  # The first release erased their devices.
        self._left: dict[str, str] = {}  # The installation that left each address.
        self._moves: dict[str, Move] = {}

    def read(self, addresses: Collection[str], device_ids: Iterable[str], *, late: Collection[str] = ()) -> None:
        """`late` are the addresses to follow, if a device has left them."""
        self.take(self._cloud.store.get_all(Device, addresses).values())
        self._asked.update(addresses)
        unknown = {digest(address): address for address in late if address not in self.stored}
        self._left = {
            unknown[it.id]: it.installation for it in among(Moves(self._cloud.store).every(), unknown).values()
        }
        wanted = {*map(digest, device_ids), *self._left.values()} - self._addresses.keys()
        installations = self._cloud.store.get_all(Installation, wanted)
        self.take(Installations(self._cloud.store).devices_of(installations.values()))
        self._stray = {id: it for id, it in installations.items() if id not in self._addresses}
        if self._cloud.store.get_all(Installation, self._stray) != self._stray:
            raise Conflict  # A device moved between the two reads.

    def merge_spellings(self, tokens: Collection[str]) -> None:
        """After `read`, makes one device of all that are stored under any spelling of each of these APNs tokens."""
        wanted = other_spellings(tokens, self.stored).union(tokens) - self._asked
        self.take(self._cloud.store.get_all(Device, wanted).values())
        families: dict[str, list[Device]] = {canonical_address("apns_token", token): [] for token in tokens}
        for device in self.stored.values():
            address = canonical_address(device.kind, device.id)
            if address in families:
                families[address].append(device)
        for address, family in families.items():
            if any(device.id != address for device in family):
                for device in family:
                    self.remove(device.id)
                self.put(merged(family, address))

    def take(self, devices: Iterable[Device]) -> None:
        for device in restored(list(devices), self._cloud):
            if (earlier := self.stored.setdefault(device.id, device)).version != device.version:
                raise Conflict
            if earlier.device_id and self._addresses.setdefault(digest(earlier.device_id), device.id) != device.id:
                raise Conflict

    def at(self, address: str) -> Device | None:
        return self._changed.get(address, self.stored.get(address))

    def named(self, device_id: str) -> Device | None:
        return self.at(self._addresses.get(digest(device_id), ""))

    def meant_by(self, update: DeviceUpdate) -> Device | None:
        if update.device_id:
            return self.named(update.device_id) or self.at(update.address)
        return self.at(update.address) or self.at(self._addresses.get(self._left.get(update.address, ""), ""))

    def apply(self, update: DeviceUpdate, *, may_move: bool = True) -> Device | None:
        """The device afterwards, or None if `if_user_id` doesn't hold, or there is nothing to apply it to."""
        device = self.meant_by(update)
        if update.if_user_id and not (device and device.user_id == update.if_user_id):
            return None
        if device is None:
            if update.lost_its_address or update.only_if_registered or (update.imported and not update.address):
                return None
            if not update.address:
                unknown = "is not registered, so the entry needs a token, fid or apns_token"
                if not update.must_not_fail:
                    raise Invalid("device_id", unknown)
                update.note(odd_remark("device_id", unknown))
                return None
            device = Device(id=update.address, kind=update.kind, registered_at=self._now, user_since=self._now)
        elif update.device_id and update.address not in ("", device.id) and may_move:
            device = self._move(device, update.address, digest(update.device_id))
        try:
            device = device.updated(update, self._now)
        except Invalid as error:  # Too many attributes or categories, with those that are stored.
            if not update.must_not_fail:
                raise
            fault = error.faults[0]
            update.note(odd_remark(field := fault.field.partition(".")[0], fault.message))
            spare = update.opted_out or not update.refuses
            smaller: Json = {"attributes": {}} | ({"categories": {}} if field == "categories" and spare else {})
            device = device.updated(update.model_copy(update=smaller), self._now)
        self.put(device)
        return device

    def put(self, device: Device) -> None:
        self.remove(device.id)
        self._changed[device.id] = device
        if device.device_id:
            self._addresses[digest(device.device_id)] = device.id

    def remove(self, address: str) -> None:
        if (device := self.at(address)) and device.device_id:
            del self._addresses[digest(device.device_id)]
        self._changed[address] = None

    def _move(self, device: Device, address: str, installation: str) -> Device:
        self.remove(device.id)
        self._left[device.id] = installation
        self._moves[device.id] = Move(id=digest(device.id), installation=installation, at=self._now)
        return device.moved(address, self.at(address))

    def copy_users(self) -> list[Write]:
        """Makes the changed devices whole. The writes fail the commit if one of the users has changed meanwhile."""
        joining = [device for device in self._changed.values() if device and not device.whole]
        user_ids = sorted({device.user_id for device in joining if device.user_id})
        users = among(Users(self._cloud.store).every(), user_ids)
        self._changed |= {device.id: with_copy(device, users.get(device.user_id or "")) for device in joining}
        return [requiring(users.get(id) or User(id=id)) for id in user_ids]

    def devices(self) -> list[Device]:
        """Those to save. One that has moved takes the version of the document that it moves into."""
        devices = []
        for device in filter(None, self._changed.values()):
            before = self.stored.get(device.id)
            devices.append(device.but(version=before and before.version, nonces=before.nonces if before else ()))
        return devices

    def other_writes(self) -> list[Write]:
        """What must be committed with `devices()`."""
        pairs = [(self.stored.get(address), after) for address, after in self._changed.items()]
        withdrawn = [address for address, after in self._changed.items() if _withdraws(self.stored.get(address), after)]
        return [
            *(deleting(before) for before, after in pairs if before and not after),
            *(write for before, after in pairs for write in _backing_up(before, after)),
            *self._installation_writes(),
            *map(overwriting, self._moves.values()),
            *withdrawing(withdrawn, self._cloud),
        ]

    def _installation_writes(self) -> Iterator[Write]:
        before = {digest(device.device_id): device.id for device in self.stored.values() if device.device_id}
        for id in sorted(before.keys() - self._addresses.keys()):
            yield deleting(Installation(id=id, device=""))
        for id, address in self._addresses.items():
            if id not in before:
                yield saving(self._stray.get(id, Installation(id=id, device="")).but(device=digest(address)))
            elif address != before[id]:
                yield overwriting(Installation(id=id, device=digest(address)))


def _withdraws(before: Device | None, after: Device | None) -> bool:
    if after is None:
        return before is not None
    return after.allows_less_than(before)


def _backing_up(before: Device | None, after: Device | None) -> list[Write]:
    old, new = Backup.of(before), Backup.of(after)
    if new and new != old:
        return [overwriting(new)]
    return [deleting(old)] if old and not new else []
