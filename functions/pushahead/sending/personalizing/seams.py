"""How templates reach the send path: a screen skips those whose text can't be made, and a tailor fills in the rest."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

from pushahead.cloud.context import Cloud
from pushahead.messages.templates.fields import with_texts
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Move, SharedMessage, Unsendable
from pushahead.reservations.shards import Shard
from pushahead.reservations.variants import variants_in
from pushahead.sending.personalizing.variables import values_at
from pushahead.values.errors import Json


def template_screen(reservation: Reservation, cloud: Cloud) -> "TemplateScreen | None":
    return TemplateScreen(reservation, cloud) if reservation.booking.template else None


class TemplateScreen:
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._id, self._booking, self._cloud = reservation.id, reservation.booking, cloud

    def skips(self, shard: Shard, chunk: Chunk, indexes: Sequence[int], moves: Mapping[int, Move]) -> dict[int, str]:
        if not (skips := self._unsendable(shard, chunk, indexes)):
            return skips
        # An amendment may have added the very default that they lacked.
        before, self._booking = self._booking, self._cloud.store.require(Reservation, self._id).booking
        return skips if self._booking == before else self._unsendable(shard, chunk, indexes)

    def _unsendable(self, shard: Shard, chunk: Chunk, indexes: Sequence[int]) -> dict[int, str]:
        from pushahead.sending.personalizing.personal import PersonalMessage

        message_for = cache(partial(PersonalMessage, self._booking, kind=chunk.kind, time_zone=chunk.time_zone))
        variants, text_keys, skips = variants_in(self._booking, shard, chunk), chunk.text_keys, {}
        for index in indexes:
            message = message_for(variants[index] if variants else None, text_keys[index] if text_keys else None)
            try:
                message.texts(values_at(chunk, index))
            except Unsendable as unsendable:
                skips[index] = unsendable.reason
        return skips


def personalize(message: Json, shared: SharedMessage) -> Json:
    if not shared.reservation.booking.template:
        return message
    from pushahead.sending.personalizing.personal import PersonalMessage

    chunk = shared.chunk
    personal = PersonalMessage(shared.reservation.booking, shared.variant, shared.text_key, chunk.kind, chunk.time_zone)
    latest, texts = -1, list[str]()

    def fill(number: int, index: int) -> str:
        nonlocal latest, texts
        if index != latest:  # A recipient's slots are filled one after another.
            latest, texts = index, personal.texts(values_at(chunk, index))
        return texts[number]

    slots = {place: shared.blank(partial(fill, number)) for number, place in enumerate(personal.places)}
    return with_texts(message, slots)
