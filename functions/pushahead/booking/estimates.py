"""Roughly how long a send takes and what it costs, for a preview."""

import math
from collections.abc import Callable

from pushahead.booking.timing import top_rate
from pushahead.project.settings import Settings
from pushahead.reservations.bookings import Booking

# US dollars, at list prices in a default region. docs/reference/costs.md has the basis for these and the counts below.
READ, WRITE, INSTANCE_SECOND = 0.03e-5, 0.09e-5, 0.000029
TASK = 2 * 0.4e-6 + 0.4e-6  # Cloud Tasks bills its creation and its delivery, and the function bills the request.
WORKER_RATE = 3_000  # Messages a second that we assume one worker sends.
ROUND_TRIP_SECONDS = 0.1  # How long we assume FCM takes to answer.
PLAN_STRIDE = 0.02  # A traffic plan is followed in strides of this share of the time so far.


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
