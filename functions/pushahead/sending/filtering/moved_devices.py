"""Takes a push to a device's new address, and sees that it gets there only once.

A list can hold several addresses that one device has had. The latest of them gets the push.
"""

from collections.abc import Mapping

from pushahead.audiences.aliases import Alias, Aliases
from pushahead.cloud.context import Cloud
from pushahead.people.devices import Device
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.outcomes import DUPLICATE, MOVED
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.filtering.rulings import Rulings
from pushahead.values.addresses import provider_of, short_hash

PLANNING_WAIT = 5.0  # Seconds.


class MovedDevices:
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._reservation, self._cloud, self._aliases = reservation, cloud, Aliases(cloud)

    def rule_on(self, moved: Mapping[int, Device], shard: Shard, chunk: Chunk, rulings: Rulings) -> None:
        if not self._is_planned():  # Its other address may be in a shard that is yet to be made.
            rulings.waits |= dict.fromkeys(moved, self._cloud.clock.seconds() + PLANNING_WAIT)
            return
        later = {index: _later_hashes(device, chunk.addresses[index]) for index, device in moved.items()}
        aliases = self._find(moved, {hashed for hashes in later.values() for hashed in hashes}, shard, chunk)
        for index, device in moved.items():
            others = (alias for hashed in later[index] for alias in aliases.get(hashed, ()))
            if any(it.stands_for_device and self._gets_the_same(it, index, shard, chunk) for it in others):
                rulings.skips[index] = DUPLICATE
            elif provider_of(device.kind) != shard.provider:
                rulings.skips[index] = MOVED
            else:
                rulings.redirects[index] = device.kind, device.id

    def _is_planned(self) -> bool:
        if not self._reservation.plan.complete:
            self._reservation = self._cloud.store.require(Reservation, self._reservation.id).opened()
        return self._reservation.plan.complete

    def _find(
        self, moved: Mapping[int, Device], hashes: set[str], shard: Shard, chunk: Chunk
    ) -> dict[str, list[Alias]]:
        if self._reservation.plan.shards > 1:
            return self._aliases.find(self._reservation, moved.values(), hashes)
        found: dict[str, list[Alias]] = {}
        for index, address in enumerate(chunk.addresses):
            found.setdefault(short_hash(address), []).append(Alias(shard, index))
        return found

    def _gets_the_same(self, alias: Alias, index: int, shard: Shard, chunk: Chunk) -> bool:
        """A batch in Gaurun's protocol can have several messages for one device."""
        if not self._reservation.booking.entries:
            return True
        other = chunk if alias.shard.id == shard.id else read_chunk(alias.shard.chunk, self._cloud)
        return other.recipient(alias.position).text_key == chunk.recipient(index).text_key


def _later_hashes(device: Device, address: str) -> list[str]:
    """Of those that still lead to it. Another spelling of an address ranks below all that the device has had."""
    hashes, own = device.hashes, short_hash(address)
    later = hashes[: hashes.index(own)] if own in hashes else hashes
    return [hashed for hashed in later if device.former.get(hashed) in (None, "", device.hashed_user)]
