"""Skips those who have said no, and takes a push to a device's new address, where it must arrive only once.

A list can hold several addresses that one device has had. The latest of them gets the push.
"""

from collections.abc import Mapping

from pushahead.audiences.aliases import Alias, Aliases
from pushahead.cloud.context import Cloud
from pushahead.people.consent.change_log import ChangeLogCache
from pushahead.people.consent.check import ConsentCheck
from pushahead.people.devices import Device
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.outcomes import DUPLICATE, MOVED, WITHDRAWN
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Candidates, Move, RecipientFilter
from pushahead.reservations.shards import Shard
from pushahead.values.addresses import TargetKind, provider_of, short_hash

PLANNING_WAIT = 5.0  # Seconds.


class ConsentFilter(RecipientFilter):
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._reservation = reservation
        self._cloud = cloud
        self._check = ConsentCheck(reservation, cloud, cloud.shared(ChangeLogCache))
        self._aliases = Aliases(cloud)

    def read_ahead(self) -> None:
        self._check.read_ahead()

    def apply(self, candidates: Candidates) -> None:
        if not candidates.indexes:
            return
        due_at = candidates.shard.slot.begin
        refused, moved, devices = self._check.decide(candidates.chunk, candidates.indexes, due_at=due_at)
        candidates.skips |= dict.fromkeys(refused, WITHDRAWN)
        candidates.moves = {index: Move(it.moved_at, tuple(it.former)) for index, it in devices.items() if it.moved_at}
        if moved and self._is_planned():
            self._follow(moved, candidates)
        elif moved:  # Its other address may be in a shard that is yet to be made.
            candidates.undecided |= dict.fromkeys(moved, self._cloud.clock.seconds() + PLANNING_WAIT)

    def _follow(self, moved: Mapping[int, Device], candidates: Candidates) -> None:
        shard, chunk = candidates.shard, candidates.chunk
        later = {index: _later_hashes(device, chunk.addresses[index]) for index, device in moved.items()}
        aliases = self._find(moved, {hashed for hashes in later.values() for hashed in hashes}, shard, chunk)
        targets: dict[int, tuple[TargetKind, str]] = {}
        for index, device in moved.items():
            others = (alias for hashed in later[index] for alias in aliases.get(hashed, ()))
            if any(it.stands_for_device and self._gets_the_same(it, index, shard, chunk) for it in others):
                candidates.skips[index] = DUPLICATE
            elif provider_of(device.kind) != shard.provider:
                candidates.skips[index] = MOVED
            else:
                targets[index] = device.kind, device.id
        candidates.redirect(targets)

    def _is_planned(self) -> bool:
        if not self._reservation.plan.complete:
            self._reservation = self._cloud.store.require(Reservation, self._reservation.id)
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
