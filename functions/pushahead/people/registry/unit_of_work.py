"""A part of the registry that is read into memory, changed there, and saved in one commit.

Every write to an installation goes with one to its device, so the device's version guards both.
"""

from collections.abc import Collection, Iterable, Iterator

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting, requiring, saving, size_of
from pushahead.people.consent.propagation import Records, propagating
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.device_queries import Devices, Installations
from pushahead.people.devices import Device, Installation
from pushahead.people.opt_outs import counting_opt_outs
from pushahead.people.tombstones import Tombstone, Tombstones
from pushahead.people.users import User, Users
from pushahead.values.addresses import AddressKind, digest, provider_of, short_hash


class UnitOfWork:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self.now = cloud.clock.now()
        # As they were read.
        self.stored: dict[str, Device] = {}  # By address.
        self._stored_tombstones: dict[str, Tombstone] = {}
        self._orphans: dict[str, Installation] = {}  # Their devices are gone.
        self._users: dict[str, User] = {}
        # With the changes made so far.
        self._changed: dict[str, Device | None] = {}  # None is deleted.
        self._by_installation: dict[str, str] = {}  # Addresses, by the digest of the device_id.
        self._by_former: dict[str, str] = {}  # Addresses, by the hash of one that the device has left.
        self.tombstones: dict[str, Tombstone] = {}
        self._relied_on: set[str] = set()  # The users that a device has a new copy of.
        self._resubscribe: set[str] = set()

    def read(self, addresses: Collection[str], device_ids: Collection[str]) -> None:
        """Reads the device that has each of these, or else the one that has left it, or else its tombstone."""
        store = self._cloud.store
        self.take(store.get_all(Device, addresses).values())
        self._read_installations(device_ids)
        unknown = [short_hash(address) for address in addresses if address not in self.stored]
        self.take(Devices(store).having_left([it for it in unknown if it not in self._by_former]).values())
        missing = [it for it in unknown if it not in self._by_former]
        missing += [Tombstone.id_of_installation(it) for it in device_ids if not self.named(it)]
        self._stored_tombstones = Tombstones(store).get_rare(missing)
        self.tombstones = dict(self._stored_tombstones)

    def _read_installations(self, device_ids: Collection[str]) -> None:
        store = self._cloud.store
        installations = store.get_all(Installation, {*map(digest, device_ids)} - self._by_installation.keys())
        self.take(Installations(store).devices_of(installations.values()))
        self._orphans = {id: it for id, it in installations.items() if id not in self._by_installation}
        if store.get_all(Installation, self._orphans) != self._orphans:
            raise Conflict  # A device moved between the two reads.

    def read_tombstones(self, ids: Collection[str]) -> None:
        found = Tombstones(self._cloud.store).get_all(ids)
        self._stored_tombstones |= found
        self.tombstones |= found

    def take(self, devices: Iterable[Device]) -> None:
        """Adds devices that have been read. Raises Conflict if they contradict what was read before."""
        for device in devices:
            if self.stored.setdefault(device.id, device).version != device.version:
                raise Conflict
            if device.device_id and self._by_installation.setdefault(digest(device.device_id), device.id) != device.id:
                raise Conflict
            self._by_former |= dict.fromkeys(device.former, device.id)

    def at(self, address: str) -> Device | None:
        return self._changed.get(address, self.stored.get(address))

    def named(self, device_id: str | None) -> Device | None:
        return self.at(self._by_installation.get(digest(device_id), "")) if device_id else None

    def having_left(self, address: str) -> Device | None:
        return self.at(self._by_former.get(short_hash(address), "")) if self._by_former else None

    def meant_by(self, update: DeviceUpdate) -> Device | None:
        if device := self.named(update.device_id) or self.at(update.address):
            return device
        # Another installation may take up an address that a device has left. An import can't vouch for that.
        return self.having_left(update.address) if update.imported or not update.device_id else None

    def read_users(self, ids: list[str]) -> None:
        self._users |= {id: User(id=id) for id in ids} | Users(self._cloud.store).get_rare(ids)

    def user(self, id: str) -> User:
        """The commit fails if they have changed since."""
        if id not in self._users:
            self.read_users([id])
        self._relied_on.add(id)
        return self._users[id]

    def with_user(self, device: Device) -> Device:
        return device.with_copy_of(self.user(device.user_id)) if device.user_id else device

    def put(self, device: Device) -> None:
        self.remove(device.id)
        self._changed[device.id] = device
        if device.device_id:
            self._by_installation[digest(device.device_id)] = device.id
        self._by_former |= dict.fromkeys(device.former, device.id)

    def merge(self, device: Device) -> None:
        """Puts it, merged into whichever device is at its address already."""
        there = self.at(device.id)
        self.put(there.merged(device) if there else device)

    def remove(self, address: str) -> None:
        if device := self.at(address):
            if device.device_id:
                del self._by_installation[digest(device.device_id)]
            for hashed in device.former:
                self._by_former.pop(hashed, None)
        self._changed[address] = None

    def erase(self, device: Device) -> None:
        self.remove(device.id)
        for id in [*device.hashes, *Tombstone.ids_of(None, device.device_id)]:
            self.tombstones[id] = Tombstone.of(device, id)

    def tombstone(self, id: str) -> Tombstone:
        """The one that is there, or else a blank one."""
        return self.tombstones.get(id) or Tombstone(id=id, never_registered=True)

    def resubscribe(self, kind: AddressKind, address: str) -> None:
        """For an address whose topics may be wrong, though no change to a device shows it."""
        if provider_of(kind) == "fcm":
            self._resubscribe.add(address)

    def leave_behind(self, device: Device) -> None:
        """For a device that has just moved: its opt-outs stay at the old address, which no longer leads to it."""
        hashed = short_hash(device.id)
        self.disown(hashed)
        self.tombstones[hashed] = Tombstone.of(device, hashed)

    def disown(self, hashed: str) -> None:
        """Has a device forget an address that it has left."""
        if device := self.at(self._by_former.get(hashed, "")):
            self.put(device.but(former={it: user for it, user in device.former.items() if it != hashed}))

    def size(self) -> int:
        """About how many bytes its devices add to the commit. Firestore counts deleted documents too."""
        return sum(size_of(saving(device)) for device in [*filter(None, self._changed.values()), *self._to_delete()])

    def save(self, *also: Write) -> None:
        """One commit. Raises Conflict."""
        writes = [*map(deleting, self._to_delete()), *self._installation_writes(), *self._tombstone_writes(), *also]
        written = {write.key for write in also}
        writes += [requiring(self._users[id]) for id in sorted(self._relied_on) if User.key(id) not in written]
        devices = self._to_save()
        replaced = [self.stored[address] for address in self._changed if address in self.stored]
        writes += counting_opt_outs(replaced, devices, self._cloud)
        before: Records = [*replaced, *self._stored_tombstones.values()]
        after: Records = [*devices, *self.tombstones.values()]
        with propagating(before, after, self._cloud, resubscribe=self._resubscribe) as more:
            if devices:
                self._cloud.store.save_all(devices, *writes, *more)
            elif writes or more:
                self._cloud.store.commit(*writes, *more)

    def locking(self, device_id: str) -> Write:
        """For a device_id that no device has. Of this commit and one that gives it a device, the later one fails."""
        # This is no device's digest, and a change that makes a new version.
        return saving(self._installation(digest(device_id)).but(device=self._cloud.new_id()))

    def _installation(self, id: str) -> Installation:
        return self._orphans.get(id) or Installation(id=id, device="")

    def _to_save(self) -> list[Device]:
        """One that has moved takes the version of the document that it moves into."""
        devices = []
        for device in filter(None, self._changed.values()):
            before = self.stored.get(device.id)
            version, nonces = (before.version, before.nonces) if before else (None, ())
            is_in_place = (device.version, device.nonces) == (version, nonces)
            devices.append(device if is_in_place else device.but(version=version, nonces=nonces))
        return devices

    def _to_delete(self) -> list[Device]:
        return [device for address, device in self.stored.items() if not self.at(address)]

    def _tombstone_writes(self) -> Iterator[Write]:
        yield from (deleting(it) for id, it in self._stored_tombstones.items() if id not in self.tombstones)
        for id, tombstone in self.tombstones.items():
            if tombstone != self._stored_tombstones.get(id):
                yield saving(tombstone) if tombstone.version else overwriting(tombstone)

    def _installation_writes(self) -> Iterator[Write]:
        before = {digest(device.device_id): device.id for device in self.stored.values() if device.device_id}
        for id in sorted(before.keys() - self._by_installation.keys()):
            yield deleting(Installation(id=id, device=""))
        for id, address in self._by_installation.items():
            if id not in before:
                yield saving(self._installation(id).but(device=digest(address)))
            elif address != before[id]:
                yield overwriting(Installation(id=id, device=digest(address)))
