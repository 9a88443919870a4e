"""Times calls to Google, and holds them against the latency that the published figures assume."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from pushahead.operations.doctor.findings import Finding

SAMPLES = 5
# A service that stalls needs no more samples, and the doctor must still answer in time.
SAMPLING_SECONDS = 2.0
SLOW_FACTOR = 3

_FIRESTORE_REMEDY = (
    "Sends may be slower than the published figures. Ask again while nothing is being sent. If it stays slow, check"
    " that the database is in the functions' region. A multi-region database commits more slowly."
)
_TASKS_REMEDY = (
    "Bookings and the start of each send take longer. Ask again while nothing is being sent. If it stays slow, check"
    " that PUSHAHEAD_REGION is the functions' region, and look at Cloud Tasks on Google Cloud's status page."
)


@dataclass(frozen=True)
class Call:
    name: str
    assumed_ms: int
    remedy: str

    def finding(self, seconds: list[float]) -> Finding:
        """Slowness breaks no guarantee, so it earns a remedy without failing the diagnosis."""
        measured_ms = round(median(seconds) * 1000)
        detail = f"{measured_ms} ms, the median of {len(seconds)}. Pushahead's figures assume {self.assumed_ms} ms."
        slow = measured_ms > SLOW_FACTOR * self.assumed_ms
        return Finding(check=f"{self.name} latency", ok=True, detail=detail, remedy=self.remedy if slow else None)


READ = Call("firestore read", 20, _FIRESTORE_REMEDY)
COMMIT = Call("firestore commit", 60, _FIRESTORE_REMEDY)
TASK = Call("cloud tasks", 50, _TASKS_REMEDY)


def timed(call: Callable[[], object]) -> float:
    began = time.monotonic()
    call()
    return time.monotonic() - began


def sampled(call: Callable[[], object]) -> list[float]:
    seconds: list[float] = []
    while len(seconds) < SAMPLES and sum(seconds) < SAMPLING_SECONDS:
        seconds.append(timed(call))
    return seconds
