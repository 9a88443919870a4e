"""Carries over every no that the old database heard after the backup.

The old database may be damaged, which is why it was given up. So nothing is taken from it that could let more pushes
through, and a record that is merely missing there means nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Found, Position, Selection, select
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Store, retrying
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting, saving
from pushahead.people.attributes import choices_except, names_turned_off, turned_off
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.topics import TopicChange
from pushahead.people.device_queries import Devices, Installations
from pushahead.people.devices import Device, Installation
from pushahead.people.erasure.records import Erasure
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.registry.user_changes import copy_to_devices
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import User, Users
from pushahead.project.restores import Restore
from pushahead.values.addresses import digest, short_hash
from pushahead.values.errors import Json

RECORDS_A_PAGE = 200  # Even if every one has changed, a page takes only some seconds.
AFRESH: Json = {"user_id": None, "user_unconfirmed": True, "attributes": None}  # Erased, and then registered again.


def jobs(restore: Restore, old: Store, cloud: Cloud) -> list[Job]:
    """Users come before devices, which take copies of them, and traces before the devices that may replace them."""
    steps: list[tuple[str, Selection[Any], Callable[[Any, Cloud], None]]] = [
        ("users", _ByKey(old, _UserByKey, select(User, old).query), _carry_users),
        ("erasures", select(Erasure, old), partial(_carry_erasures, old)),
        ("traces", select(Tombstone, old), _carry_traces),
        ("devices", select(Device, cloud.store), partial(_carry_devices, restore, old)),
        ("new_devices", select(Device, old), _carry_new_devices),
        ("topics", select(TopicChange, old), _carry_topic_changes),
    ]
    return [Job(name, records, act, by_page=True, page=RECORDS_A_PAGE) for name, records, act in steps]


def _stricter(ours: dict[str, bool], theirs: dict[str, bool]) -> dict[str, bool]:
    """Every no, and a yes only if both have it: taking a yes back is a no, in a category that is off by default."""
    agreed = {name: on for name, on in ours.items() if not on or theirs.get(name)}
    return agreed | choices_except(turned_off(theirs), names_turned_off(ours))


class _UserByKey(User, frozen=True):
    """What remains of an erased user doesn't say whose it is, so here the id is the document's key."""

    hashes_id = False

    user_id: str = Field("", exclude=True)


@dataclass(frozen=True)
class _FoundByKey(Found[_UserByKey]):
    def record(self) -> _UserByKey:
        user = super().record()
        return user.but(id=self.document.key, user_id=user.id)


class _ByKey(Selection[_UserByKey]):
    def found(self, size: int, after: Position | None = None) -> Iterator[list[Found[_UserByKey]]]:
        for page in super().found(size, after):
            yield [_FoundByKey(it.store, it.kind, it.document, it.position) for it in page]


def _users_at(keys: list[str], store: Store) -> dict[str, User]:
    return {key: store.decode(User, it) for key, it in store.firestore.get(User.collection, keys).items()}


def _carry_users(page: list[_UserByKey], cloud: Cloud) -> None:
    def carry(theirs: _UserByKey, ours: User | None) -> None:
        before = ours or User(id=theirs.user_id)
        choices = {
            "opted_out": before.opted_out or theirs.opted_out,
            "categories": _stricter(before.categories, theirs.categories),
        }
        if theirs.erased or before.erased:
            if not (before.erased and before == before.but(**choices)):
                remains = _UserByKey(id=theirs.id, version=before.version, erased=True, **choices)
                cloud.store.commit(saving(remains), *_erasing_user(before.id, cloud))
        elif (after := before.but(**choices)) != before or before.copying:
            copy_to_devices([cloud.store.save(after.but(copying=True))], cloud)

    known = _users_at([it.id for it in page], cloud.store)

    def carry_latest(theirs: _UserByKey) -> None:
        reads = [known]
        retrying(lambda: carry(theirs, (reads.pop() if reads else _users_at([theirs.id], cloud.store)).get(theirs.id)))

    side_by_side(carry_latest, page)


def _erasing_user(user_id: str, cloud: Cloud) -> list[Write]:
    """The daily pass then takes them out of pushes, results and uploads. Each of their devices adds its own."""
    return [overwriting(Erasure.of_user(user_id, (), id=cloud.new_id(), now=cloud.clock.now()))] if user_id else []


def _carry_erasures(old: Store, page: list[Erasure], cloud: Cloud) -> None:
    """Those of the last two days are still on record, and name even a user who had no device."""
    keys = [it.user for it in page if it.user]
    back = _users_at(keys, old)
    users = [user for key, user in _users_at(keys, cloud.store).items() if key not in back and not user.erased]
    cloud.store.write_in_batches(overwriting(it.but(swept_at=None)) for it in page)
    side_by_side(lambda user: cloud.store.commit(_removing(user)), users)


def _removing(user: User) -> Write:
    return saving(remains) if (remains := user.remains()) else deleting(user)


def _carry_traces(page: list[Tombstone], cloud: Cloud) -> None:
    def attempt() -> None:
        work = UnitOfWork(cloud)
        work.read_tombstones([it.id for it in page])
        for theirs in page:
            ours = work.tombstones.get(theirs.id) or theirs.but(version=None, nonces=())
            work.tombstones[theirs.id] = ours.but(
                **_refusals(ours, theirs, of_user=True),
                owners=ours.owners or theirs.owners,
                has_used_fcm=ours.has_used_fcm or theirs.has_used_fcm,
                never_registered=ours.never_registered and theirs.never_registered,
            )
        work.save()

    retrying(attempt)


def _refusals(ours: Device | Tombstone, theirs: Device | Tombstone, *, of_user: bool) -> dict[str, Any]:
    own = {"opted_out": ours.opted_out or theirs.opted_out, "categories": _stricter(ours.categories, theirs.categories)}
    users = {
        "user_opted_out": ours.user_opted_out or theirs.user_opted_out,
        "user_categories": ours.user_categories | turned_off(theirs.user_categories),
    }
    return own | users if of_user else own


def _carry_devices(restore: Restore, old: Store, page: list[Device], cloud: Cloud) -> None:
    known = look_up([it.id for it in page], old)
    # One that has been given a new address here is known there only by its device_id.
    moved = {it.device_id: it.id for it in page if it.device_id and it.id not in known}
    for theirs in Installations(old).devices_of(old.get_all(Installation, map(digest, moved)).values()):
        if theirs.device_id in moved:
            known[moved[theirs.device_id]] = theirs

    def carry(address: str) -> None:
        theirs, work = known[address], UnitOfWork(cloud)
        work.read({address, *([theirs.id] if isinstance(theirs, Device) else [])}, [])
        if not (ours := work.at(address)):
            return
        if isinstance(theirs, Device):
            _follow(ours, theirs, work)
            work.save()
        else:
            work.save(*_meet_trace(ours, theirs, restore, old, work, cloud))

    changed = [it.id for it in page if it.id in known and _differs(it, known[it.id])]
    side_by_side(lambda address: retrying(partial(carry, address)), changed)


def _differs(ours: Device, theirs: Device | Tombstone) -> bool:
    if isinstance(theirs, Tombstone) or (ours.id, ours.user_id, ours.former) != (
        theirs.id,
        theirs.user_id,
        theirs.former,
    ):
        return True
    return ours != ours.but(**_refusals(ours, theirs, of_user=not ours.user_id))


def _follow(ours: Device, theirs: Device, work: UnitOfWork) -> None:
    """To its new address and its new user, unless this database has heard of a later one."""
    device, there = ours, None
    if theirs.id != ours.id and _address_known_at(theirs) >= _address_known_at(ours):
        there = work.at(theirs.id)
        work.remove(ours.id)
        device = ours.moved(theirs.id, there, work.now).but(kind=theirs.kind)
    # A move can merge two records, and so bring in a user who was named long before.
    known_at = max(theirs.user_known_at, theirs.moved_at or theirs.user_known_at)
    if theirs.user_id != device.user_id and known_at >= max(it.user_known_at for it in (ours, there) if it):
        device = work.with_user(device).updated(_change_of_user(device, theirs), work.now)
        device = device.but(user_since=known_at)  # Not now, which would outrank what a second check finds.
    left = {hashed: user for hashed, user in theirs.former.items() if hashed != short_hash(device.id)}
    owners = theirs.opt_out_owners or device.opt_out_owners
    device = device.but(**_refusals(device, theirs, of_user=not device.user_id), opt_out_owners=owners)
    work.put(work.with_user(device.but(former=device.former | left)))


def _address_known_at(device: Device) -> datetime:
    return max(device.registered_at, device.moved_at or device.registered_at)


def _change_of_user(ours: Device, theirs: Device) -> Json:
    if not theirs.user_unconfirmed:
        return {"user_id": theirs.user_id, "user_unconfirmed": False}
    if ours.user_unconfirmed and theirs.user_id:  # An import did it, and may be what the restore is to undo.
        return {}
    return AFRESH


def _meet_trace(
    ours: Device, theirs: Tombstone, restore: Restore, old: Store, work: UnitOfWork, cloud: Cloud
) -> list[Write]:
    """Erases it, unless it has been registered again since. Returns what must be saved with the work."""
    device = ours.but(**_refusals(ours, theirs, of_user=not ours.user_id))
    work.read_tombstones([theirs.id])
    writes: list[Write] = []
    if theirs.never_registered or ours.registered_at >= restore.found_at:
        work.tombstones.pop(theirs.id, None)
        if theirs.never_registered or ours.user_known_at >= restore.found_at:
            work.put(device)
            return []
        work.put(work.with_user(device).updated(AFRESH, work.now).but(user_since=work.now))
    else:
        work.erase(device.but(**_refusals(device, theirs, of_user=True)))
        writes.append(overwriting(Erasure.of_device(ours, id=cloud.new_id(), now=work.now)))
    if (id := ours.user_id) and not (Users(old).get(id) or Devices(old).listed(user_ids=[id]).exists()):
        user = Users(cloud.store).get(id)
        writes += [*_erasing_user(id, cloud), *([_removing(user)] if user and not user.erased else [])]
    return writes


def _carry_new_devices(page: list[Device], cloud: Cloud) -> None:
    """One that registered after the backup is added only if it has said no, since a list can reach its address."""
    refusing = {it.id: it for it in page if it.allows_less_than(None)}

    def add(theirs: Device) -> None:
        work = UnitOfWork(cloud)
        work.read([theirs.id], [theirs.device_id] if theirs.device_id else [])
        if ours := work.at(theirs.id) or (work.named(theirs.device_id) if theirs.device_id else None):
            _follow(ours, theirs, work)
        elif (hashed := short_hash(theirs.id)) in work.tombstones:  # It may have been erased here since.
            work.tombstones[hashed] = work.tombstones[hashed].but(
                **_refusals(work.tombstones[hashed], theirs, of_user=True)
            )
        else:
            work.put(work.with_user(theirs))
        work.save()

    known = cloud.store.get_all(Device, refusing)
    side_by_side(lambda it: retrying(partial(add, it)), [it for id, it in refusing.items() if id not in known])


def _carry_topic_changes(page: list[TopicChange], cloud: Cloud) -> None:
    """FCM has not heard of these yet. Repair starts them."""
    for change in page:
        with suppress(Conflict):  # The backup has it too.
            cloud.store.save(change.but(version=None, nonces=()))
