"""The title and body that one recipient was sent. No copy is kept, so they are made again from what is stored."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import chain, takewhile
from typing import Literal, NamedTuple, get_args

from pushahead.cloud.context import Cloud
from pushahead.messages.parts import APS, Platform, own_text_places, text_at
from pushahead.project.history import ENTRIES_A_PAGE, History
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Unsendable
from pushahead.reservations.shards import RETRY_PERIOD, Shard
from pushahead.sending.personalizing.variables import values_at
from pushahead.values.errors import Invalid, Json

# A worker takes up to three seconds to see an amendment, and a first attempt's time is known to within a few.
UNCERTAINTY = timedelta(seconds=10)
_EVER = datetime.max.replace(tzinfo=UTC)

Unknown = Literal["amended", "erased", "device", "other_user"]


class SentText(NamedTuple):
    title: str | None = None
    body: str | None = None
    unknown: Unknown | None = None  # Why one or both can't be told.


class _Version(NamedTuple):
    booking: Booking | None  # None if the history no longer has its text.
    since: datetime | None  # None for the one that sending began with.
    until: datetime


class SentTexts:
    def __init__(self, reservation: Reservation, user_id: str, cloud: Cloud) -> None:
        self._reservation, self._user_id, self._cloud = reservation, user_id, cloud

    def of(self, shard: Shard, index: int, platform: str | None) -> SentText:
        if (sent_at := shard.sent_at(index)) is None:
            return SentText()
        booking = self._reservation.booking
        varies = booking.entries or booking.locales or booking.variants or booking.template
        chunk = read_chunk(shard.chunk, self._cloud) if varies else None
        if not (booking.message or booking.entries) or (chunk and chunk.recipient(index).erased):
            return SentText(unknown="erased")
        # An upload's row can be about someone who had the phone before.
        if chunk and booking.template and str(values_at(chunk, index).get("user_id", self._user_id)) != self._user_id:
            return SentText(unknown="other_user")

        last_at = sent_at + timedelta(seconds=RETRY_PERIOD if shard.state_of(index).attempts > 1 else 0)
        texts = list[SentText]()
        for version in self._in_force(shard, sent_at - UNCERTAINTY, last_at + UNCERTAINTY):
            if version is None:
                return SentText(unknown="amended")
            with suppress(Unsendable, Invalid):  # Then it was not this version that they got.
                message = _message(version, shard, chunk, index)
                texts.append(_on(message, "ios" if shard.provider == "apns" else platform))
        return _agreed(texts, "amended") if texts else SentText(unknown="erased")

    def _in_force(self, shard: Shard, start: datetime, end: datetime) -> list[Booking | None]:
        """Each text that the shard may have been sending at some moment between these."""
        if not shard.amended_revision:  # It had gone before the first amendment.
            return [self._versions[-1].booking]
        return [it.booking for it in self._versions if start <= it.until and (it.since or end) <= end]

    @cached_property
    def _versions(self) -> list[_Version]:
        """Newest first. Each amendment's entry in the history has the text that it replaced."""
        reservation, versions, until = self._reservation, list[_Version](), _EVER
        booking: Booking | None = reservation.booking
        if reservation.amended_revision and (started_at := reservation.started_at):
            pages = History(self._cloud.store).newest(reservation_id=reservation.id).in_pages(ENTRIES_A_PAGE)
            for entry in takewhile(lambda it: it.at >= started_at, chain.from_iterable(pages)):
                if entry.action == "amended":
                    versions.append(_Version(booking, entry.at, until))
                    before, until = {name: it.before for name, it in entry.changes.items()}, entry.at
                    is_kept = not any(isinstance(it, str) for it in before.values())
                    booking = booking.but(**before) if booking and is_kept else None
            booking = booking if versions else None
        return [*versions, _Version(booking, None, until)]


def _message(booking: Booking, shard: Shard, chunk: Chunk | None, index: int) -> Json:
    if chunk is None:
        return booking.message
    recipient = chunk.recipient(index)
    if booking.entries and recipient.text_key:
        return booking.entries[int(recipient.text_key)].message
    variant = shard.variant_of(index)
    if not booking.template:
        return booking.wording(variant).in_locale(recipient.text_key)
    from pushahead.sending.personalizing.personal import PersonalMessage

    personal = PersonalMessage(booking, variant, recipient.text_key, chunk.kind, chunk.time_zone)
    return personal.filled(personal.texts(values_at(chunk, index)))


def _on(message: Json, platform: str | None) -> SentText:
    platforms = [it for it in get_args(Platform) if platform in (None, it)]
    return _agreed([_shown(message, it) for it in platforms], "device")


def _shown(message: Json, platform: Platform) -> SentText:
    shown: Json = {}
    for name in ("title", "body"):
        places = (*own_text_places(name)[platform], ("notification", name))
        place = next((it for it in places if text_at(message, it)), places[-1])
        # A key names a text that only the app has.
        shown |= {"unknown": "device"} if place[-1].lower().endswith("key") else {name: text_at(message, place)}
    if platform == "ios" and text_at(message, (*APS, "alert")):  # An alert that is a string has only a body.
        shown["title"] = None
    return SentText(**shown)


def _agreed(texts: list[SentText], otherwise: Unknown) -> SentText:
    """What all the possibilities have in common."""
    first = texts[0]
    if all(it == first for it in texts):
        return first
    title = first.title if all(it.title == first.title for it in texts) else None
    return SentText(title, first.body if all(it.body == first.body for it in texts) else None, otherwise)
