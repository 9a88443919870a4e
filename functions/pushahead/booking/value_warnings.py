"""Cleans the list in a booking, and says what is doubtful about its addresses, users, locales and zone."""

from pushahead.booking.inputs import To
from pushahead.people.lenient import placeholder_warning
from pushahead.reservations.bookings import INLINE_KINDS, Booking
from pushahead.values.addresses import address_warning, canonical_address
from pushahead.values.errors import ApiWarning
from pushahead.values.locales import language_warning
from pushahead.values.placeholders import is_placeholder
from pushahead.values.warnings import ValueWarnings
from pushahead.values.zones import zone_warning

_NOBODY = 'holds only what programs print for a missing value, like "undefined" or "null", so it reaches nobody.'


def tidied(to: To) -> tuple[To, list[ApiWarning]]:
    """With each APNs token in one spelling, and with no placeholders unless there is nothing else."""
    source, listed = to.chosen()
    if not isinstance(listed, list):
        return to, []
    remarks, kept, kind = ValueWarnings(), [], INLINE_KINDS.get(source)
    for index, text in enumerate(listed):
        if kind:
            remark = address_warning(kind, text := canonical_address(kind, text))
        else:
            remark = placeholder_warning("user_id") if is_placeholder(text) else None
        if remark:
            remarks.add(remark, f"to.{source}.{index}")
        if not (remark and remark.code == "placeholder"):
            kept.append(text)
    if not kept:  # A list can't be empty, so it is booked as it came.
        return to, [ApiWarning(code="placeholder", message=f"to.{source}: {_NOBODY}")]
    return to.model_copy(update={source: kept}), remarks.warnings()


def value_warnings(booking: Booking) -> list[ApiWarning]:
    remarks, to = ValueWarnings(), booking.to
    remarks.add(zone_warning(booking.time_zone))
    for tag in booking.locales or ():
        remarks.add(language_warning(tag), f"locales.{tag}")
    for tag in to.value.get("locales", ()) if to.source == "segment" and isinstance(to.value, dict) else ():
        remarks.add(language_warning(tag), "to.segment.locales")
    return remarks.warnings()
