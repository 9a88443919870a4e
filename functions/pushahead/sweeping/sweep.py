"""The daily sweep: promotes what enters the window, and deletes what has passed retention."""

from collections import Counter

from pushahead.cloud.chores import Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.wakes import Wakeful
from pushahead.project.heartbeats import beat
from pushahead.project.upkeep import AfterSweep, Retention
from pushahead.reservations.queries import booked_collections
from pushahead.reservations.reservation import Reservation
from pushahead.sweeping.repair import wake_backlogs
from pushahead.values.times import WINDOW, rfc3339


def sweep(cloud: Cloud, *, place: str = "") -> Counter[str]:
    if not place:
        wake_backlogs(WINDOW, cloud)
    window_end = cloud.clock.now() + WINDOW
    jobs = [
        Job(f"promoted_{it.kind.collection}", it.to_promote(window_end), _promote) for it in booked_collections(cloud)
    ]
    jobs += [job for retention in cloud.extensions(Retention) for job in retention.jobs(cloud)]
    done, complete = run_jobs("sweep", jobs, cloud, place=place)
    if complete:
        for extension in cloud.extensions(AfterSweep):
            extension.run(cloud)
        beat("sweep", cloud)
        log(Event.SWEEP_FINISHED, **done)
    return done


def _promote(record: Wakeful, cloud: Cloud) -> None:
    record = enqueue(record, cloud)
    if isinstance(record, Reservation) and record.status == "enqueued":
        log(Event.PROMOTED, reservation=record.id, starts_at=rfc3339(record.starts_at))
