"""Wakes work whose task was lost, never made, or is waiting on a pause that has been lifted."""

from collections import Counter
from typing import get_args

from pushahead.cloud.enqueueing import requeue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.project import Cloud
from pushahead.model.records import Wake, Wakeful
from pushahead.people.consent.topics import TopicQueue
from pushahead.people.registry.user_changes import finish_copying
from pushahead.people.users import Users
from pushahead.sweeping.heartbeats import OLDEST, beat, last_runs
from pushahead.sweeping.paged_jobs import Job, run_jobs
from pushahead.values.addresses import Provider


def repair(cloud: Cloud, *, place: str = "") -> Counter[str]:
    now = cloud.clock.now()
    work = (cloud.reservations, cloud.schedules, cloud.notices, TopicQueue(cloud.store))
    jobs = [Job(it.kind.collection, it.to_repair(now), _repair) for it in work]
    jobs.append(Job("users", Users(cloud.store).copying(), finish_copying))
    done, complete = run_jobs("repair", jobs, cloud, place=place)
    if complete:
        beat("repair", cloud)
        # Cloud Monitoring can't alert on a silence of over a day, so repair reports when the sweep is overdue.
        swept_at = last_runs(cloud, ["sweep"])["sweep"]
        log(Event.REPAIR_FINISHED, **done, sweep_overdue=swept_at is None or now - swept_at > OLDEST["sweep"])
    return done


def release(cloud: Cloud, *, place: str = "") -> Counter[str]:
    work = () if cloud.settings(fresh=True).values.paused else (cloud.reservations, cloud.schedules)
    jobs = [Job(it.kind.collection, it.held(), _release) for it in work]
    return run_jobs("release", jobs, cloud, place=place)[0]


def _repair(record: Wakeful, cloud: Cloud) -> None:
    now = cloud.clock.now()
    due = {lane: wake for lane, wake in record.wakes.items() if wake.repair_at <= now}
    for lane, wake in due.items():
        if wake.at + record.grace <= now and not _being_sent(record, lane, cloud):
            late = round((now - wake.at).total_seconds())
            log(Event.OVERDUE, kind=record.collection, id=record.id, lane=lane, late_seconds=late)
    requeue(record, {lane: wake.but(task=None) for lane, wake in due.items()}, cloud)


def _being_sent(record: Wakeful, lane: str, cloud: Cloud) -> bool:
    """Other workers may have carried a send on without its own task. That needs a new task, but nobody's attention."""
    if lane not in get_args(Provider):  # No other lane has seats.
        return False
    now = cloud.clock.now()
    return any(it.reservation == record.id and it.claiming(now.timestamp()) for it in cloud.seats.recent(lane, now))


def _release(record: Wakeful, cloud: Cloud) -> None:
    now = cloud.clock.now()
    requeue(record, {lane: Wake.of(now, now=now) for lane, wake in record.wakes.items() if wake.held}, cloud)
