"""Gives older devices what the rule of consent needs: their flags, their place in topics and their former addresses.

Until this has finished a list would not know of older opt-outs, so sends wait for it. It also clears up after the
first release, which stored an APNs token as it was spelt, and erased newer fields from a device that it rewrote.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from pydantic import Field

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, select
from pushahead.cloud.records import Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Conversion, retrying
from pushahead.cloud.writes import Write, deleting
from pushahead.operations.migrations.migration import Migration
from pushahead.people.consent.change_log import ChangeLogEntry
from pushahead.people.consent.suppression import suppression_writes, suppressions_of
from pushahead.people.consent.topics import resubscribing
from pushahead.people.device_queries import Devices, Installations
from pushahead.people.devices import DEVICES_A_COMMIT, Device, Installation
from pushahead.people.erasure.records import Erasure
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import Users
from pushahead.values.addresses import canonical_address, digest, provider_of
from pushahead.values.groups import in_groups

STRAGGLERS_SINCE = timedelta(hours=1)
NOBODY = "-"  # The hash of no user, so that no push follows.


class OldDevice(Device, frozen=True):
    whole: bool = Field(default=False, exclude=True)  # The second release wrote it last.


class OldWithdrawal(ChangeLogEntry, frozen=True):
    old: bool = Field(default=False, exclude=True)


class Move(Record, frozen=True):
    """An address that a device has left. Its id is the address's digest."""

    collection = "moves"

    installation: str
    at: datetime


class Backup(Record, frozen=True):
    """What the first release erased from a device. Its id is the digest of the address."""

    collection = "backups"

    device_id: str | None = None
    categories: dict[str, bool] = Field(default_factory=dict)


class Backups(Collection[Backup]):
    kind = Backup


def _jobs(cloud: Cloud) -> list[Job]:
    moves, withdrawals = _stragglers(cloud, cloud.clock.now())
    devices = Job("devices", select(OldDevice, cloud.store), _convert, by_page=True)
    return [moves, devices, withdrawals, Job("erasures", select(Erasure, cloud.store), _trace_erased)]


def _stragglers(cloud: Cloud, now: datetime) -> list[Job]:
    """Every release leaves a withdrawal when a device opts out."""
    recent = select(OldWithdrawal, cloud.store, ("at", ">=", now - STRAGGLERS_SINCE), order=("at",))
    return [Job("moves", select(Move, cloud.store), _fold_move), Job("withdrawals", recent, _convert_withdrawn)]


def _fold_move(move: Move, cloud: Cloud) -> None:
    store, hashed = cloud.store, move.id[:12]
    owners = Installations(store).devices_of(store.get_all(Installation, [move.installation]).values())
    there = _device_with_hash(hashed, cloud)
    if not (there or owners):  # Its device has been erased, or has merged into another.
        _leave_trace(hashed, cloud, deleting(move))
        return
    device = owners[0] if owners else None
    # An entry for the old address that came since the upgrade will have registered it afresh.
    is_stray = there and not (there.device_id or there.dead) and there.registered_at > move.at
    if device is None or (there and (there.id == device.id or not is_stray)):
        store.commit(deleting(move))
        return
    work = UnitOfWork(cloud)
    work.take([device, *filter(None, [there])])
    same_user = (device.user_since or device.registered_at) < move.at
    former = {hashed: device.hashed_user if same_user else NOBODY} | device.former
    if there:
        work.remove(there.id)
    moved_at = max(device.moved_at or move.at, move.at)
    work.put((device.merged(there) if there else device).but(former=former, moved_at=moved_at))
    work.save(deleting(move))


def _trace_erased(erasure: Erasure, cloud: Cloud) -> None:
    """Its addresses are still in lists, until the sweep has taken them out."""
    left = Devices(cloud.store).having_left(list(erasure.addresses))
    for hashed in erasure.addresses:
        if hashed not in left and not _device_with_hash(hashed, cloud):
            _leave_trace(hashed, cloud)


