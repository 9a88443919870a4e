"""Reads the next step of an audience, from wherever it comes, and stores it as chunks of one wave each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from pushahead.audiences.aliases import Aliases
from pushahead.audiences.kinds import audience_of
from pushahead.audiences.matching import zone_of_dates
from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.cloud.writes import overwriting
from pushahead.people.caps.pages import counted_since, hash_of
from pushahead.people.consent.rule import consent_test
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.project.current import current_settings
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import Chunk, Recipient, StoredList, in_chunks
from pushahead.reservations.directories import Directory, DirectoryMaker
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.timetable import HOME, Wave
from pushahead.reservations.variants import in_trial
from pushahead.sending.personalizing.variables import Picker
from pushahead.sending.planning.sharding import Piece, Step, stored_pieces, wave_of
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json
from pushahead.values.locales import best_locale


class _Gathering:
    """One step's recipients, sorted into groups that can share a shard."""

    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._reservation, self._cloud = reservation, cloud
        settings, wordings = current_settings(cloud), reservation.booking.wordings().values()
        offered = dict.fromkeys(locale for wording in wordings for locale in wording.locales or ())
        self._timetable = reservation.timetable(settings)
        self._wave_in = cache(lambda zone: wave_of(reservation, zone, settings))
        self._text_key_for = cache(lambda locale: best_locale(locale, offered))
        self._groups: dict[tuple[TargetKind, Wave, bool], tuple[str, list[Recipient]]] = {}
        self._lists = cache(self._list)
        self._pieces: list[Piece] = []
        self._directory: Directory | None = None
        category = settings.rule_of(reservation.booking.category or "")
        self._counted_since = counted_since(category.cap, cloud.clock.now()) if category and category.cap else None
        self._moved: set[str] = set()
        booking = reservation.booking
        self._picker = Picker(booking) if booking.template or booking.to.source == "unsent_of" else None
        self._zone_of_dates = zone_of_dates(booking.time_zone, cloud) if booking.template else None

    def add_stored(self, kind: TargetKind, stored: StoredList) -> None:
        if not self._reservation.booking.as_listed:
            for chunk in read_chunks(stored.chunk_ids(), self._cloud):
                self.add_addresses(kind, chunk.addresses)
            return
        self._pieces += stored_pieces(self._reservation, current_settings(self._cloud))
        self._directory = stored.directory

    def add_addresses(self, kind: TargetKind, addresses: Iterable[str], rows: Mapping[str, Json] | None = None) -> None:
        recipients: Iterable[Recipient] = map(Recipient, addresses)
        if rows and (picker := self._picker):
            recipients = (Recipient(it, None, None, picker.of_row(rows.get(it))) for it in addresses)
        if self._reservation.booking.trial:
            for recipient in recipients:
                self._lists(kind, None, self._waits(recipient)).append(recipient)
        else:
            self._lists(kind, None, False).extend(recipients)

    def add_devices(self, devices: Iterable[Scanned | Device], rows: Mapping[str, Json] | None = None) -> None:
        picker, rows = self._picker, rows or {}
        for device in devices:
            if device.moved_at and self._counted_since and device.moved_at > self._counted_since:
                self._moved.add(device.id)
            values = picker.of_device(device, rows.get(device.id)) if picker else None
            recipient = Recipient(device.id, device.user_id, self._text_key_for(device.locale), values)
            self._lists(device.kind, device.time_zone, self._waits(recipient)).append(recipient)

    def not_yet_planned(self, devices: Sequence[Device]) -> list[Device]:
        hashes = [hashed for device in devices for hashed in device.hashes]
        aliases = Aliases(self._cloud).find(self._reservation, devices, hashes)
        planned = {hashed for hashed, found in aliases.items() if any(alias.stands_for_device for alias in found)}
        return [device for device in devices if planned.isdisjoint(device.hashes)]

    def stored(self, cursor: str, fraction: float) -> Step:
        """Stores the chunks. Any that are never published, after a crash or a lost race, are deleted with the send."""
        pieces, maker, id, owner = self._pieces, DirectoryMaker(), self._cloud.new_id(), self._reservation.send_id

        def chunks() -> Iterator[Record]:
            for (kind, wave, _), (zone, recipients) in self._groups.items():
                if self._reservation.booking.category:  # In this order a shard touches fewest of a cap's pages.
                    recipients.sort(key=lambda recipient: hash_of(recipient.address))
                for part in in_chunks(recipients):
                    pieces.append(Piece(self._cloud.new_id(), len(part), kind, zone, wave))
                    chunk = Chunk.of(pieces[-1].chunk, owner, kind, part, made_at=self._cloud.clock.now())
                    if self._moved:
                        chunk = chunk.but(
                            lately_moved=tuple(n for n, it in enumerate(part) if it.address in self._moved)
                        )
                    maker.add(chunk.addresses, chunk.user_ids)
                    yield chunk.but(time_zone=self._zone_of_dates)
            yield from maker.pages(id, owner)

        self._cloud.store.write_in_batches(map(overwriting, chunks()))
        # The caches refer back to this object, so the recipients would otherwise wait for the cycle collector.
        self._groups.clear()
        self._lists.cache_clear()
        return Step(pieces, cursor, fraction, self._directory or maker.directory(id))

    def _waits(self, recipient: Recipient) -> bool:
        trial = self._reservation.booking.trial
        return trial is not None and not in_trial(trial.percent, self._reservation.send_id, recipient)

    def _list(self, kind: TargetKind, own_zone: str | None, held: bool) -> list[Recipient]:
        # Otherwise a shard mixes zones, and none of them could speak for it if quiet hours were added later.
        zone = own_zone if own_zone and self._timetable.goes_by_zone else HOME
        wave = self._timetable.held_wave(zone) if held else self._wave_in(zone)
        follows_setting = zone == HOME and not self._reservation.booking.time_zone  # Which can change in mid-send.
        return self._groups.setdefault((kind, wave, follows_setting), (zone, []))[1]


def next_step(reservation: Reservation, cloud: Cloud) -> Step:
    to = reservation.booking.to
    if to.from_registry and reservation.cancellation and not reservation.started_at:
        return Step([])  # It is resolved when sending starts, and it never did.
    gathering = _Gathering(reservation, cloud)
    audience = audience_of(to, cloud, consent_test(reservation.booking, cloud), reservation.booking.time_zone)
    return gathering.stored(*audience.step(reservation.plan.cursor, gathering))
