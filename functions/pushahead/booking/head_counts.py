"""How many a booking would reach now."""

from collections.abc import Sequence

from pushahead.audiences.kinds import audience_of
from pushahead.audiences.kinds.base import HeadCount
from pushahead.cloud.context import Cloud
from pushahead.people.consent.check import flagged
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.rule import Rule, consent_test
from pushahead.people.consent.suppression import Suppression, SuppressionList
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import Recipient
from pushahead.values.addresses import TOPIC_KINDS

LOOK_UPS = 2_000  # A head count looks up no more of a list than this, and scales up.


def consenting_heads(booking: Booking, listed: Sequence[Recipient], cloud: Cloud) -> HeadCount:
    """The audience's head count, less those who have said no."""
    count = audience_of(booking.to, cloud, consent_test(booking, cloud), booking.time_zone).head_count(listed)
    if booking.to.from_registry or booking.to.kind in TOPIC_KINDS or not count.heads:
        return count
    scanned, flags = count.heads if booking.category else 0, SuppressionList(cloud.store)
    if not listed:  # It is stored already, and could be long.
        return HeadCount(count.heads, count.exact and not booking.category and flags.is_empty, scanned)
    addresses = [recipient.address for recipient in listed]
    flags_at = flagged(dict(enumerate(addresses)), booking.category, flags)
    doubtful = [addresses[index] for index, flag in flags_at.items() if flag is Suppression.LOOK_UP]
    sample, rule = doubtful[:LOOK_UPS], Rule.of(booking, cloud)
    known, unflagged = look_up(sample, cloud.store), {it for index, it in enumerate(addresses) if index not in flags_at}
    allowed = (address for address in sample if rule.allows(known.get(address), address))
    reached = {device.id if isinstance(device := known.get(it), Device) else it for it in allowed} - unflagged
    heads = len(unflagged) + round(len(reached) * len(doubtful) / (len(sample) or 1))
    return HeadCount(heads, len(sample) == len(doubtful), scanned)
