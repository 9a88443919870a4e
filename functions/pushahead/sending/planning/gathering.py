"""Reads the next step of an audience, places each recipient, and stores those who can share a shard as one chunk."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from pydantic_core import to_json

from pushahead.audiences.aliases import Aliases
from pushahead.audiences.kinds import audience_of
from pushahead.audiences.matching import zone_of_dates
from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.cloud.writes import Write, overwriting
from pushahead.people.caps.pages import counted_since, hash_of
from pushahead.people.consent.lookup import users_at
from pushahead.people.consent.rule import consent_test
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.project.current import current_settings
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import Chunk, Recipient, StoredList, in_chunks
from pushahead.reservations.directories import DirectoryMaker, DirectoryPage
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Placement
from pushahead.reservations.timetable import HOME
from pushahead.sending.personalizing.variables import Picker
from pushahead.sending.planning.placement import Placer
from pushahead.sending.planning.sharding import PlacedChunk, Step
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json
from pushahead.values.locales import best_locale

LONG_STEP_BYTES = 8_000_000


def next_step(reservation: Reservation, cloud: Cloud) -> Step:
    booking = reservation.booking
    if booking.to.from_registry and reservation.cancellation and not reservation.started_at:
        return Step([])  # It is resolved when sending starts, and it never did.
    gathering = Gathering(reservation, cloud)
    audience = audience_of(booking.to, cloud, consent_test(booking, cloud), booking.time_zone, reservation.plan.settled)
    cursor, fraction, settled = audience.step(reservation.plan.cursor, gathering)
    # Chunks that are never published, after a crash or a lost race, are deleted with the send.
    return gathering.step(cloud.store.write_in_batches, cursor, fraction)._replace(settled=settled)


@dataclass
class _Batch:
    """Recipients who can share a shard."""

    kind: TargetKind
    placement: Placement
    zone: str
    recipients: list[Recipient] = field(default_factory=list)


class Gathering:
    """One step's recipients. An audience adds them."""

    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        booking = reservation.booking
        self._reservation = reservation
        self._cloud = cloud
        self._placer = Placer(reservation, cloud)
        self._batches: dict[Hashable, _Batch] = {}
        self._batch_for: dict[tuple[TargetKind, str | None, Placement], _Batch] = {}  # Saves working out its key.
        self._variants: dict[str, str] = {}  # By address.
        self._passed_over: dict[str, str] = {}  # Likewise.
        self._has_users = False  # Some of a list's addresses have been found to have one.
        self._listed: Step | None = None
        offered = dict.fromkeys(locale for wording in booking.wordings().values() for locale in wording.locales or ())
        self._text_key_for = cache(lambda locale: best_locale(locale, offered))
        self._picker = Picker(booking) if booking.template or booking.to.follows else None
        self._zone_of_dates = zone_of_dates(booking.time_zone, cloud) if booking.template else None
        category = current_settings(cloud).rule_of(booking.category) if booking.category else None
        self._counted_since = counted_since(category.cap, cloud.clock.now()) if category and category.cap else None
        self._lately_moved: set[str] = set()
        self._value_bytes = 0  # Of what was picked from devices for a template.

    def wants_more(self, pages: int) -> bool:
        return pages < len(self._batches) and self._value_bytes < LONG_STEP_BYTES

    def add_stored(self, kind: TargetKind, stored: StoredList) -> None:
        """If everyone is placed alike, the list's own chunks will do."""
        if not self._placer.rules:
            self._listed = as_listed(self._reservation, self._placer)
            return
        chunks = list(read_chunks(stored.chunk_ids(), self._cloud))
        self.add_addresses(kind, [address for chunk in chunks for address in chunk.addresses])
        if len(self._batches) == 1 and not self._has_users:
            (batch,) = self._batches.values()
            self._listed = Step([self._placed(chunk, batch) for chunk in chunks], directory=stored.directory)

    def add_addresses(self, kind: TargetKind, addresses: Iterable[str], rows: Mapping[str, Json] | None = None) -> None:
        recipients: Iterable[Recipient] = map(Recipient, addresses)
        if rows and (picker := self._picker):
            recipients = (Recipient(it, variables=picker.of_row(rows.get(it))) for it in addresses)
        if any(rule.needs_users for rule in self._placer.rules) and not self._reservation.cancellation:
            recipients = self._with_users(list(recipients))
        if self._placer.rules:
            for recipient in recipients:
                self._add(kind, recipient, None)
        else:
            self._batch(kind, None, self._placer.in_zone(None)).recipients.extend(recipients)

    def add_skipped(self, devices: Iterable[Device], reason: str) -> None:
        for device in devices:
            self._add(device.kind, Recipient(device.id, device.user_id), None, reason)

    def add_devices(self, devices: Iterable[Scanned | Device], rows: Mapping[str, Json] | None = None) -> None:
        picker, rows = self._picker, rows or {}
        for device in devices:
            if device.moved_at and self._counted_since and device.moved_at > self._counted_since:
                self._lately_moved.add(device.id)
            values = picker.of_device(device, rows.get(device.id)) if picker else None
            if values:
                self._value_bytes += len(to_json(values))
            recipient = Recipient(device.id, device.user_id, self._text_key_for(device.locale), values)
            self._add(device.kind, recipient, device.time_zone)

    def not_yet_planned(self, devices: Sequence[Device]) -> list[Device]:
        hashes = [hashed for device in devices for hashed in device.hashes]
        aliases = Aliases(self._cloud).find(self._reservation, devices, hashes)
        planned = {hashed for hashed, found in aliases.items() if any(alias.stands_for_device for alias in found)}
        return [device for device in devices if planned.isdisjoint(device.hashes)]

    def keep(self, hashes: bytes) -> str:
        page = DirectoryPage.of(self._cloud.new_id(), self._reservation.send_id, hashes)
        self._cloud.store.commit(overwriting(page))
        return page.id

    def step(self, store: Callable[[Iterable[Write]], None], cursor: str = "", fraction: float = 1.0) -> Step:
        """`store` is given the writes of its chunks, and must draw them all."""
        if self._listed:
            return self._listed
        placed, maker, directory_id = list[PlacedChunk](), DirectoryMaker(), self._cloud.new_id()

        def documents() -> Iterator[Record]:
            for batch in self._batches.values():
                for chunk in self._chunks_of(batch):
                    placed.append(self._placed(chunk, batch))
                    maker.add(chunk.addresses, chunk.user_ids)
                    yield chunk
            yield from maker.pages(directory_id, self._reservation.send_id)

        store(map(overwriting, documents()))
        return Step(placed, cursor, fraction, maker.directory(directory_id))

    def _with_users(self, recipients: list[Recipient]) -> Iterator[Recipient]:
        users = users_at([it.address for it in recipients], self._cloud.store)
        self._has_users |= bool(users)
        return (it._replace(user_id=users[it.address]) if it.address in users else it for it in recipients)

    def _placed(self, chunk: Chunk, batch: _Batch) -> PlacedChunk:
        variants = [self._variants[address] for address in chunk.addresses] if self._variants else []
        reasons = self._passed_over
        over = {index: reasons[it] for index, it in enumerate(chunk.addresses) if it in reasons} if reasons else {}
        return PlacedChunk(chunk.id, len(chunk.addresses), batch.kind, batch.zone, batch.placement, variants, over)

    def _add(self, kind: TargetKind, recipient: Recipient, own_zone: str | None, skip_reason: str = "") -> None:
        placement = self._placer.place(recipient, own_zone)
        if skip_reason:
            placement = placement._replace(skip_reason=skip_reason)
        if placement.variant:
            self._variants[recipient.address] = placement.variant
        if placement.passed_over:
            self._passed_over[recipient.address] = placement.passed_over
        batch = self._batch_for.get((kind, own_zone, placement)) or self._batch(kind, own_zone, placement)
        batch.recipients.append(recipient)

    def _batch(self, kind: TargetKind, own_zone: str | None, placement: Placement) -> _Batch:
        zone = self._placer.zone_for(own_zone)
        # Variants and a control group are mixed, so that none has the better time of day.
        shared = placement._replace(variant=None, passed_over=None)
        clocks = self._placer.timetable.clocks_in(zone, None if placement.waits else placement.start)
        follows_setting = zone == HOME and not self._reservation.booking.time_zone  # Which can change in mid-send.
        batch = self._batches.setdefault((kind, shared, clocks, follows_setting), _Batch(kind, shared, zone))
        self._batch_for[kind, own_zone, placement] = batch
        return batch

    def _chunks_of(self, batch: _Batch) -> Iterator[Chunk]:
        if self._reservation.booking.category:  # In this order a shard touches fewest of a cap's pages.
            batch.recipients.sort(key=lambda recipient: hash_of(recipient.address))
        for part in in_chunks(batch.recipients):
            now, owner = self._cloud.clock.now(), self._reservation.send_id
            chunk = Chunk.of(self._cloud.new_id(), owner, batch.kind, part, made_at=now)
            moved = self._lately_moved
            lately_moved = tuple(index for index, it in enumerate(part) if it.address in moved) if moved else ()
            yield chunk.but(lately_moved=lately_moved, time_zone=self._zone_of_dates)


def as_listed(reservation: Reservation, placer: Placer) -> Step:
    """A list in the booking itself is in chunks already, and has no zones."""
    to = reservation.booking.to
    assert to.stored and to.kind
    chunks = zip(to.stored.chunk_ids(), to.stored.sizes, strict=True)
    placed = [PlacedChunk(id, size, to.kind, HOME, placer.in_zone(None)) for id, size in chunks]
    return Step(placed, directory=to.stored.directory)
