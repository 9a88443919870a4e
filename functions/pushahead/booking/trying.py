"""Tries a template on some of its audience, or on stand-ins for whoever may see nobody's values."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

from pushahead.audiences.matching import zone_of_dates
from pushahead.booking.sampling import Sampled
from pushahead.cloud.context import Cloud
from pushahead.messages.templates.fields import Place
from pushahead.reservations.bookings import Booking
from pushahead.reservations.outcomes import MISSING_ATTRIBUTE
from pushahead.reservations.seams import Unsendable
from pushahead.sending.personalizing.checks import names_in_counts, names_read
from pushahead.sending.personalizing.personal import Missing, NotACount, PersonalMessage
from pushahead.values.errors import Json

MOST_SHOWN = 5


class Tried(NamedTuple):
    samples: list[Json]  # A few messages as they would be sent.
    skipped: Counter[tuple[str, str | None]]  # By reason, and the attribute that they lack.
    by_variant: dict[str | None, Json]  # One message of each, for FCM to check.
    unknown: frozenset[str]  # The names that it reads and that nobody has.
    bad_counts: Counter[Place]  # How many would be skipped for what each count comes out as.
    sendable: list[Sampled]


def try_out(booking: Booking, people: Sequence[Sampled], cloud: Cloud) -> Tried:
    variants = list(booking.wordings())
    known = {name for person in people for name, value in person.values.items() if value is not None}
    tried = Tried([], Counter(), {}, names_read(booking) - known if people else frozenset(), Counter(), [])
    message_for = cache(partial(PersonalMessage, booking, time_zone=zone_of_dates(booking.time_zone, cloud)))
    for person, turn in zip(people, cycle(variants)):
        # There may be fewer people than variants, so each also tries those that nobody has filled in yet.
        for variant in [it for it in variants if it == turn or it not in tried.by_variant]:
            message = message_for(variant, person.locale, person.kind)
            try:
                texts = message.texts(person.values)
            except Unsendable as unsendable:
                if variant == turn:
                    _note_skip(unsendable, tried)
                continue
            if variant not in tried.by_variant:
                tried.by_variant[variant] = message.filled(texts)
            if variant == turn:
                tried.sendable.append(person)
                if len(tried.samples) < MOST_SHOWN:
                    tried.samples.append(message.filled(texts))
    return tried


def _note_skip(why: Unsendable, tried: Tried) -> None:
    if isinstance(why, Missing):
        tried.skipped.update((MISSING_ATTRIBUTE, name) for name in dict.fromkeys(why.names))
    else:
        tried.skipped[why.reason, None] += 1
    if isinstance(why, NotACount):
        tried.bad_counts[why.place] += 1


def with_stand_ins(message: PersonalMessage, booking: Booking, known: Json | None = None) -> Json:
    """Raises Unsendable."""
    return message.filled(message.texts(stand_in_values(message, booking, known or {})))


def stand_in_values(message: PersonalMessage, booking: Booking, known: Json) -> Json:
    """Values that fill it in, with [first_name] and the like for each that is not `known`. Raises Unsendable."""
    names = names_read(booking)
    stand_ins: Json = {name: f"[{name}]" for name in names} | dict.fromkeys(names_in_counts(booking), 1)
    with suppress(Unsendable):
        message.texts(stand_ins | known)
        return stand_ins | known
    # The text does sums with some of them. Only those become numbers.
    numbers: Json = dict.fromkeys(names, 1)
    for name in sorted(names):
        with suppress(Unsendable):
            message.texts(numbers | {name: stand_ins[name]} | known)
            numbers[name] = stand_ins[name]
    message.texts(numbers | known)
    return numbers | known


def stand_in_samples(booking: Booking, cloud: Cloud) -> list[Json]:
    """One for each variant."""
    samples, time_zone = [], zone_of_dates(booking.time_zone, cloud)
    for variant in booking.wordings():
        with suppress(Unsendable):
            message = PersonalMessage(booking, variant, None, booking.to.kind or "token", time_zone)
            samples.append(with_stand_ins(message, booking))
    return samples
