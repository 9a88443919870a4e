"""Wakes work whose task was lost, never made, or is waiting on a pause that has been lifted."""

from collections import Counter

from pushahead.cloud.chores import Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import requeue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.wakes import Wake, Wakeful
from pushahead.project.current import current_settings
from pushahead.project.heartbeats import OLDEST, beat, last_runs
from pushahead.project.upkeep import RepairJobs, Waker
from pushahead.reservations.queries import booked_collections
from pushahead.sending.budget.lease_client import has_active_worker

REPAIR, RELEASE = "repair", "release"  # The chores.


def repair(cloud: Cloud, *, place: str = "") -> Counter[str]:
    now = cloud.clock.now()
    work = [waker.queries(cloud.store) for waker in cloud.extensions(Waker)]
    jobs = [Job(it.kind.collection, it.to_repair(now), _repair) for it in work]
    jobs += [job for extension in cloud.extensions(RepairJobs) for job in extension.jobs(cloud)]
    done, complete = run_jobs(REPAIR, jobs, cloud, place=place)
    if complete:
        beat("repair", cloud)
        # Cloud Monitoring can't alert on a silence of over a day, so repair reports when the sweep is overdue.
        swept_at = last_runs(cloud, ["sweep"])["sweep"]
        log(Event.REPAIR_FINISHED, **done, sweep_overdue=swept_at is None or now - swept_at > OLDEST["sweep"])
    return done


def release(cloud: Cloud, *, place: str = "") -> Counter[str]:
    work = [] if current_settings(cloud, fresh=True).values.paused else booked_collections(cloud)
    jobs = [Job(it.kind.collection, it.held(), _release) for it in work]
    return run_jobs(RELEASE, jobs, cloud, place=place)[0]


def _repair(record: Wakeful, cloud: Cloud) -> None:
    now = cloud.clock.now()
    due = {lane: wake for lane, wake in record.wakes.items() if wake.repair_at <= now}
    for lane, wake in due.items():
        # Other workers may have carried a send on without its own task. That needs a new task, but no warning.
        if wake.at + record.grace <= now and not has_active_worker(record.id, lane, cloud):
            late = round((now - wake.at).total_seconds())
            log(Event.OVERDUE, kind=record.collection, id=record.id, lane=lane, late_seconds=late)
    requeue(record, {lane: wake.but(task=None) for lane, wake in due.items()}, cloud)


def _release(record: Wakeful, cloud: Cloud) -> None:
    now = cloud.clock.now()
    requeue(record, {lane: Wake.of(now, now=now) for lane, wake in record.wakes.items() if wake.held}, cloud)
