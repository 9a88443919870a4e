"""Goes through all that is booked, after a change of the settings that bears on it."""

from collections import Counter
from collections.abc import Callable

from pushahead.cloud.chores import Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.project.current import current_settings
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import UNFINISHED, Reservation
from pushahead.schedules.schedule import Schedule, Schedules


def revisit_booked(
    chore: str,
    on_push: Callable[[Reservation, Cloud], None],
    on_schedule: Callable[[Schedule, Cloud], None],
    cloud: Cloud,
    *,
    place: str,
) -> Counter[str]:
    current_settings(cloud, fresh=True)
    jobs = [
        Job("reservations", Reservations(cloud.store).listed(statuses=UNFINISHED), on_push, retry_conflicts=True),
        Job("schedules", Schedules(cloud.store).newest(), on_schedule, retry_conflicts=True),
    ]
    return run_jobs(chore, jobs, cloud, place=place)[0]
