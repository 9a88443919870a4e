"""Adds or updates a batch of devices."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, Conflict
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import DEVICES_A_COMMIT, Device
from pushahead.people.registry.applying import MoveGuard, apply, read_for
from pushahead.people.registry.batches import Entry, Outcomes, Placing, counted, entries_of, in_json, record_import
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.views import Registered
from pushahead.project.callers import Caller
from pushahead.project.idempotency import StoredAnswer, id_for, replayed
from pushahead.values.addresses import short_hash
from pushahead.values.groups import in_groups
from pushahead.values.inputs import fingerprint

COMMITS_AT_ONCE = 4  # Firestore needs minutes to spread a collection's load, so more would only be throttled.

Entries = list[Entry[DeviceUpdate]]


def register(
    updates: list[DeviceUpdate],
    cloud: Cloud,
    *,
    key: str | None,
    by: Caller,
    place: Placing | None = None,
    dry_run: bool = False,
) -> Registered:
    answer_id = id_for(key, Device.collection, cloud)
    created_from = fingerprint([(update.kind, update.address, update.changes()) for update in updates]) if key else None
    if earlier := replayed(answer_id, created_from, cloud):
        return Registered.model_validate(earlier.answer)
    batches = list(_batches(entries_of(updates, place or in_json("devices"))))
    if dry_run:
        return counted(updates, _for_each(partial(_dry_run, by=by), batches, cloud))
    if len(updates) > 1:  # What is stored can make an entry wrong, and a request that fails must change nothing.
        _for_each(
            partial(_dry_run, by=by), [batch for batch in batches if any(it.update.can_fail for it in batch)], cloud
        )
    done = counted(updates, _for_each(partial(_upsert, by=by), batches, cloud))
    record_import("devices_imported", updates, done, cloud, by=by)
    if created_from:
        answer = StoredAnswer(
            id=answer_id,
            created_from=created_from,
            created_at=cloud.clock.now(),
            created_by=by,
            answer=done.model_dump(),
        )
        with suppress(Conflict):  # The same request ran twice at once.
            cloud.store.save(answer)
    return done


def _for_each(step: Callable[[Entries, Cloud], Outcomes], batches: list[Entries], cloud: Cloud) -> list[Outcomes]:
    return side_by_side(lambda batch: step(batch, cloud), batches, threads=COMMITS_AT_ONCE)


def _batches(entries: Entries) -> Iterator[Entries]:
    # Opt-outs go in the order of their hashes, so that each commit touches only a few pages of the suppression list.
    groups = sorted(
        _by_device(entries), key=lambda it: short_hash(it[0].update.address) if it[0].update.opted_out else ""
    )
    for some in in_groups(groups, DEVICES_A_COMMIT):
        yield [entry for group in some for entry in group]


def _by_device(entries: Entries) -> Iterable[Entries]:
    """Entries that share an address or a device_id, directly or through others, stay together and in order."""
    parents: dict[str, str] = {}  # A union-find of their names.

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parents[parent]
        return name

    names = [_names(entry.update) for entry in entries]
    for first, *others in names:
        for other in others:
            parents[root(other)] = root(first)
    groups: dict[str, Entries] = {}
    for entry, its_names in zip(entries, names, strict=True):
        groups.setdefault(root(its_names[0]), []).append(entry)
    return groups.values()


def _names(update: DeviceUpdate) -> list[str]:
    names = [f"address {address}"] if (address := update.address) else []
    return [*names, f"device_id {update.device_id}"] if update.device_id else names


def _dry_run(entries: Entries, cloud: Cloud, by: Caller) -> Outcomes:
    _, outcomes = retrying(lambda: _applied(entries, MoveGuard(), cloud, by))
    return outcomes


def _upsert(entries: Entries, cloud: Cloud, by: Caller) -> Outcomes:
    total, guard = Outcomes(), MoveGuard()
    while entries:
        taken, outcomes = retrying(partial(_upsert_some, entries, guard, cloud, by))
        entries = entries[taken:]
        total += outcomes
    return total


def _upsert_some(entries: Entries, guard: MoveGuard, cloud: Cloud, by: Caller) -> tuple[int, Outcomes]:
    """Stores as many entries as fit one commit, and says how many that was."""
    most = DEVICES_A_COMMIT
    while True:
        some = _first(most, entries)
        work, outcomes = _applied(some, guard, cloud, by)
        if most == 1 or work.size() <= COMMIT_BYTES / 2:  # Half is left for all that goes with the devices.
            work.save()
            return len(some), outcomes
        most //= 2


def _first(most: int, entries: Entries) -> Entries:
    """The first entries, up to where they would name more than `most` devices."""
    if len(entries) <= most:
        return entries
    named: set[str] = set()
    for index, entry in enumerate(entries):
        named.add(_names(entry.update)[0])
        if len(named) > most:
            return entries[:index]
    return entries


def _applied(entries: Entries, guard: MoveGuard, cloud: Cloud, by: Caller) -> tuple[UnitOfWork, Outcomes]:
    """Nothing is saved yet. A device counts once, however many entries are about it."""
    work = read_for([entry.update for entry in entries], guard, cloud)
    outcomes: dict[str, str] = {}  # By the device's latest address.
    for entry in entries:
        before = work.meant_by(entry.update)
        with entry.placing_errors():
            after = apply(work, entry.update, may_move=guard.may_move(entry.update, work), by=by)
        name = before.id if before else _names(entry.update)[0]
        if after:
            earlier = outcomes.pop(name, None)
            outcomes[after.id] = "created" if earlier == "created" or not before else "updated"
        else:
            outcomes.setdefault(name, "skipped")
    return work, Outcomes(outcomes.values())
