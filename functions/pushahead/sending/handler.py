"""Handles a reservation's task: plans if that is due, runs a worker, and leaves the next task."""

from contextlib import suppress
from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS, waking_at
from pushahead.cloud.tasks import Task
from pushahead.project.upkeep import migrations_of
from pushahead.reservations.reservation import PLAN, Reservation
from pushahead.reservations.seams import Lane
from pushahead.reservations.shards import Shard
from pushahead.sending import first_shard
from pushahead.sending.budget.lease_client import decline_lease
from pushahead.sending.budget.provider_state import read_provider_state
from pushahead.sending.first_shard import EarlyClaim
from pushahead.sending.next_task import leave_next_task, reason_to_stop
from pushahead.sending.planning.plan import Planner, plan
from pushahead.sending.self_pause import rechecked
from pushahead.sending.waits import while_sending
from pushahead.sending.worker.pacer import blocked_until
from pushahead.sending.worker.watcher import Snapshot, take_snapshot
from pushahead.sending.worker.worker import Worker, WorkerResult
from pushahead.values.addresses import Provider, provider_of
from pushahead.values.errors import NotFound

# Held sends are released when the migrations finish. This is for when whoever was running them has died.
MIGRATIONS_RECHECK = timedelta(seconds=60)


def wake(task: Task, cloud: Cloud) -> None:
    ends_at, result = cloud.clock.seconds() + WORK_SECONDS, None
    with suppress(NotFound):
        snapshot = take_snapshot(task.id, _provider_of_lane(task.detail), cloud)
        if migrations_of(cloud).sends_must_wait(snapshot.settings):
            _hold_for_migrations(task, cloud)
        else:
            result = _work(snapshot, task, cloud, ends_at)
    if task.rate_lease and not (result and result.had_rate_lease):
        decline_lease(task, cloud)


def _hold_for_migrations(task: Task, cloud: Cloud) -> None:
    """Until they finish, an opt-out may be stored where no send would look for it."""

    def hold(reservation: Reservation) -> None:
        if lane := _lane_for(reservation, task):
            at = cloud.clock.now() + MIGRATIONS_RECHECK
            held = waking_at(reservation, lane, at, cloud, running_task=task.name, held=True)
            cloud.store.save_if_changed(reservation, held)

    cloud.store.update(Reservation, task.id, hold)
    migrations_of(cloud).run_for_sends(cloud)


def _work(snapshot: Snapshot, task: Task, cloud: Cloud, ends_at: float) -> WorkerResult | None:
    # If it still holds its first shard, that worker may have died, and this task has to find the shard.
    reservation = first_shard.move_out(rechecked(snapshot.reservation, cloud), cloud)
    snapshot = snapshot._replace(reservation=reservation)
    lane, first = _lane_for(reservation, task), None
    if lane == PLAN:
        snapshot, lane, first = _plan(snapshot, task, cloud, ends_at)
    if lane is None:
        return None
    feature_lanes = {it.name: it for it in cloud.extensions(Lane)}
    if lane in feature_lanes:
        feature_lanes[lane].wake(task.id, cloud, running_task=task.name, ends_at=ends_at)
        return None
    provider = _provider_of_lane(lane)
    result = _send(snapshot, provider, first, task, cloud, ends_at)
    leave_next_task(result, provider, task, cloud, ends_at)
    for feature_lane in feature_lanes.values():
        feature_lane.after_worker(result.reservation, cloud, ends_at=ends_at)
    return result


def _plan(
    snapshot: Snapshot, task: Task, cloud: Cloud, ends_at: float
) -> tuple[Snapshot, str | None, Shard | EarlyClaim | None]:
    """Also returns the lane that this task goes on with, and a shard to begin with."""
    provider = provider_of(snapshot.reservation.booking.to.kind or "token")
    snapshot = _with_state_of(provider, snapshot, cloud)
    is_ready = blocked_until(snapshot) <= cloud.clock.seconds()
    reservation, first = plan(snapshot.reservation, Planner(ends_at, task.name, provider if is_ready else None), cloud)
    if first:
        shard = first.leased if isinstance(first, EarlyClaim) else first
        return snapshot._replace(reservation=reservation), shard.provider, first
    # Another delivery of this very task may have planned it and died. Answering then takes the task off the queue.
    reservation = first_shard.move_out(reservation, cloud)
    lanes = (lane for lane, wake in reservation.wakes.items() if wake.task == task.name and lane != PLAN)
    return snapshot._replace(reservation=reservation), next(lanes, None), None


def _send(
    snapshot: Snapshot, provider: Provider, first: Shard | EarlyClaim | None, task: Task, cloud: Cloud, ends_at: float
) -> WorkerResult:
    reservation, now = snapshot.reservation, cloud.clock.now()
    is_stopped = reason_to_stop(reservation, now) or while_sending(reservation, provider, snapshot.settings, now)
    if is_stopped and not isinstance(first, EarlyClaim):  # A worker must give back a shard that is leased already.
        return WorkerResult(reservation)
    snapshot = _with_state_of(provider, snapshot, cloud)
    return Worker(snapshot, provider, cloud, ends_at=ends_at, first=first, rate_lease=task.rate_lease).run()


def _with_state_of(provider: Provider, snapshot: Snapshot, cloud: Cloud) -> Snapshot:
    if snapshot.provider_state.id == provider:
        return snapshot
    return snapshot._replace(provider_state=read_provider_state(provider, cloud))


def _provider_of_lane(lane: str) -> Provider:
    return "apns" if lane == "apns" else "fcm"


def _lane_for(reservation: Reservation, task: Task) -> str | None:
    """A task whose own lane has ended may still be the one that another lane relies on."""
    wakes = reservation.wakes
    if task.detail in wakes:
        return task.detail
    return min(wakes, key=lambda lane: (wakes[lane].task != task.name, wakes[lane].at), default=None)
