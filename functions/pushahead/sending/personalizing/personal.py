"""Fills in one message for each recipient, or says why it can't be sent to them."""

from pushahead.messages.counts import BADGE, COUNTS, as_count
from pushahead.messages.parts import APS, alerts, part, shows
from pushahead.messages.payloads import MAX_PAYLOAD_BYTES, check_payload
from pushahead.messages.receipts import ANY_RECEIPT, with_receipt
from pushahead.messages.templates.fields import WORDS, Place, texts_in, with_texts
from pushahead.messages.templates.language import dialect_for, templates_in, work_of
from pushahead.messages.templates.work import EACH_TEXT, MOST_WORK, Meter, Oversized, Price
from pushahead.reservations.bookings import Booking
from pushahead.reservations.outcomes import MISSING_ATTRIBUTE, TEMPLATE_ERROR, TOO_LARGE
from pushahead.reservations.seams import Unsendable
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import wire_json
from pushahead.values.zones import zone

WIDEST_CHARACTER = 6  # Bytes, as a JSON escape.
_SHORTEST = "0"  # It passes for a text and for a count.
_MEASURING = Price(150_000, 8_000)  # A whole payload, by the number of values in it.


class Missing(Unsendable):
    def __init__(self, names: list[str]) -> None:
        super().__init__(MISSING_ATTRIBUTE)
        self.names = names


class NotACount(Unsendable):
    """The provider would refuse it, and enough refusals would stop the send for everyone."""

    def __init__(self, place: Place) -> None:
        super().__init__(TEMPLATE_ERROR)
        self.place = place


class PersonalMessage:
    """A message in one variant and locale, for one kind of address."""

    def __init__(
        self, booking: Booking, variant: str | None, text_key: str | None, kind: TargetKind, time_zone: str | None
    ) -> None:
        """`time_zone` is that of the dates that it compares."""
        self._message = message = booking.wording(variant).in_locale(text_key)
        self._booking, self._kind = booking, kind
        tagged = templates_in(message, dialect_for(booking.to.source), zone(time_zone) if time_zone else None)
        templates = list(tagged.values())
        self.places, self._writers = list(tagged), [template.write for template in templates]
        # One that is over the limit was stored before there was one, and must still go out.
        self._most_work = max(MOST_WORK, work_of(templates)) - EACH_TEXT * len(templates)
        self._work_to_measure = _MEASURING.of(_count_values(message))
        # A notification whose words all come from templates must not come out blank.
        has_own_words = any(at in WORDS and at not in tagged and text.strip() for at, text in texts_in(message))
        self._words = [] if has_own_words else [number for number, at in enumerate(tagged) if at in WORDS]
        self._names_in_words = sorted({name for number in self._words for name in templates[number].names})
        self._counts = {number: templates[number].names for number, at in enumerate(tagged) if at in COUNTS}
        self._needs_badge = BADGE in tagged and _shows_only_badge(message)
        self._room = MAX_PAYLOAD_BYTES - (self._size([_SHORTEST] * len(tagged)) or MAX_PAYLOAD_BYTES + 1)

    def texts(self, values: Json) -> list[str]:
        """One for each of `places`. That of a count is its digits, or empty to leave it out. Raises Unsendable."""
        try:
            return self._texts(values, Meter(self._most_work))
        except Unsendable:
            raise
        except Oversized:
            raise Unsendable(TOO_LARGE) from None
        except Exception:  # Whatever one person's values cause, the others must still get their push.
            raise Unsendable(TEMPLATE_ERROR) from None

    def _texts(self, values: Json, meter: Meter) -> list[str]:
        missing: list[str] = []
        texts = [write(values, missing, meter) for write in self._writers]
        if missing:
            raise Missing(missing)
        if self._words and not "".join([texts[number] for number in self._words]).strip():
            raise Missing(self._names_in_words)
        if self._counts:
            for number in self._counts:
                texts[number] = self._digits(number, texts[number])
        # No platform gets a text twice, so these sums are upper bounds. Only those near the limit are measured.
        if sum(map(len, texts)) * WIDEST_CHARACTER > self._room and len(wire_json(texts)) > self._room:
            meter.spend(self._work_to_measure)
            if self._size(texts) is None:
                raise Oversized
        return texts

    def _digits(self, number: int, text: str) -> str:
        if (count := as_count(text)) is not None:
            return str(count)
        if text.strip():
            raise NotACount(self.places[number])
        if self._needs_badge and self.places[number] == BADGE:
            raise Missing(sorted(self._counts[number]))
        return ""

    def filled(self, texts: list[str]) -> Json:
        placed = zip(self.places, texts, strict=True)
        return with_texts(self._message, {at: as_count(text) if at in COUNTS else text for at, text in placed})

    def _size(self, texts: list[str]) -> int | None:
        """None if it is too large."""
        message = self.filled([text or _SHORTEST for text in texts])  # An empty text keeps its key on the wire.
        if self._booking.track:
            message = with_receipt(message, ANY_RECEIPT)
        try:
            return check_payload(message, locales=None, kind=self._kind, cap_ttl=self._booking.delivery.cap_ttl)
        except Invalid:
            return None


def _shows_only_badge(message: Json) -> bool:
    """Without its badge it would be empty, or a silent push with an alert's headers, which Apple may refuse."""
    return not (shows(message, "notification") or alerts(part(message, *APS) | {"badge": None}))


def _count_values(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, inner))
