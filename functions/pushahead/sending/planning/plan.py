"""Starts a reservation and cuts its audience into shards, a step at a time.

Planning takes no lease. One conditional commit publishes a step's shards with the cursor that follows them,
so of two planners one wins and the other leaves.
"""

from datetime import datetime
from typing import cast

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import enqueue, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.wakes import Wake
from pushahead.cloud.writes import Conflict
from pushahead.project.current import current_settings
from pushahead.reservations.reservation import PLAN, Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.finish import end_lane, save_if_changed, store_opening
from pushahead.sending.planning.gathering import next_step
from pushahead.sending.planning.sharding import Step, planned
from pushahead.sending.self_pause import rechecked
from pushahead.sending.waits import Wait, before_start


def plan(
    reservation: Reservation, cloud: Cloud, *, running_task: str, ends_at: float
) -> tuple[Reservation, Shard | None]:
    """If one step planned everything, also returns a due shard, so that this same task can go on to send it."""
    while PLAN in reservation.wakes:
        if reservation.opening:
            return store_opening(reservation, cloud), None
        try:
            if reservation.plan.complete:
                return end_lane(reservation, PLAN, cloud), None
            now = cloud.clock.now()
            rest = before_start(reservation, current_settings(cloud), now)
            if rest := rest or (Wait(now) if now.timestamp() >= ends_at else None):
                resting = waking_at(reservation, PLAN, rest.until, cloud, running_task=running_task, held=rest.held)
                return save_if_changed(reservation, resting, cloud), None
            reservation, first, ours = _publish(reservation, next_step(reservation, cloud), cloud, running_task)
        except Conflict:
            reservation = rechecked(
                cloud.store.require(Reservation, reservation.id), cloud
            )  # It may have been resumed.
            continue
        if not ours:
            break
        if reservation.wakes.keys() != {PLAN}:
            reservation = enqueue(reservation, cloud)
        if first:
            return reservation, first
    return reservation, None


def _publish(
    before: Reservation, step: Step, cloud: Cloud, running_task: str
) -> tuple[Reservation, Shard | None, bool]:
    """The reservation, a shard to go on with, and whether this planner is still the one."""
    if not before.started_at:
        # Any write since may have been an edit or a pause, so a conflict means starting over.
        return *_save_step(before, step, cloud, running_task), True

    def attempt() -> tuple[Reservation, Shard | None, bool]:
        latest = cloud.store.require(Reservation, before.id)
        if latest.plan != before.plan or latest.opening:
            return latest, None, False
        return *_save_step(latest, step, cloud, running_task), True

    return retrying(attempt)


def _save_step(before: Reservation, step: Step, cloud: Cloud, running_task: str) -> tuple[Reservation, Shard | None]:
    now = cloud.clock.now()
    after, shards = planned(before, step, now)
    first = None
    if PLAN in after.wakes:
        after = after.waking(PLAN, Wake.of(now, now=now))
        after = after.with_task(PLAN, running_task, now=now) if running_task else after
    elif not before.plan.fraction and running_task:
        first = next((shard for shard in shards if shard.wake_at and shard.wake_at <= now), None)
        after = after.with_task(first.provider, running_task, now=now) if first else after
    saved, *saved_shards = cloud.store.save_all([after, *shards])
    if after.started_at and not before.plan.fraction:
        log_start(after, now)
    return cast(Reservation, saved), cast(Shard, saved_shards[shards.index(first)]) if first else None


def log_start(reservation: Reservation, now: datetime) -> None:
    late = round((now - reservation.starts_at).total_seconds(), 3)
    log(Event.STARTED, reservation=reservation.id, revision=reservation.revision, late_seconds=late)
