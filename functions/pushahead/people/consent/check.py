"""Applies the rule to a send's recipients, shortly before they are sent to.

Looking up every address would make a send a hundred times dearer, so this looks up only those that may be affected.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.people.consent.categories import turned_off_since
from pushahead.people.consent.change_log import OVERLAP, ChangeLogCache, ChangesSeen
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.rule import Rule
from pushahead.people.consent.suppression import Suppression, SuppressionList
from pushahead.people.devices import Device
from pushahead.reservations.chunks import ERASED, MOST_INDEXED, Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import canonical_address, short_hash

# Devices that were read this recently are as fresh as the log would be. With a worker's run, it is under a minute.
JUST_READ = timedelta(seconds=3)


class Decisions(NamedTuple):
    """By index. Everyone else is sent to as they are."""

    refused: list[int]
    moved: dict[int, Device]  # Their device may get the push, and has another address now.
    devices: dict[int, Device]  # Of those who may get it and were looked up.


class ConsentCheck:
    """For one worker run. What it reads is no older than that, so it notices a no within a minute."""

    def __init__(self, reservation: Reservation, cloud: Cloud, change_log: ChangeLogCache) -> None:
        self._reservation, self._cloud, self._change_log = reservation, cloud, change_log
        self._suppressions = SuppressionList(cloud.store)
        self._seen = ChangesSeen()

    def read_ahead(self) -> None:
        """What a short list needs can be read before its chunk is."""
        if stored := self._reservation.booking.to.stored:
            self._suppressions.read(stored.hashes or ())

    def decide(self, chunk: Chunk, indexes: Sequence[int], *, due_at: float) -> Decisions:
        addresses = {index: chunk.addresses[index] for index in indexes}
        if chunk.kind == "apns_token":
            addresses = {index: canonical_address(chunk.kind, address) for index, address in addresses.items()}
        booking = self._reservation.booking
        changed = self._changed(addresses, due_at)
        unsure = changed | (addresses.keys() & chunk.lately_moved)
        affected = self._suppressed(addresses) | dict.fromkeys(unsure, Suppression.LOOK_UP)
        affected |= {index: Suppression.SKIP for index, address in addresses.items() if address == ERASED}
        to_look_up = {addresses[index] for index, kind in affected.items() if kind is Suppression.LOOK_UP}
        known = look_up(to_look_up, self._cloud.store)
        rule, decisions = Rule.of(booking, self._cloud), Decisions([], {}, {})
        for index, kind in affected.items():
            address = addresses[index]
            record = known.get(address)
            is_gone = record is None and (index in changed or booking.to.from_registry)
            if kind is Suppression.SKIP or is_gone or not rule.allows(record, address, chunk.recipient(index).user_id):
                decisions.refused.append(index)
            elif isinstance(record, Device):
                decisions.devices[index] = record
                if record.id != chunk.addresses[index]:
                    decisions.moved[index] = record
        return decisions

    def _suppressed(self, addresses: Mapping[int, str]) -> dict[int, Suppression]:
        """Planning has applied the rule to those that it took from the registry, as the rule then was."""
        booking, started_at = self._reservation.booking, self._reservation.started_at or self._reservation.starts_at
        if not booking.to.from_registry:
            return suppressed_among(addresses, booking.category, self._suppressions)
        if booking.category and turned_off_since(booking.category, started_at - OVERLAP, self._cloud):
            return dict.fromkeys(addresses, Suppression.LOOK_UP)
        return {}

    def _changed(self, addresses: Mapping[int, str], due_at: float) -> set[int]:
        """It catches up once in a run, and again for a wave that begins during it."""
        read_at = self._reservation.plan.read_at
        if not self._reservation.booking.to.has_devices or (read_at and self._cloud.clock.now() < read_at + JUST_READ):
            return set()
        if self._seen.at is None or self._seen.at.timestamp() < due_at:
            self._seen = self._change_log.catch_up(self._reservation, self._cloud)
        hashes = self._seen.hashes
        return {index for index, address in addresses.items() if short_hash(address) in hashes} if hashes else set()


def suppressed_among(
    addresses: Mapping[int, str], category: str | None, flags: SuppressionList
) -> dict[int, Suppression]:
    """The suppression list says nothing of categories, so a list that has one is looked up whole."""
    if category:
        return dict.fromkeys(addresses, Suppression.LOOK_UP)
    if len(addresses) > MOST_INDEXED and flags.is_empty:  # Which saves hashing them.
        return {}
    hashes = {index: short_hash(address) for index, address in addresses.items()}
    found = flags.of(hashes.values())
    return {index: found[hashed] for index, hashed in hashes.items() if hashed in found} if found else {}
