"""Adds or updates a batch of devices."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, Conflict, saving, size_of
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.devices import DEVICES_A_COMMIT, Device
from pushahead.people.registry.applying import apply
from pushahead.people.registry.batches import Entry, Placing, counted, in_json, naming, record_import
from pushahead.people.registry.finding import Races, work_for
from pushahead.people.registry.unit_of_work import UnitOfWork
from pushahead.people.views import Registered
from pushahead.project.callers import Caller
from pushahead.project.idempotency import StoredAnswer, id_for, replayed
from pushahead.values.addresses import short_hash
from pushahead.values.groups import in_groups
from pushahead.values.inputs import fingerprint

COMMITS_AT_ONCE = 4  # Firestore needs minutes to spread a collection's load, so more would only meet its refusals.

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
    place = place or in_json("devices")
    if any(update.has_opt_out for update in updates):
        for update in updates:
            update.mark_beside_opt_out()
    batches = list(_batches([Entry(it, partial(place, index)) for index, it in enumerate(updates) if not it.left_out]))
    if dry_run:
        rehearsed = side_by_side(lambda it: retrying(partial(_rehearse, it, cloud)), batches, threads=COMMITS_AT_ONCE)
        return counted(updates, **sum(rehearsed, Counter[str]()))
    if len(updates) > 1:
        # What is stored can make an entry wrong, and a refused request must change nothing.
        doubtful = [batch for batch in batches if any(entry.update.may_be_refused for entry in batch)]
        side_by_side(lambda batch: retrying(partial(_rehearse, batch, cloud)), doubtful, threads=COMMITS_AT_ONCE)
    outcomes = side_by_side(lambda batch: _upsert(batch, cloud), batches, threads=COMMITS_AT_ONCE)
    answer = counted(updates, **sum(outcomes, Counter[str]()))
    record_import("devices_imported", updates, answer, cloud, by=by)
    if created_from:
        now = cloud.clock.now()
        with suppress(Conflict):  # The same request ran twice at once.
            cloud.store.save(
                StoredAnswer(
                    id=answer_id, created_from=created_from, created_at=now, created_by=by, answer=answer.model_dump()
                )
            )
    return answer


def _batches(entries: Entries) -> Iterator[Entries]:
    """Entries that share an address or a device_id, directly or through others, stay together and in order."""
    links: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := links.setdefault(name, name)) != name:
            links[name] = links[parent]
            name = links[parent]
        return name

    for entry in entries:
        first, *others = _names(entry.update)
        for other in others:
            links[root(other)] = root(first)
    groups: dict[str, Entries] = {}
    for entry in entries:
        groups.setdefault(root(_names(entry.update)[0]), []).append(entry)
    # Opt-outs go in the order of their flags, so that each commit touches only a few pages of those.
    ordered = sorted(groups.values(), key=lambda it: short_hash(it[0].update.address) if it[0].update.opted_out else "")
    for some in in_groups(ordered, DEVICES_A_COMMIT):
        yield [entry for group in some for entry in group]


def _names(update: DeviceUpdate) -> list[str]:
    names = {"address": update.address, "device_id": update.device_id}
    return [f"{kind} {name}" for kind, name in names.items() if name]


def _rehearse(entries: Entries, cloud: Cloud) -> Counter[str]:
    return _drafted(entries, cloud, Races())[1]


def _upsert(entries: Entries, cloud: Cloud) -> Counter[str]:
    done, races = Counter[str](), Races()
    while entries:
        taken, counts = retrying(partial(_upsert_some, entries, cloud, races))
        entries, done = entries[taken:], done + counts
    return done


def _upsert_some(entries: Entries, cloud: Cloud, races: Races) -> tuple[int, Counter[str]]:
    """Stores as many entries as fit one commit, and says how many that was."""
    most = DEVICES_A_COMMIT
    while True:
        some = _about(most, entries)
        work, counts = _drafted(some, cloud, races)
        # A deleted document counts towards the commit's size. Half is left for all that goes with the devices.
        if most == 1 or sum(size_of(saving(it)) for it in work.devices() + work.deleted()) <= COMMIT_BYTES / 2:
            break
        most //= 2
    work.save()
    return len(some), counts


def _about(most: int, entries: Entries) -> Entries:
    """The first entries, up to where they would name more than `most` devices."""
    named: set[str] = set()
    for index, entry in enumerate(entries):
        named.add(_names(entry.update)[0])
        if len(named) > most:
            return entries[:index]
    return entries


def _drafted(entries: Entries, cloud: Cloud, races: Races) -> tuple[UnitOfWork, Counter[str]]:
    work = work_for([entry.update for entry in entries], cloud, races)
    outcomes: dict[str, str] = {}  # By the device's latest address.
    for update, place in entries:
        before = work.meant_by(update)
        with naming(place):
            after = apply(work, update, may_move=races.may_move(update, work))
        name = before.id if before else _names(update)[0]
        if after:
            outcomes[after.id] = "created" if outcomes.pop(name, None) == "created" or not before else "updated"
        else:
            outcomes.setdefault(name, "skipped")
    return work, Counter(outcomes.values())
