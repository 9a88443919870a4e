"""How templates reach the send path: a filter skips those whose text can't be made, and slots take the rest."""

from functools import cache, partial

from pushahead.cloud.context import Cloud
from pushahead.messages.counts import COUNTS, as_count
from pushahead.messages.templates.fields import with_texts
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Candidates, RecipientFilter, SharedMessage, Unsendable
from pushahead.sending.personalizing.variables import values_at
from pushahead.values.errors import Json


def template_filter(reservation: Reservation, cloud: Cloud) -> RecipientFilter | None:
    return _TemplateFilter(reservation, cloud) if reservation.booking.template else None


class _TemplateFilter(RecipientFilter):
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._id = reservation.id
        self._booking = reservation.booking
        self._cloud = cloud

    def apply(self, candidates: Candidates) -> None:
        skips = self._unsendable(candidates)
        if skips:  # An amendment may have added the very default that they lacked.
            before, self._booking = self._booking, self._cloud.store.require(Reservation, self._id).booking
            skips = skips if self._booking == before else self._unsendable(candidates)
        candidates.skips |= skips

    def _unsendable(self, candidates: Candidates) -> dict[int, str]:
        from pushahead.sending.personalizing.personal import PersonalMessage

        chunk = candidates.chunk
        message_for = cache(partial(PersonalMessage, self._booking, kind=chunk.kind, time_zone=chunk.time_zone))
        variants, text_keys, skips = candidates.shard.all_variants(), chunk.text_keys, {}
        for index in candidates.remaining():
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

    def count(number: int, index: int) -> int | None:
        return as_count(fill(number, index))

    slots = {
        place: shared.number_slot(partial(count, number)) if place in COUNTS else shared.slot(partial(fill, number))
        for number, place in enumerate(personal.places)
    }
    return with_texts(message, slots)
