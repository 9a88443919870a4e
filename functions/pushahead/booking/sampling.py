"""Reads some of a booking's audience, for a preview."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from pushahead.audiences.kinds import audience_of
from pushahead.cloud.context import Cloud
from pushahead.people.consent.rule import consent_test
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import ERASED, Recipient, StoredList
from pushahead.sending.personalizing.variables import Picker
from pushahead.values.addresses import TargetKind, digest
from pushahead.values.errors import Json

MOST_SAMPLED = 1_000


class Sampled(NamedTuple):
    kind: TargetKind
    address: str
    locale: str | None
    values: Json  # Those that its template reads.


class _Sample:
    def __init__(self, booking: Booking, cloud: Cloud) -> None:
        self.people: list[Sampled] = []
        self._picker, self._cloud = Picker(booking) if booking.template else None, cloud

    def wants_more(self, pages: int) -> bool:
        return False

    def add_stored(self, kind: TargetKind, stored: StoredList) -> None:
        self.add_addresses(kind, read_chunk(stored.chunk_id(0), self._cloud).addresses)

    def add_addresses(self, kind: TargetKind, addresses: Iterable[str], rows: Mapping[str, Json] | None = None) -> None:
        chosen, room = [it for it in addresses if it != ERASED], MOST_SAMPLED - len(self.people)
        if len(chosen) > room:  # The top of a file is no fair sample, since it may be sorted by the very column.
            chosen = heapq.nsmallest(room, chosen, key=digest)
        self.people += (Sampled(kind, address, None, (rows or {}).get(address, {})) for address in chosen)

    def add_devices(self, devices: Iterable[Scanned | Device], rows: Mapping[str, Json] | None = None) -> None:
        for device in islice(devices, MOST_SAMPLED - len(self.people)):
            values = (self._picker and self._picker.of_device(device, (rows or {}).get(device.id))) or {}
            self.people.append(Sampled(device.kind, device.id, device.locale, values | {"user_id": device.user_id}))

    def not_yet_planned(self, devices: Sequence[Device]) -> list[Device]:
        return list(devices)

    def keep(self, hashes: bytes) -> str:
        raise NotImplementedError("A sample has no later step.")


def sample_of(booking: Booking, listed: Sequence[Recipient], cloud: Cloud) -> list[Sampled]:
    sample = _Sample(booking, cloud)
    audience_of(booking.to, cloud, consent_test(booking, cloud), booking.time_zone).sample(listed, sample)
    return sample.people
