"""Some of the registry, read into memory and changed there, and then saved in one commit."""

from collections.abc import Collection, Iterable, Iterator

from pushahead.cloud.project import Cloud
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting, requiring, saving
from pushahead.people.consent.announcing import Announcement
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.imports import OLD_ADDRESS, refusals_in
from pushahead.people.installations import Installation, Installations
from pushahead.people.odd_values import odd_remark
from pushahead.people.registry import entry_rules
from pushahead.people.traces import Trace, Traces
from pushahead.people.users import User, Users
from pushahead.values.addresses import digest, mark_of, provider_of
from pushahead.values.errors import Invalid

FORMER_KEPT = 20  # A push to an address from before these gets no further.


class Draft:
    """Every write to an installation goes with one to its device, so the device's version guards both."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud, self._now = cloud, cloud.clock.now()
        self.stored: dict[str, Device] = {}  # By address, as they were read.
        self._changed: dict[str, Device | None] = {}  # None is deleted.
        self._by_installation: dict[str, str] = {}  # These two give addresses, with the changes made so far.
        self._by_former: dict[str, str] = {}
        self._stray: dict[str, Installation] = {}  # Their devices are gone.
        self._stored_traces: dict[str, Trace] = {}
        self._traces: dict[str, Trace] = {}  # With the changes made so far.
        self._users: dict[str, User] = {}
        self._relied_on: set[str] = set()  # The users that a device has a new copy of.
        self._resubscribing: set[str] = set()

    def read(self, addresses: Collection[str], device_ids: Collection[str]) -> None:
        store = self._cloud.store
        self.take(store.get_all(Device, addresses).values())
        installations = store.get_all(Installation, {*map(digest, device_ids)} - self._by_installation.keys())
        self.take(Installations(store).devices_of(installations.values()))
        self._stray = {id: it for id, it in installations.items() if id not in self._by_installation}
        if store.get_all(Installation, self._stray) != self._stray:
            raise Conflict  # A device moved between the two reads.
        unknown = [mark_of(address) for address in addresses if address not in self.stored]
        self.take(Devices(store).having_left([it for it in unknown if it not in self._by_former]).values())
        unnamed = [Trace.id_of_installation(it) for it in device_ids if not self.named(it)]
        self._stored_traces = Traces(store).get_rare([*(it for it in unknown if it not in self._by_former), *unnamed])
        self._traces = dict(self._stored_traces)

    def take(self, devices: Iterable[Device]) -> None:
        for device in devices:
            if self.stored.setdefault(device.id, device).version != device.version:
                raise Conflict
            if device.device_id and self._by_installation.setdefault(digest(device.device_id), device.id) != device.id:
                raise Conflict
            self._by_former |= dict.fromkeys(device.former, device.id)

    def at(self, address: str) -> Device | None:
        return self._changed.get(address, self.stored.get(address))

    def named(self, device_id: str) -> Device | None:
        return self.at(self._by_installation.get(digest(device_id), ""))

    def having_left(self, address: str) -> Device | None:
        return self.at(self._by_former.get(mark_of(address), "")) if self._by_former else None

    def meant_by(self, update: DeviceUpdate) -> Device | None:
        device = (self.named(update.device_id) if update.device_id else None) or self.at(update.address)
        # Another installation may take up an address that a device has left. An import can't vouch for that.
        return device or (self.having_left(update.address) if update.imported or not update.device_id else None)

    def apply(self, update: DeviceUpdate, *, may_move: bool = True) -> Device | None:
        """The device afterwards, or None if `if_user_id` doesn't hold, or there is nothing to apply it to."""
        device = self.meant_by(update)
        if update.if_user_id and not (device and device.user_id == update.if_user_id):
            return None
        if device is None and not self._may_create(update):
            return None
        is_new = device is None
        if device is None or device.id == update.address:
            device = self.revive(update) or Device(
                id=update.address, kind=update.kind, registered_at=self._now, user_unconfirmed=True
            )
        elif update.device_id and update.address and may_move:
            device = self._moved(device, update)
        if _changes_user(update, device):  # Their latest no must stay on the phone, even if it is not copied yet.
            device = self._with_user(device)
        if update.imported:
            after = entry_rules.imported(device, update, self._now, is_new=is_new)
        else:
            after = entry_rules.registered(device, update, self._now)
        if update.address not in ("", after.id) and after.said_no != device.said_no:
            self._resubscribe(update)
        self.put(after := self._with_user(after) if after.user_id != device.user_id else after)
        return after

    def _may_create(self, update: DeviceUpdate) -> bool:
        if update.lost_its_address or update.only_if_registered or (update.imported and not update.address):
            return False
        if not update.address:
            unknown = "is not registered, so the entry needs a token, fid or apns_token"
            if not update.must_not_fail:
                raise Invalid("device_id", unknown)
            update.note(odd_remark("device_id", unknown))
            return False
        if update.imported and self._was_erased(update):
            update.note(OLD_ADDRESS)
            self._keep_refusals(update, _trace_ids(update))
            return False
        return True

    def _traces_of(self, update: DeviceUpdate) -> list[Trace]:
        return [self._traces[id] for id in _trace_ids(update) if id in self._traces] if self._traces else []

    def _was_erased(self, update: DeviceUpdate) -> bool:
        return any(not trace.never_registered for trace in self._traces_of(update))

    def _keep_refusals(self, update: DeviceUpdate, ids: list[str]) -> None:
        """For an import that may not register its address. Its no must hold all the same."""
        if update.refuses:
            self._traces |= {id: self._trace(id).with_refusals(update) for id in ids}
        if update.opted_out:
            self._resubscribe(update)

    def _trace(self, id: str) -> Trace:
        return self._traces.get(id) or Trace(id=id, never_registered=True)

    def _resubscribe(self, update: DeviceUpdate) -> None:
        if provider_of(update.kind) == "fcm":
            self._resubscribing.add(update.address)

    def revive(self, update: DeviceUpdate) -> Device | None:
        """The device at the entry's address, with whatever was refused before at that address or by that device_id."""
        traces = [self._traces.pop(it.id) for it in self._traces_of(update)] if update.address else []
        left = None if self.at(update.address) else self.having_left(update.address)
        if left and left.device_id != update.device_id:
            self._disown(mark_of(update.address))
            traces.append(Trace.of(left, mark_of(update.address)))
        for trace in traces:
            device, there = trace.as_device(update, self._now), self.at(update.address)
            self.put(there.merged(device) if there else device)
        if traces or left:
            self._resubscribe(update)
        return self.at(update.address)

    def _moved(self, device: Device, update: DeviceUpdate) -> Device:
        """At the entry's address, or where it was if an import may not move it."""
        there, was_left = self.at(update.address), self.having_left(update.address)
        has_a_past = was_left or self._was_erased(update)
        if update.imported and (has_a_past or not entry_rules.may_move_by_import(update, device, there)):
            if there and update.refuses:  # Either of the two may be the phone that said no.
                self.put(there.updated(refusals_in(update.changes()), self._now))
            elif not (there or was_left):
                self._keep_refusals(update, [mark_of(update.address)])
            return device
        there = self.revive(update)
        self.remove(device.id)
        moved = device.moved(update.address, there, self._now)
        for mark in list(moved.former)[:-FORMER_KEPT]:
            self._traces[mark] = Trace.of(moved, mark)
        if device.said_no:  # FCM may have carried its subscriptions over.
            self._resubscribe(update)
        return self._with_user(moved.but(former=dict(list(moved.former.items())[-FORMER_KEPT:])))

    def read_users(self, updates: Iterable[DeviceUpdate]) -> None:
        """Reads in one call the users that these entries will need."""
        ids = set[str | None]()
        for update in updates:
            device = self.meant_by(update)
            if device is None or _changes_user(update, device) or update.address not in ("", device.id):
                ids |= {update.user_id, device.user_id if device else None}
        self._read_users([id for id in ids if id])

    def _read_users(self, ids: list[str]) -> None:
        self._users |= {id: User(id=id) for id in ids} | Users(self._cloud.store).get_rare(ids)

    def user(self, id: str) -> User:
        """The commit fails if they have changed since."""
        if id not in self._users:
            self._read_users([id])
        self._relied_on.add(id)
        return self._users[id]

    def _with_user(self, device: Device) -> Device:
        return device.with_copy_of(self.user(device.user_id)) if device.user_id else device

    def put(self, device: Device) -> None:
        self.remove(device.id)
        self._changed[device.id] = device
        if device.device_id:
            self._by_installation[digest(device.device_id)] = device.id
        self._by_former |= dict.fromkeys(device.former, device.id)

    def remove(self, address: str) -> None:
        if device := self.at(address):
            if device.device_id:
                del self._by_installation[digest(device.device_id)]
            for mark in device.former:
                self._by_former.pop(mark, None)
        self._changed[address] = None

    def erase(self, device: Device) -> None:
        self.remove(device.id)
        ids = [*device.marks, *([Trace.id_of_installation(device.device_id)] if device.device_id else [])]
        self._traces |= {id: Trace.of(device, id) for id in ids}

    def trace_choice(self, unregistered: Device) -> bool:
        """Keeps its opt-out or opt-in without registering it. Returns whether that changed anything."""
        wanted = Trace.of(unregistered, mark := mark_of(unregistered.id))
        trace = self._trace(mark)
        if trace.said_no == wanted.said_no:
            return False
        self._traces[mark] = trace.but(
            opted_out=wanted.said_no,
            user_opted_out=False,
            owners=trace.owners or wanted.owners,
            has_used_fcm=trace.has_used_fcm or wanted.has_used_fcm,
        )
        if wanted.has_used_fcm:
            self._resubscribing.add(unregistered.id)
        if trace.never_registered and not (wanted.said_no or trace.categories):
            del self._traces[mark]
        return True

    def leave_behind(self, device: Device) -> None:
        """For a device that has just moved: its refusals stay at the old address, which no longer leads to it."""
        self._disown(mark := mark_of(device.id))
        self._traces[mark] = Trace.of(device, mark)

    def _disown(self, mark: str) -> None:
        if device := self.at(self._by_former.get(mark, "")):
            self.put(device.but(former={it: user for it, user in device.former.items() if it != mark}))

    def devices(self) -> list[Device]:
        """Those to save. One that has moved takes the version of the document that it moves into."""
        devices = []
        for device in filter(None, self._changed.values()):
            before = self.stored.get(device.id)
            devices.append(device.but(version=before and before.version, nonces=before.nonces if before else ()))
        return devices

    def deleted(self) -> list[Device]:
        return [device for address, device in self.stored.items() if not self.at(address)]

    def save(self, *also: Write) -> None:
        """Raises Conflict."""
        announcement = Announcement(
            [*filter(None, map(self.stored.get, self._changed)), *self._stored_traces.values()],
            [*filter(None, self._changed.values()), *self._traces.values()],
            self._cloud,
            resubscribing=self._resubscribing,
        )
        writes = [*map(deleting, self.deleted()), *self._installation_writes(), *self._trace_writes(), *also]
        written = {write.key for write in also}
        checks = [requiring(self._users[id]) for id in sorted(self._relied_on) if User.key(id) not in written]
        announcement.save(self.devices(), *writes, *checks)

    def _trace_writes(self) -> Iterator[Write]:
        yield from (deleting(trace) for id, trace in self._stored_traces.items() if id not in self._traces)
        for id, trace in self._traces.items():
            if trace != self._stored_traces.get(id):
                yield saving(trace) if trace.version else overwriting(trace)

    def _installation_writes(self) -> Iterator[Write]:
        before = {digest(device.device_id): device.id for device in self.stored.values() if device.device_id}
        for id in sorted(before.keys() - self._by_installation.keys()):
            yield deleting(Installation(id=id, device=""))
        for id, address in self._by_installation.items():
            if id not in before:
                yield saving(self._stray.get(id, Installation(id=id, device="")).but(device=digest(address)))
            elif address != before[id]:
                yield overwriting(Installation(id=id, device=digest(address)))


def _changes_user(update: DeviceUpdate, device: Device) -> bool:
    return "user_id" in update.model_fields_set and update.user_id != device.user_id


def _trace_ids(update: DeviceUpdate) -> list[str]:
    return [mark_of(update.address), *([Trace.id_of_installation(update.device_id)] if update.device_id else [])]
