"""Finds where a send has a device that has moved. It may be there under any address that the device has had."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pushahead.audiences.recipient_search import may_hold, read_pages, steps_with_users
from pushahead.cloud.context import Cloud
from pushahead.people.devices import Device
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.directories import PlannedStep, lines_of, lines_with
from pushahead.reservations.outcomes import DUPLICATE, MOVED, WITHDRAWN
from pushahead.reservations.queries import read_shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import RecipientState, Shard

CACHED_BYTES = 16_000_000  # The whole directory of a send to a million.


class Alias(NamedTuple):
    """A recipient of the send, under one of the device's addresses."""

    shard: Shard
    position: int

    @property
    def state(self) -> RecipientState:
        return self.shard.state_of(self.position)

    @property
    def stands_for_device(self) -> bool:
        """Whether the device has had its turn under this address, or is still to have it."""
        return not (self.state.dead or self.state.reason in (DUPLICATE, MOVED, WITHDRAWN))


class Aliases:
    """For one send. It keeps the lines that it reads, since the next shard will need the same ones."""

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._lines: dict[str, bytes] = {}  # By the id of a page, or of a shard that no page covers.
        self._cached = 0

    def find(
        self, reservation: Reservation, devices: Collection[Device], hashes: Collection[str]
    ) -> dict[str, list[Alias]]:
        """By hash, as far as the send is planned. `hashes` are the addresses of `devices` to look for."""
        current, source = {device.hashes[0]: device.id for device in devices}, reservation.booking.to.source
        steps: Sequence[PlannedStep] = reservation.plan.steps
        if source == "users":
            steps = steps_with_users(reservation, {it.user_id for it in devices if it.user_id}, self._cloud)
        places = list[tuple[str, int, int]]()
        for step in steps:
            wanted = [bytes.fromhex(it) for it in hashes if may_hold(step, source, it, current.get(it))]
            for first, lines, wanted_here in self._read(reservation, step, wanted):
                places += ((it.address.hex(), first + it.chunk, it.position) for it in lines_with(lines, wanted_here))
        shards = read_shards(reservation, {number for _, number, _ in places}, self._cloud)
        found: dict[str, list[Alias]] = {}
        for hashed, number, position in places:
            found.setdefault(hashed, []).append(Alias(shards[number], position))
        return found

    def _read(
        self, reservation: Reservation, step: PlannedStep, wanted: list[bytes]
    ) -> Iterator[tuple[int, bytes, list[bytes]]]:
        """Lines that may have these hashes, each with the number of their first shard and the hashes to look for."""
        if step.directory:
            pages: dict[str, list[bytes]] = {}
            for prefix in wanted:
                pages.setdefault(step.directory.page_with(prefix), []).append(prefix)
            yield from ((step.first, self._lines[id], pages[id]) for id in pages if id in self._lines)
            for page in read_pages([id for id in pages if id not in self._lines], self._cloud):
                yield step.first, self._keep(page.id, page.unpacked()), pages[page.id]
        elif wanted:
            for number in step.numbers:
                id = Shard.id_of(reservation.send_id, number)
                if (lines := self._lines.get(id)) is None:
                    shard = read_shards(reservation, [number], self._cloud)[number]
                    lines = self._keep(id, lines_of(next(read_chunks([shard.chunk], self._cloud)).addresses))
                yield number, lines, wanted

    def _keep(self, id: str, lines: bytes) -> bytes:
        if self._cached + len(lines) <= CACHED_BYTES:
            self._lines[id], self._cached = lines, self._cached + len(lines)
        return lines
