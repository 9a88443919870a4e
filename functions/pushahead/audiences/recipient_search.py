"""Finds one person's recipients in one send, in a number of reads that doesn't depend on the send's size."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from pushahead.audiences.uploads import slice_of
from pushahead.cloud.context import Cloud
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.directories import NOBODY, DirectoryPage, PlannedStep, address_hash, user_hash
from pushahead.reservations.queries import read_shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.values.addresses import share_below, short_hash
from pushahead.values.groups import in_groups

PAGES_A_READ = 8  # Bounds memory.
# How far a scan's plan is once it has read every key. What follows is the devices that moved meanwhile.
SCANNED = 1 - 1e-9
BY_USER = ("users", "trigger")  # The audiences that name users.


class Match(NamedTuple):
    shard: Shard
    position: int
    address: str
    named: bool  # The send recorded this user with the address. Otherwise it recorded no user at all.


def read_pages(ids: list[str], cloud: Cloud) -> Iterator[DirectoryPage]:
    for some in in_groups(ids, PAGES_A_READ):
        yield from cloud.store.get_all(DirectoryPage, some).values()


def find_recipients(
    reservation: Reservation, user_id: str, addresses: Collection[str], cloud: Cloud, *, former: Collection[str] = ()
) -> list[Match]:
    """Leaves out an address that the send recorded with another user.

    `former` are the hashes of addresses that their devices have left. A send to the registry recorded the user anyway.
    """
    user, by_hash = user_hash(user_id), {address_hash(address): address for address in addresses}
    former = () if user_id and reservation.booking.to.from_registry else former
    known = dict[str, str | None].fromkeys(former) | {short_hash(address): address for address in addresses}
    pages, unlisted, listed = dict[str, PlannedStep](), set[int](), list[tuple[int, int, str, bool]]()
    for step, candidates in _candidates(reservation, user_id, known, cloud):
        if step.directory is None:
            unlisted.update(step.numbers)
        elif reservation.booking.to.source in BY_USER:  # Any page may hold a device that they no longer have.
            pages |= dict.fromkeys(step.directory.page_ids(), step)
        else:
            pages |= dict.fromkeys(map(step.directory.page_with, map(bytes.fromhex, candidates)), step)
    users = {user} - {NOBODY}  # Having no user identifies nobody: every line of a list has none.
    for page in read_pages(list(pages), cloud):
        for line in page.lines(addresses=set(map(bytes.fromhex, known)), users=users):
            number = pages[page.id].first + line.chunk
            if line.address not in by_hash:
                unlisted.add(number)
            elif line.user in (user, NOBODY):
                listed.append((number, line.position, by_hash[line.address], line.user in users))

    shards = read_shards(reservation, unlisted | {number for number, *_ in listed}, cloud)
    found = [Match(shards[it[0]], *it[1:]) for it in listed if it[0] not in unlisted]
    searched = [shards[number] for number in unlisted]
    for shard, chunk in zip(searched, read_chunks([it.chunk for it in searched], cloud), strict=True):
        owners = chunk.user_ids or [None] * len(chunk.addresses)
        for index, (address, owner) in enumerate(zip(chunk.addresses, owners, strict=True)):
            is_theirs = address in addresses or (former and short_hash(address) in former)
            if owner == user_id or (owner is None and is_theirs):
                found.append(Match(shard, index, address, owner is not None))
    return found


def _candidates(
    reservation: Reservation, user_id: str, known: Mapping[str, str | None], cloud: Cloud
) -> Iterator[tuple[PlannedStep, list[str]]]:
    """The steps of the plan that may hold the person, each with the hashes that it may hold.

    `known` has each address by its hash, or None for one of which only the hash was kept.
    """
    to, steps = reservation.booking.to, reservation.plan.steps
    if to.source in BY_USER:
        yield from ((it, []) for it in steps_with_users(reservation, [user_id], cloud))
        return
    for step in steps:
        if held := [hashed for hashed, address in known.items() if may_hold(step, to.source, hashed, address)]:
            yield step, held


def may_hold(step: PlannedStep, source: str, hashed: str, address: str | None) -> bool:
    if source in ("all", "segment"):  # A scan goes through the devices in the order of their keys.
        return step.begin <= share_below(hashed) <= step.end or step.begin >= SCANNED
    if source == "audience" and address:  # An upload is read a slice at a time.
        slices = round(1 / (step.end - step.begin))
        return slice_of(address, slices) == round(step.begin * slices)
    return True


def steps_with_users(reservation: Reservation, user_ids: Collection[str], cloud: Cloud) -> list[PlannedStep]:
    """Of a send to a list of users, which is planned a chunk of that list at a time."""
    stored, steps = reservation.booking.to.stored, reservation.plan.steps
    if not (stored and stored.directory):
        return list(steps)
    pages = read_pages(sorted({stored.directory.page_id(it) for it in user_ids}), cloud)
    hashes = {address_hash(it) for it in user_ids}
    chunks = {line.chunk for page in pages for line in page.lines(addresses=hashes)}
    shares = [sum(stored.sizes[: chunk + 1]) / stored.size for chunk in chunks]
    return [it for it in steps if any(it.begin < at <= it.end for at in shares)]
