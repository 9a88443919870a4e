"""Sends what a form says to one device, as a test."""

from pushahead.audiences.matching import zone_of_dates
from pushahead.booking import book
from pushahead.booking.checking import check_reservation
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.rule import Rule
from pushahead.people.registry.finding import find_device
from pushahead.people.tombstones import Tombstone
from pushahead.reservations.bookings import TEST_DELIVERY, TEST_NAME, Booking
from pushahead.reservations.seams import Unsendable
from pushahead.sending.personalizing.checks import names_read
from pushahead.values.addresses import canonical_address
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import fingerprint
from pushahead.values.locales import normalize_locale
from pushahead.web.console.form import message
from pushahead.web.console.form.fields import Values, form_error, rows
from pushahead.web.console.form.pasted import ADDRESS_KINDS
from pushahead.web.console.form.tested import Tested, outcome_of
from pushahead.web.console.form.timing import zone_of
from pushahead.web.console.pushes.absence import whose_no
from pushahead.web.routing import account, caller, cloud


def versions(values: Values) -> list[tuple[str, str]]:
    """Each text that can be tested, with its name. It is given by its rows, as in "variant-1/locale-0"."""
    variants = {row: f"Variant {values[f'{row}-name']}" for row in rows(values, "variant")} or {"": "The message"}
    locales = {"": ""} | {
        row: f" in {values[f'{row}-tag'] or f'translation {number}'}"
        for number, row in enumerate(rows(values, "locale"), 1)
    }
    return [
        (f"{row}/{locale}", name + language) for row, name in variants.items() for locale, language in locales.items()
    ]


def chosen_version(values: Values) -> str:
    offered = [version for version, _ in versions(values)]
    return values["test_version"] if values["test_version"] in offered else offered[0]


def send_test(values: Values, key: str) -> Tested:
    kind, address = values["test_kind"], values["test_address"].strip()
    if kind not in ADDRESS_KINDS or len(address.split()) != 1:
        raise form_error("test_address", "Give one address to send the test to")
    body: Json = {
        "send_at": "now",
        "to": {kind: [address]},
        "name": f"{TEST_NAME}{values['name'] or values['title'] or 'untitled'}"[:200],
        "delivery": TEST_DELIVERY.as_json(),
    }
    try:
        whole = body | message.body_of(values) | {"template": values["template"] == "yes"}
        booking = check_reservation(whole, cloud(), is_test=True).contents.booking
    except Invalid as error:
        if error.errors[0].field.startswith("to."):
            raise form_error("test_address", error.errors[0].message) from None
        raise
    variant, locale = _chosen_text(values)
    body |= {"message": booking.wording(variant).in_locale(locale), "strict": booking.strict}
    filling: Json = {}
    if booking.template:
        body |= {"template": True, "time_zone": _zone(values)}
        filling = _filling(booking, values, address)
    reservation, _ = book.create(body, cloud(), key=f"{key}/{fingerprint(body)}", by=caller(), test_values=filling)
    if account().may("look_up") and (why := _why_skipped(canonical_address(ADDRESS_KINDS[kind], address))):
        return Tested(reservation.id, f"The test was not sent to that address. {why}", "warning", is_final=True)
    return outcome_of(reservation.id)


def _why_skipped(address: str) -> str | None:
    """It only explains. The test is booked all the same, and the rule skips it as it would any push."""
    known = look_up([address], cloud().store).get(address)
    if isinstance(known, Tombstone):
        return "It has opted out of all pushes." if known.said_no else "It was erased, or has been replaced."
    if known and known.said_no:
        return whose_no(known)
    if known and not Rule().is_for(known, address, None):
        return "Its phone has a new address and another user."
    return None


def _chosen_text(values: Values) -> tuple[str | None, str | None]:
    """Its variant and its locale."""
    variant_row, _, locale_row = chosen_version(values).partition("/")
    variant, tag = values.get(f"{variant_row}-name", "").strip() or None, values.get(f"{locale_row}-tag", "").strip()
    return variant, normalize_locale(tag) if tag else None


def _zone(values: Values) -> str | None:
    """For the dates in a template. A bare offset is no zone that a booking can name."""
    zone = zone_of(values) if values["time_zone"].strip() else None
    return None if zone and zone[0] in "+-" else zone


def _filling(booking: Booking, values: Values, address: str) -> Json:
    """A template gets the test device's own values, and a stand-in such as [first_name] for each that it lacks.

    Someone who may not look people up gets only stand-ins, since the phone needn't be theirs.
    """
    from pushahead.booking.trying import stand_in_values  # These bring in Liquid, which is slow to import.
    from pushahead.sending.personalizing.personal import PersonalMessage

    own: Json = {}
    if account().may("look_up") and (device := find_device(cloud(), address=address)):
        own = device.all_attributes | {"user_id": device.user_id, "locale": device.locale}
    time_zone = zone_of_dates(_zone(values), cloud())
    personal = PersonalMessage(booking, *_chosen_text(values), ADDRESS_KINDS[values["test_kind"]], time_zone)
    try:
        # An erasure finds their values by their id, even once the phone is someone else's.
        known = {name: own[name] for name in names_read(booking) | {"user_id"} if own.get(name) not in (None, "")}
        return stand_in_values(personal, booking, known)
    except Unsendable:
        raise form_error(
            "test_address", "The text can't be filled in for this device. Try one that has the values"
        ) from None
