"""Writes recipient lists so that one later commit publishes them, or nothing ever does."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Write, deleting, overwriting, size_of
from pushahead.reservations.chunks import MOST_INDEXED, Chunk, Listed, Orphan, Recipient, StoredList
from pushahead.reservations.directories import DirectoryMaker
from pushahead.values.addresses import TargetKind, short_hash
from pushahead.values.groups import in_groups

# Longer than any request or handler that might still be writing or reading it.
ORPHAN_GRACE = timedelta(hours=12)
SAME_COMMIT_BYTES = 1_000_000  # A list up to this size is saved in the same commit as its record.
CHUNKS_A_READ, READS_AT_ONCE = 4, 4  # Bounds memory, since a chunk can be 900 KB.


def stage(
    pieces: Iterable[list[Listed]],
    kind: TargetKind,
    cloud: Cloud,
    *,
    made_at: datetime | None = None,
    time_zone: str | None = None,
) -> tuple[StoredList, list[Write]]:
    """The list, and the writes that must land with the record that refers to it.

    A copy is given `made_at`. Recipients who have values need the `time_zone` in which their dates are read.
    """
    id, sizes, made_at = cloud.new_id(), list[int](), made_at or cloud.clock.now()
    maker, short = DirectoryMaker(), list[str]()

    def chunks() -> Iterator[Write]:
        for number, piece in enumerate(pieces):
            sizes.append(len(piece))
            chunk = Chunk.of(f"{id}-{number}", id, kind, piece, made_at=made_at).but(time_zone=time_zone)
            if isinstance(piece[0], Recipient):  # An upload's bare addresses are looked up only once they are planned.
                maker.add(chunk.addresses, None)
                short.extend(chunk.addresses[: MOST_INDEXED + 1])
            yield overwriting(chunk)
        yield from map(overwriting, maker.pages(id, id))

    def stored() -> StoredList:
        hashes = tuple(dict.fromkeys(map(short_hash, short))) if 0 < len(short) <= MOST_INDEXED else None
        return StoredList(id=id, sizes=tuple(sizes), hashes=hashes, directory=maker.directory(id))

    writes = for_one_commit(chunks(), id, cloud)
    return stored(), writes


def for_one_commit(writes: Iterable[Write], owner: str, cloud: Cloud) -> list[Write]:
    """What a commit must have to publish these chunks. If they are too large to go in it, they are written now."""
    rest, held, size = iter(writes), list[Write](), 0
    for write in rest:
        held.append(write)
        size += size_of(write)
        if size > SAME_COMMIT_BYTES:
            orphan = cloud.store.save(Orphan(id=owner, due_at=cloud.clock.now() + ORPHAN_GRACE))
            cloud.store.write_in_batches(chain(held, rest))
            return [deleting(orphan)]
    return held


def orphaning(owner: str, cloud: Cloud, *, grace: timedelta = ORPHAN_GRACE) -> Write:
    return overwriting(Orphan(id=owner, due_at=cloud.clock.now() + grace))


def read_chunks(ids: list[str], cloud: Cloud) -> Iterator[Chunk]:
    """In order, and a few at a time."""
    reads = list(in_groups(ids, CHUNKS_A_READ))
    for some in in_groups(reads, READS_AT_ONCE):
        for wanted, found in zip(some, side_by_side(partial(cloud.store.get_all, Chunk), some), strict=True):
            yield from (found[id] for id in wanted)


def read_chunk(id: str, cloud: Cloud) -> Chunk:
    return cloud.store.get_all(Chunk, [id])[id]
