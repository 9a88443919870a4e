"""Tries a template on some of its audience, for a preview."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import cycle, islice
from typing import NamedTuple

from pushahead.audiences.kinds import audience_of
from pushahead.audiences.kinds.base import Admits
from pushahead.audiences.matching import zone_of_dates
from pushahead.cloud.context import Cloud
from pushahead.messages.templates.fields import Place
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import ERASED, Recipient, StoredList
from pushahead.reservations.seams import Unsendable
from pushahead.sending.personalizing.checks import names_read
from pushahead.sending.personalizing.personal import Missing, NotACount, PersonalMessage
from pushahead.sending.personalizing.variables import Picker
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json

MOST_TRIED, MOST_SHOWN = 1_000, 5


class Tried(NamedTuple):
    samples: list[Json]  # A few messages as they would be sent.
    missing: Counter[str]  # How many would be skipped for lack of each attribute.
    by_variant: dict[str | None, Json]  # One message of each, for FCM to check.
    unknown: frozenset[str]  # The names that it reads and that nobody has.
    bad_counts: Counter[Place]  # How many would be skipped for what each count comes out as.


class _Sample:
    def __init__(self, booking: Booking, cloud: Cloud) -> None:
        self.people: list[tuple[TargetKind, str | None, Json]] = []  # With their locales and values.
        self._picker, self._cloud = Picker(booking), cloud

    def add_stored(self, kind: TargetKind, stored: StoredList) -> None:
        self.add_addresses(kind, read_chunk(stored.chunk_id(0), self._cloud).addresses)

    def add_addresses(self, kind: TargetKind, addresses: Iterable[str], rows: Mapping[str, Json] | None = None) -> None:
        for address in islice((it for it in addresses if it != ERASED), MOST_TRIED - len(self.people)):
            self.people.append((kind, None, (rows or {}).get(address, {})))

    def add_devices(self, devices: Iterable[Scanned | Device], rows: Mapping[str, Json] | None = None) -> None:
        for device in islice(devices, MOST_TRIED - len(self.people)):
            values = self._picker.of_device(device, (rows or {}).get(device.id)) or {}
            self.people.append((device.kind, device.locale, values | {"user_id": device.user_id}))

    def not_yet_planned(self, devices: Sequence[Device]) -> list[Device]:
        return list(devices)


def try_out(booking: Booking, listed: Sequence[Recipient], admits: Admits | None, cloud: Cloud) -> Tried:
    sample, variants = _Sample(booking, cloud), list(booking.wordings())
    audience_of(booking.to, cloud, admits, booking.time_zone).sample(listed, sample)
    known = {name for *_, values in sample.people for name, value in values.items() if value is not None}
    tried = Tried([], Counter(), {}, names_read(booking) - known if sample.people else frozenset(), Counter())
    message_for = cache(partial(PersonalMessage, booking, time_zone=zone_of_dates(booking.time_zone, cloud)))
    for (kind, locale, values), turn in zip(sample.people, cycle(variants)):
        # There may be fewer people than variants, so each also tries those that nobody has filled in yet.
        for variant in [it for it in variants if it == turn or it not in tried.by_variant]:
            message = message_for(variant, locale, kind)
            try:
                texts = message.texts(values)
            except Unsendable as unsendable:
                if isinstance(unsendable, Missing) and variant == turn:
                    tried.missing.update(set(unsendable.names))
                if isinstance(unsendable, NotACount) and variant == turn:
                    tried.bad_counts[unsendable.place] += 1
                continue
            if variant not in tried.by_variant:
                tried.by_variant[variant] = message.filled(texts)
            if variant == turn and len(tried.samples) < MOST_SHOWN:
                tried.samples.append(message.filled(texts))
    return tried
