"""Takes erased people out of chunks. Every chunk is rewritten in the same way, whatever owns it or once did."""

from collections.abc import Sequence

from pushahead.cloud.context import Cloud
from pushahead.people.consent.lookup import look_up
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Target
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import ERASED, Chunk, Recipient
from pushahead.values.addresses import ErasedAt, short_hash


def forget_in_chunk(chunk: Chunk, erased: ErasedAt, cloud: Cloud) -> Chunk:
    """Raises Conflict."""

    def is_back(index: int, name: str) -> bool:
        if name == chunk.addresses[index]:
            return isinstance(look_up([name], cloud.store).get(name), Device)
        return Devices(cloud.store).listed(user_ids=[name]).exists()

    def must_go(index: int, name: str) -> bool:
        # A list that a caller gave after the erasure is a new request, perhaps for someone who is about to return.
        # What planning made after it was copied from something older, unless they are back.
        return chunk.made_at <= erased[short_hash(name)] or not (chunk.given or is_back(index, name))

    found = {index for index, name in chunk.names() if short_hash(name) in erased and must_go(index, name)}
    return cloud.store.save(chunk.without(found)) if found else chunk


def those_left(chunk_ids: list[str], erased: ErasedAt, cloud: Cloud) -> list[Recipient]:
    """Forgets the erased in these chunks, and returns everyone else. Raises Conflict."""
    chunks = (forget_in_chunk(chunk, erased, cloud) for chunk in read_chunks(chunk_ids, cloud))
    return [chunk.recipient(index) for chunk in chunks for index, it in enumerate(chunk.addresses) if it != ERASED]


def narrowed(to: Target, left: Sequence[Recipient]) -> Target:
    """A short list is also in the record that owns it, as hashes and as user ids. This keeps only those left."""
    if not (to.stored and to.stored.hashes):
        return to
    names = list(dict.fromkeys(it.address for it in left))
    stored = to.stored.but(hashes=tuple(map(short_hash, names)))
    return to.but(stored=stored, value=names if isinstance(to.value, list) else to.value)
