"""What this subject registers with the rest of the product."""

from pushahead.project.upkeep import Forgetter, Indexes, Waker
from pushahead.reservations.seams import Stop
from pushahead.schedules import occurrences
from pushahead.schedules.forgetting import forget_in_schedule
from pushahead.schedules.schedule import Schedules
from pushahead.schedules.superseding import stop_if_superseded

HOOKS = [
    Waker(Schedules, occurrences.wake),
    Stop(stop_if_superseded),
    Forgetter(
        "schedules", lambda hashes, cloud: Schedules(cloud.store).reaching_any(hashes), forget_in_schedule, urgent=True
    ),
    Indexes([Schedules]),
]
