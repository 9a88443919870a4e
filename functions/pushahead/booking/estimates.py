"""Roughly how many a send reaches, how long it takes and what it costs, for a preview."""

import math
from collections.abc import Callable, Sequence

from pushahead.audiences.kinds import audience_of
from pushahead.audiences.kinds.base import HeadCount
from pushahead.booking.timing import top_rate
from pushahead.cloud.context import Cloud
from pushahead.people.consent.check import suppressed_among
from pushahead.people.consent.lookup import look_up
from pushahead.people.consent.rule import Rule, consent_test
from pushahead.people.consent.suppression import Suppression, SuppressionList
from pushahead.people.devices import Device
from pushahead.project.settings import Settings
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import Recipient
from pushahead.values.addresses import TOPIC_KINDS

# US dollars, at list prices in a default region. docs/reference/costs.md has the basis for these and the counts below.
READ, WRITE, INSTANCE_SECOND = 0.03e-5, 0.09e-5, 0.000029
TASK = 2 * 0.4e-6 + 0.4e-6  # Cloud Tasks bills its creation and its delivery, and the function bills the request.
WORKER_RATE = 3_000  # Messages a second that we assume one worker sends.
ROUND_TRIP_SECONDS = 0.1  # How long we assume FCM takes to answer.
PLAN_STRIDE = 0.02  # A traffic plan is followed in strides of this share of the time so far.
LOOK_UPS = 2_000  # A head count looks up no more of a list than this, and scales up.


def sending_seconds(recipients: int, booking: Booking, settings: Settings) -> float:
    rate = min(top_rate(booking, settings), settings.max_workers * settings.max_in_flight / ROUND_TRIP_SECONDS)
    climb = (
        settings.max_per_second / settings.ramp_seconds if settings.ramp_seconds and not booking.express else math.inf
    )
    ramp = rate / climb
    seconds = math.sqrt(2 * recipients / climb) if recipients < rate * ramp / 2 else recipients / rate + ramp / 2
    return max(seconds, booking.delivery.spread_seconds)


def seconds_within(allowance: Callable[[float], float], recipients: int) -> float:
    """`allowance` gives the messages a second that a traffic plan allows, so many seconds after the start."""
    elapsed, left = 0.0, float(recipients)
    while True:
        stride = max(1.0, elapsed * PLAN_STRIDE)
        rate = allowance(elapsed + stride / 2)
        if left <= rate * stride:
            return elapsed + left / rate
        elapsed, left = elapsed + stride, left - rate * stride


def cost_usd(recipients: int, scanned: int, seconds: float) -> float:
    worker_seconds = max(seconds, recipients / WORKER_RATE, 0.2)
    reads = 5 + scanned + 4 * recipients / 1_000 + 5 * worker_seconds
    writes = 5 + 5.5 * recipients / 1_000 + 2 * worker_seconds
    return round(reads * READ + writes * WRITE + (1 + worker_seconds / 40) * TASK + worker_seconds * INSTANCE_SECOND, 6)


def consenting_heads(booking: Booking, listed: Sequence[Recipient], cloud: Cloud) -> HeadCount:
    """The audience's head count, less those who have said no."""
    count = audience_of(booking.to, cloud, consent_test(booking, cloud), booking.time_zone).head_count(listed)
    if booking.to.from_registry or booking.to.kind in TOPIC_KINDS or not count.heads:
        return count
    scanned, suppression = count.heads if booking.category else 0, SuppressionList(cloud.store)
    if not listed:  # It is stored already, and could be long.
        return HeadCount(count.heads, count.exact and not booking.category and suppression.is_empty, scanned)
    addresses = [recipient.address for recipient in listed]
    suppressed = suppressed_among(dict(enumerate(addresses)), booking.category, suppression)
    to_look_up = [addresses[index] for index, entry in suppressed.items() if entry is Suppression.LOOK_UP]
    sample, rule = to_look_up[:LOOK_UPS], Rule.of(booking, cloud)
    known, unlisted = (
        look_up(sample, cloud.store),
        {it for index, it in enumerate(addresses) if index not in suppressed},
    )
    allowed = (address for address in sample if rule.allows(known.get(address), address))
    reached = {device.id if isinstance(device := known.get(it), Device) else it for it in allowed} - unlisted
    heads = len(unlisted) + round(len(reached) * len(to_look_up) / (len(sample) or 1))
    return HeadCount(heads, len(sample) == len(to_look_up), scanned)