def _leave_trace(hashed: str, cloud: Cloud, *also: Write) -> None:
    trace = cloud.store.get(Tombstone, hashed) or Tombstone(id=hashed)
    cloud.store.save(trace, *suppression_writes({}, suppressions_of([trace])), *also)


def _convert_withdrawn(withdrawal: OldWithdrawal, cloud: Cloud) -> None:
    if withdrawal.old and not withdrawal.send_id:
        devices = side_by_side(lambda hashed: _device_with_hash(hashed, cloud), withdrawal.hashes)
        _convert(list(filter(None, devices)), cloud)
        cloud.store.save(withdrawal)


def _device_with_hash(hashed: str, cloud: Cloud) -> OldDevice | None:
    """A device's key begins with its hash."""
    first = next(select(OldDevice, cloud.store).found(1, (hashed,)), [])
    return first[0].record() if first and first[0].position[0].startswith(hashed) else None


def _convert(devices: list[OldDevice], cloud: Cloud) -> None:
    due = [it for it in devices if it.said_no or not it.whole or canonical_address(it.kind, it.id) != it.id]
    side_by_side(lambda some: _convert_some(some, cloud), in_groups(due, DEVICES_A_COMMIT), threads=4)


def _convert_some(devices: Sequence[OldDevice], cloud: Cloud) -> None:
    reads = iter([devices])

    def heal_and_flag() -> None:
        latest = next(reads, None) or list(cloud.store.get_all(OldDevice, [it.id for it in devices]).values())
        pairs = zip(latest, _healed(latest, cloud), strict=True)
        _save_flagged([after for before, after in pairs if after.said_no or after != before], cloud)

    retrying(heal_and_flag)
    for device in devices:
        if canonical_address(device.kind, device.id) != device.id:
            retrying(partial(_respell, device.id, cloud))


def _healed(devices: Sequence[OldDevice], cloud: Cloud) -> list[Device]:
    store, incomplete = cloud.store, [device for device in devices if not device.whole]
    backups = Backups(store).get_rare(digest(device.id) for device in incomplete)
    named = store.get_all(Installation, [digest(it.device_id) for it in backups.values() if it.device_id])
    users = Users(store).get_rare({device.user_id for device in incomplete if device.user_id})

    def healed(device: OldDevice) -> Device:
        if backup := backups.get(digest(device.id)):
            # The backup outlived an erased device, and another may have taken the device_id since.
            installation = named.get(digest(backup.device_id or ""))
            device_id = backup.device_id if installation and installation.device == backup.id else None
            device = device.but(
                device_id=device.device_id or device_id, categories=backup.categories | device.categories
            )
        user = users.get(device.user_id or "")
        return device.with_copy_of(user) if user else device

    return [device if device.whole else healed(device) for device in devices]


def _save_flagged(devices: Sequence[Device], cloud: Cloud) -> None:
    """Sends under way know of these refusals already, so they need no withdrawal."""
    if not devices:
        return
    with resubscribing([it.id for it in devices if it.said_no and provider_of(it.kind) == "fcm"], cloud) as writes:
        cloud.store.save_all(devices, *suppression_writes({}, suppressions_of(devices)), *writes)


def _respell(spelling: str, cloud: Cloud) -> None:
    """Merges it with the device at the token's canonical spelling. Of the two, the one that registered last wins."""
    work, address = UnitOfWork(cloud), canonical_address("apns_token", spelling)
    work.take(cloud.store.get_all(Device, [spelling, address]).values())
    if (device := work.at(spelling)) is None:
        return
    family = [device, *filter(None, [work.at(address)])]
    first, *others = sorted(family, key=lambda it: (it.device_id is not None, it.registered_at), reverse=True)
    merged = (first.merged(others[0]) if others else first).but(id=spelling).moved(address, None, cloud.clock.now())
    work.remove(spelling)
    work.put(merged.but(dead=all(it.dead for it in family), registered_at=max(it.registered_at for it in family)))
    work.save()


MIGRATION = Migration(
    number=3,
    conversions=[Conversion(OldWithdrawal, 3, lambda body, _: body.update(old=True))],
    jobs=_jobs,
    stragglers=_stragglers,
)
