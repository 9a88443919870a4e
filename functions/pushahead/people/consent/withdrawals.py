"""Keeps a push from devices that have withdrawn since the registry was read."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pushahead.cloud.project import Cloud
from pushahead.cloud.writes import Write, overwriting
from pushahead.model.chunks import Chunk
from pushahead.model.outcomes import WITHDRAWN
from pushahead.model.reservations import Reservation
from pushahead.model.shards import Shard
from pushahead.people.device_queries import Withdrawals
from pushahead.people.devices import Device, Withdrawal
from pushahead.people.registry.spellings import registered
from pushahead.values.addresses import canonical_address, mark_of

# We read this far back before a send's start, since a withdrawal commits some time after it is stamped.
OVERLAP = timedelta(minutes=2)
SENDS_REMEMBERED = 16


def withdrawing(addresses: list[str], cloud: Cloud, *, send_id: str | None = None) -> list[Write]:
    """To be committed with the change to the devices."""
    marks = [mark_of(address) for address in addresses]
    return (
        [overwriting(Withdrawal(id=cloud.new_id(), at=cloud.clock.now(), marks=marks, send_id=send_id))]
        if marks
        else []
    )


class Heard(NamedTuple):
    """The withdrawals that one send knows of."""

    marks: frozenset[str] = frozenset()
    at: datetime | None = None


class WithdrawalScreens:
    """One for the process. It remembers what recent sends have read, so a later turn reads only what is new."""

    def __init__(self) -> None:
        self._heard: dict[str, Heard] = {}
        self._lock = threading.Lock()

    def __call__(self, reservation: Reservation, cloud: Cloud) -> "WithdrawalScreen | None":
        return WithdrawalScreen(reservation, cloud, self) if reservation.booking.to.has_devices else None

    def catch_up(self, reservation: Reservation, cloud: Cloud) -> Heard:
        before, now = self._heard.get(reservation.send_id, Heard()), cloud.clock.now()
        since = before.at or reservation.started_at or reservation.starts_at
        pages = Withdrawals(cloud.store).since(since - OVERLAP).in_pages(500)
        new = (withdrawal.marks for page in pages for withdrawal in page if withdrawal.send_id != reservation.send_id)
        heard = Heard(before.marks.union(*new), now)
        with self._lock:
            others = [item for item in self._heard.items() if item[0] != reservation.send_id]
            self._heard = dict([*others, (reservation.send_id, heard)][-SENDS_REMEMBERED:])
        return heard


class WithdrawalScreen:
    """Catches up once in a worker's turn, and again for a wave that begins during it."""

    def __init__(self, reservation: Reservation, cloud: Cloud, screens: WithdrawalScreens) -> None:
        self._reservation, self._cloud, self._screens = reservation, cloud, screens
        self._heard = Heard()

    def suspects(self, shard: Shard, chunk: Chunk, unended: Sequence[int]) -> dict[str, int]:
        """The addresses that a withdrawal names, each with its index."""
        if self._heard.at is None or self._heard.at.timestamp() < shard.slot.begin:
            self._heard = self._screens.catch_up(self._reservation, self._cloud)
        if not (marks := self._heard.marks):
            return {}
        # A token that was planned under an old spelling is withdrawn under its canonical one, once it is merged.
        return {
            address: index
            for index in unended
            if mark_of(address := chunk.addresses[index]) in marks
            or ((token := canonical_address(chunk.kind, address)) != address and mark_of(token) in marks)
        }

    def skips(self, shard: Shard, chunk: Chunk, unended: Sequence[int]) -> dict[int, str]:
        suspects = self.suspects(shard, chunk, unended)
        devices = registered(suspects, self._cloud)
        booking = self._reservation.booking
        # A template's text is made of the last owner's values, whoever it was booked for.
        personal = booking.template or booking.to.source in ("users", "unsent_of")

        def still_wanted(device: Device | None, index: int) -> bool:
            meant_for = chunk.recipient(index).user_id if personal else None
            return bool(device and device.live and meant_for in (None, device.user_id))

        return {
            index: WITHDRAWN for address, index in suspects.items() if not still_wanted(devices.get(address), index)
        }
