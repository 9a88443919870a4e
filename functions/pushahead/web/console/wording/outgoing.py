"""Every text that a booking really sends, once its variants, translations and platforms have had their say."""

from typing import NamedTuple

from pushahead.messages.parts import Platform, own_text_places, text_at
from pushahead.reservations.bookings import Booking
from pushahead.values.errors import Json
from pushahead.values.inputs import without

_PLATFORMS: dict[Platform, str] = {"android": "Android", "ios": "iOS", "web": "the web"}


class Outgoing(NamedTuple):
    whom: str
    title: str
    body: str
    is_a_platforms_own: bool = False


def still_sent(booking: Booking, winner: str | None) -> Booking:
    """Once a trial has a winner, no other variant goes to the rest. A list of addresses gets no translation."""
    variants = {name: it for name, it in (booking.variants or {}).items() if winner in (None, name)}
    if not booking.to.has_devices:
        booking = booking.but(locales=None)
        variants = {name: without(patch, frozenset({"locales"})) for name, patch in variants.items()}
    return booking.but(variants=variants or None)


def outgoing(booking: Booking) -> list[Outgoing]:
    texts = []
    for variant, wording in booking.wordings().items():
        for locale in (None, *(wording.locales or ())):
            message = wording.in_locale(locale)
            whom = (f"Variant {variant}" if variant else "The message") + (f" in {locale}" if locale else "")
            usual, own = _shown(message, None), platforms_own(message)
            if len(own) < len(_PLATFORMS):
                texts.append(Outgoing(whom, *usual))
            texts += [Outgoing(f"{whom} on {name}", *it, is_a_platforms_own=True) for name, it in own.items()]
    return texts


def platforms_own(message: Json) -> dict[str, tuple[str, str]]:
    """The title and the body on each platform that doesn't show the usual ones."""
    usual = _shown(message, None)
    return {name: it for platform, name in _PLATFORMS.items() if (it := _shown(message, platform)) != usual}


def _shown(message: Json, platform: Platform | None) -> tuple[str, str]:
    def text(name: str) -> str:
        places = [*(own_text_places(name)[platform] if platform else ()), ("notification", name)]
        return next(filter(None, (text_at(message, place) for place in places)), "")

    return text("title"), text("body")
