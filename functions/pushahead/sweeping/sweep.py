"""The daily sweep: promotes what enters the window, and deletes what has passed retention."""

from collections import Counter

from pushahead.cloud.enqueueing import enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.project import Cloud
from pushahead.model.records import Wakeful
from pushahead.model.reservations import Reservation
from pushahead.people.consent.flags import empty_overfull_pages
from pushahead.people.erasure import daily_pass
from pushahead.sweeping.heartbeats import beat
from pushahead.sweeping.paged_jobs import Job, run_jobs
from pushahead.sweeping.retention import retention_jobs
from pushahead.values.times import WINDOW, rfc3339


def sweep(cloud: Cloud, *, place: str = "") -> Counter[str]:
    window_end, booked = cloud.clock.now() + WINDOW, (cloud.reservations, cloud.schedules)
    promotions = [Job(f"promoted_{it.kind.collection}", it.to_promote(window_end), _promote) for it in booked]
    done, complete = run_jobs("sweep", [*promotions, *retention_jobs(cloud)], cloud, place=place)
    if complete:
        empty_overfull_pages(cloud.store)
        daily_pass.start_if_needed(cloud)
        beat("sweep", cloud)
        log(Event.SWEEP_FINISHED, **done)
    return done


def _promote(record: Wakeful, cloud: Cloud) -> None:
    record = enqueue(record, cloud)
    if isinstance(record, Reservation) and record.status == "enqueued":
        log(Event.PROMOTED, reservation=record.id, starts_at=rfc3339(record.starts_at))
