"""Handles a reservation's task: plans if that is due, takes a turn at sending, and leaves the next task."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS, waking_at
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, in_commits
from pushahead.project.current import current_settings
from pushahead.project.upkeep import migrations_of
from pushahead.reservations.outcomes import CANCELLED, EXPIRED
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import PLAN, Reservation
from pushahead.reservations.seams import Lane
from pushahead.reservations.shards import Shard
from pushahead.sending.budget.allowance import decline
from pushahead.sending.budget.ledger import read_ledger
from pushahead.sending.finish import end_lane, save_if_changed, store_opening
from pushahead.sending.planning.plan import plan
from pushahead.sending.quick_start import quick_start
from pushahead.sending.self_pause import rechecked
from pushahead.sending.shard_progress import stopped
from pushahead.sending.waits import while_sending
from pushahead.sending.worker.leased_shard import LeasedShard
from pushahead.sending.worker.watcher import Snapshot, take_snapshot
from pushahead.sending.worker.worker import Worker, WorkerResult
from pushahead.values.addresses import Provider
from pushahead.values.errors import NotFound

SHARDS_A_PAGE = 25  # A shard whose every recipient failed is some 200 KB.
# Held sends are released when the migrations finish. This is for when whoever was running them has died.
MIGRATIONS_RECHECK = timedelta(seconds=60)


def wake(task: Task, cloud: Cloud) -> None:
    began, seated = cloud.clock.seconds(), False
    with suppress(NotFound):
        snapshot = take_snapshot(task.id, _provider_of(task.detail), cloud)
        if migrations_of(cloud).sends_must_wait(snapshot.settings):
            retrying(lambda: _hold_for_migrations(task, cloud))
            migrations_of(cloud).run_for_sends(cloud)
        else:
            seated = _handle(snapshot, task, cloud, began)
    if task.seat and not seated:
        decline(task, cloud)


def _hold_for_migrations(task: Task, cloud: Cloud) -> None:
    """Until they finish, an opt-out may be stored where no send would look for it."""
    reservation, at = cloud.store.require(Reservation, task.id), cloud.clock.now() + MIGRATIONS_RECHECK
    if lane := _lane_for(reservation, task):
        held = waking_at(reservation, lane, at, cloud, running_task=task.name, held=True)
        save_if_changed(reservation, held, cloud)


def _handle(snapshot: Snapshot, task: Task, cloud: Cloud, began: float) -> bool:
    """Returns whether it took a seat in the budget."""
    ends_at = began + WORK_SECONDS
    snapshot = snapshot._replace(reservation=rechecked(snapshot.reservation, cloud))
    snapshot, lane, first = _plan_if_due(snapshot, task, cloud, ends_at)
    if lane is None:
        return False
    lanes = {it.name: it for it in cloud.hooks(Lane)}
    if lane in lanes:
        lanes[lane].wake(task.id, cloud, running_task=task.name, ends_at=ends_at)
        return False
    reservation, provider, now = snapshot.reservation, _provider_of(lane), cloud.clock.now()
    result = WorkerResult(reservation)
    resting = _reason_to_stop(reservation, now) or while_sending(reservation, provider, snapshot.settings, now)
    if isinstance(first, LeasedShard) or not resting:
        snapshot = (
            snapshot if snapshot.ledger.id == provider else snapshot._replace(ledger=read_ledger(provider, cloud))
        )
        result = Worker(snapshot, provider, cloud, began=began, first=first, seat=task.seat).run()
    # The lane's own task answers for the reservation, so extra workers needn't write to it or leave it tasks.
    extra = (own := result.reservation.wakes.get(provider)) and own.task not in (None, task.name, task.replaces)
    if extra and result.kept_seat:
        cloud.tasks.create(task.model_copy(update={"name": "", "detail": provider}), "bulk", cloud.clock.now())
    elif not (extra and result.surplus):
        reads = iter([result.reservation])  # The copy in hand is nearly always current, and a conflict says if not.

        def settle() -> None:
            latest = next(reads, None) or store_opening(cloud.store.require(Reservation, task.id), cloud)
            _settle(latest, provider, result, task, cloud, ends_at)

        retrying(settle)
    for other in lanes.values():
        other.after_worker(result.reservation, cloud, ends_at=ends_at)
    return result.seated


def _plan_if_due(
    snapshot: Snapshot, task: Task, cloud: Cloud, ends_at: float
) -> tuple[Snapshot, str | None, Shard | LeasedShard | None]:
    """What the reservation is now, the lane that this task should send for, and a shard to begin with."""
    reservation = snapshot.reservation
    if (lane := _lane_for(reservation, task)) != PLAN:
        return snapshot, lane, None
    if reservation.booking.to.kind == "apns_token":
        snapshot = snapshot._replace(ledger=read_ledger("apns", cloud))
    try:
        if started := quick_start(snapshot, cloud, running_task=task.name):
            reservation, held = started
            return snapshot._replace(reservation=reservation), held.progress.shard.provider, held
    except Conflict:
        reservation = cloud.store.require(Reservation, task.id)
    if reservation.opening:  # Its worker may have died, so this task must leave a task for when the lease ends.
        reservation = store_opening(reservation, cloud)
        return snapshot._replace(reservation=reservation), _lane_for(reservation, task), None
    reservation, first = plan(reservation, cloud, running_task=task.name, ends_at=ends_at)
    return snapshot._replace(reservation=reservation), first.provider if first else None, first


def _provider_of(lane: str) -> Provider:
    return "apns" if lane == "apns" else "fcm"


def _lane_for(reservation: Reservation, task: Task) -> str | None:
    """A task whose own lane has ended may still be the one that another lane relies on."""
    if task.detail in reservation.wakes:
        return task.detail
    by_claim = sorted(
        reservation.wakes, key=lambda lane: (reservation.wakes[lane].task != task.name, reservation.wakes[lane].at)
    )
    return by_claim[0] if by_claim else None


def _reason_to_stop(reservation: Reservation, now: datetime) -> str | None:
    if reservation.cancellation:
        return CANCELLED
    return EXPIRED if reservation.plan.expires_at and reservation.plan.expires_at <= now else None


def _settle(
    reservation: Reservation, provider: Provider, result: WorkerResult, task: Task, cloud: Cloud, ends_at: float
) -> None:
    """The shards are read after the reservation and the save is conditional, so none that is planned is missed."""
    if provider not in reservation.wakes:
        return
    if reservation.plan.complete and len(result.ended) == reservation.plan.shards:
        end_lane(reservation, provider, cloud, result.ended)
        return
    if reason := _reason_to_stop(reservation, cloud.clock.now()):
        _stop_shards(reservation, provider, reason, cloud, ends_at)
    earliest = Shards(cloud.store).open(reservation.send_id, provider).first(1)
    if not (earliest and earliest[0].wake_at):
        end_lane(reservation, provider, cloud)
        return

    now, at = cloud.clock.now(), earliest[0].wake_at
    if reason == CANCELLED and not earliest[0].leased(now):
        at = now  # Stopping them ran out of time, and must not wait for the next wave.
    rest = None if reason else while_sending(reservation, provider, current_settings(cloud), now)
    if not reason and reservation.plan.expires_at:
        wait = max(datetime.fromtimestamp(result.not_before, UTC), rest.until if rest else now)
        at = max(at, min(wait, reservation.plan.expires_at))
    settled = waking_at(reservation, provider, at, cloud, running_task=task.name, held=bool(rest and rest.held))
    if result.memory and reservation.resumes == result.resumes:
        settled = settled.but(memories=settled.memories | {provider: result.memory})
    save_if_changed(reservation, settled, cloud)


def _stop_shards(reservation: Reservation, provider: Provider, reason: str, cloud: Cloud, ends_at: float) -> None:
    """Leased shards are left to their workers, who will find out within a second."""
    for page in Shards(cloud.store).open(reservation.send_id, provider).in_pages(SHARDS_A_PAGE):
        now = cloud.clock.now()
        free = [shard for shard in page if not shard.leased(now)]
        # A planner may have added later waves since the reservation was read.
        free = [shard for shard in free if reason == CANCELLED or shard.expires_at <= now.timestamp()]
        for some in in_commits(stopped(shard, reservation.booking.delivery, reason) for shard in free):
            with suppress(Conflict):  # Another handler is stopping them too. Whatever is left is found again.
                cloud.store.save_all(some)
        if now.timestamp() >= ends_at:
            return
