"""After a worker's run: leaves the task that carries the send on, or ends the provider's lane."""

from contextlib import suppress
from datetime import UTC, datetime

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import waking_at
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, in_commits
from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import CANCELLED, EXPIRED
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import SHARDS_A_PAGE
from pushahead.sending import first_shard
from pushahead.sending.finish import end_lane
from pushahead.sending.shard_progress import stopped
from pushahead.sending.waits import Wait, while_sending
from pushahead.sending.worker.worker import WorkerResult
from pushahead.values.addresses import Provider


def leave_next_task(result: WorkerResult, provider: Provider, task: Task, cloud: Cloud, ends_at: float) -> None:
    # The lane's own task answers for the reservation, so extra workers needn't write to it or leave it tasks.
    wake = result.reservation.wakes.get(provider)
    is_extra = wake is not None and wake.task not in (None, task.name, task.replaces)
    if is_extra and result.kept_rate_lease:
        cloud.tasks.create(task.model_copy(update={"name": "", "detail": provider}), "bulk", cloud.clock.now())
    elif not (is_extra and result.surplus):

        def settle(latest: Reservation) -> None:
            _settle(first_shard.move_out(latest, cloud), provider, result, task, cloud, ends_at)

        cloud.store.update(Reservation, task.id, settle, as_read=result.reservation)


def reason_to_stop(reservation: Reservation, now: datetime) -> str | None:
    if reservation.cancellation:
        return CANCELLED
    return EXPIRED if reservation.plan.expires_at and reservation.plan.expires_at <= now else None


def _settle(
    reservation: Reservation, provider: Provider, result: WorkerResult, task: Task, cloud: Cloud, ends_at: float
) -> None:
    """The shards are read after the reservation and the save is conditional, so none that is planned is missed."""
    if provider not in reservation.wakes:
        return
    is_same_send = result.send_id == reservation.send_id  # It may have been cancelled and booked again meanwhile.
    if is_same_send and reservation.plan.complete and len(result.ended) == reservation.plan.shards:
        end_lane(reservation, provider, cloud, result.ended)
        return
    if reason := reason_to_stop(reservation, cloud.clock.now()):
        _stop_shards(reservation, provider, reason, cloud, ends_at)
    earliest = next(iter(Shards(cloud.store).open(reservation.send_id, provider).first(1)), None)
    if not (earliest and earliest.wake_at):
        end_lane(reservation, provider, cloud)
        return
    if reason == CANCELLED and not earliest.leased(cloud.clock.now()):
        wait = Wait(cloud.clock.now())  # Stopping them ran out of time, and must not wait for the next one's start.
    elif reason:
        wait = Wait(earliest.wake_at)
    else:
        wait = _wait_to_send(reservation, provider, earliest.wake_at, result, cloud)
    settled = waking_at(reservation, provider, wait.until, cloud, running_task=task.name, held=wait.held)
    if is_same_send and result.memory and reservation.resumes == result.resumes:
        settled = settled.but(memories=settled.memories | {provider: result.memory})
    cloud.store.save_if_changed(reservation, settled)


def _wait_to_send(
    reservation: Reservation, provider: Provider, due_at: datetime, result: WorkerResult, cloud: Cloud
) -> Wait:
    """Whatever holds it back, it wakes at its expiry to give everyone an outcome."""
    now = cloud.clock.now()
    wait = while_sending(reservation, provider, current_settings(cloud), now) or Wait(now)
    until = max(wait.until, datetime.fromtimestamp(result.not_before, UTC))
    return Wait(max(due_at, min(until, reservation.plan.expires_at or due_at)), wait.held)


def _stop_shards(reservation: Reservation, provider: Provider, reason: str, cloud: Cloud, ends_at: float) -> None:
    """Leased shards are left to their workers, who will find out within a second."""
    for page in Shards(cloud.store).open(reservation.send_id, provider).in_pages(SHARDS_A_PAGE):
        now = cloud.clock.now()
        free = [shard for shard in page if not shard.leased(now)]
        # A planner may have added later shards since the reservation was read.
        free = [shard for shard in free if reason == CANCELLED or shard.expires_at <= now.timestamp()]
        for some in in_commits(stopped(shard, reservation.booking.delivery, reason) for shard in free):
            with suppress(Conflict):  # Another handler is stopping them too. Whatever is left is found again.
                cloud.store.save_all(some)
        if now.timestamp() >= ends_at:
            return
