"""Takes a trial from its first requests to the release of the rest.

It needs no lease. Each step is one commit that is conditional on the reservation, so a repeated task, a cancel
or a pause either comes wholly before a step or wholly after it.
"""

from datetime import datetime, timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import enqueue, waking_at
from pushahead.experiments.assignment import TRIAL
from pushahead.experiments.opens import variant_counts
from pushahead.experiments.winners import best_of, winner_of
from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import CANCELLED, EXPIRED, SUPERSEDED
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Lane
from pushahead.reservations.shards import Shard
from pushahead.reservations.stops import Pause
from pushahead.reservations.timetable import lifetime
from pushahead.reservations.trials import Phase, TrialState
from pushahead.sending.finish import end_lane, save_stopped
from pushahead.sending.shard_progress import stopped
from pushahead.values.errors import Invalid, WrongState
from pushahead.values.explanations import explain
from pushahead.values.times import rfc3339

# Each worker's run ends with a look at the trial. This is the fallback, should the last of those be lost.
RECHECK = timedelta(minutes=5)
SHARDS_A_COMMIT = 200  # They have no progress yet, so they are small.


class TrialLane(Lane):
    name = TRIAL

    def wake(self, id: str, cloud: Cloud, *, running_task: str, ends_at: float) -> None:
        while cloud.store.update(Reservation, id, lambda latest: _step(latest, cloud, running_task, ends_at)):
            pass

    def after_worker(self, reservation: Reservation, cloud: Cloud, *, ends_at: float) -> None:
        trying = reservation.trial_state and reservation.trial_state.phase == "trying"
        if trying and not Shards(cloud.store).at_stage(reservation.send_id, "trying").exists():
            self.wake(reservation.id, cloud, running_task="", ends_at=ends_at)


def answered(reservation: Reservation, variant: str, cloud: Cloud) -> Reservation:
    """With a person's choice for the rest. Resuming it then releases them."""
    names, state = sorted(reservation.booking.variants or ()), reservation.trial_state
    if variant not in names:
        raise Invalid("variant", f"must be one of {', '.join(names)}" if names else "is given, but there are none")
    if reservation.winner and reservation.winner.variant == variant:
        return reservation
    if not (state and state.phase == "asking" and reservation.is_paused):
        raise WrongState("not_asking", "A variant can be chosen only while a trial is paused to ask for one.")
    return reservation.but(winner=winner_of(variant_counts(reservation, cloud) or {}, variant))


def _step(reservation: Reservation, cloud: Cloud, running_task: str, ends_at: float) -> bool:
    """Returns whether there is more to do now. Raises Conflict."""
    state, now = reservation.trial_state, cloud.clock.now()
    if TRIAL not in reservation.wakes or state is None:
        return False

    def sleep_until(moment: datetime) -> bool:
        cloud.store.save_if_changed(
            reservation, waking_at(reservation, TRIAL, moment, cloud, running_task=running_task)
        )
        return False

    if now.timestamp() >= ends_at:
        return sleep_until(now)
    if reservation.cancellation or state.phase in ("released", "expired"):
        return _let_some_go(reservation, cloud)
    if state.due_at is None or state.release_by is None:
        if state.rest and Shards(cloud.store).at_stage(reservation.send_id, "trying").exists():
            stopped_until = reservation.plan.expires_at if reservation.is_halted else None
            return sleep_until(max(now + RECHECK, stopped_until or now))
        cloud.store.save(reservation.but(trial_state=_after_trying(reservation, state, cloud)))
    elif now >= state.release_by:
        cloud.store.save(reservation.but(trial_state=state.but(phase="expired")))
    elif reservation.is_halted or now < state.due_at:
        return sleep_until(state.release_by if reservation.is_halted else state.due_at)
    else:
        _decide(reservation, state, cloud)
    return True


def _after_trying(reservation: Reservation, state: TrialState, cloud: Cloud) -> TrialState:
    booking, now = reservation.booking, cloud.clock.now()
    assert booking.trial
    if not state.rest:
        return state.but(phase="released", released_at=now)
    tally = Shards(cloud.store).tally(reservation.send_id, stage="tried")
    cut_short = not {EXPIRED, SUPERSEDED}.isdisjoint(tally.reasons.get("skipped", {}))
    settings = current_settings(cloud)
    if not state.size:
        cut_short = now >= reservation.timetable(settings).last_expiry(reservation.starts_at)
    # A trial that was stopped until it expired, or that never left, must not let a stale push out after it.
    stopped = reservation.is_halted or settings.values.paused
    phase: Phase = "expired" if cut_short and (stopped or not tally.requests) else "waiting"
    due_at = now + timedelta(seconds=booking.trial.wait_seconds)
    return state.but(phase=phase, due_at=due_at, release_by=due_at + max(lifetime(booking), RECHECK))


def _decide(reservation: Reservation, state: TrialState, cloud: Cloud) -> None:
    booking = reservation.booking
    assert booking.trial and state.release_by
    if booking.trial.then == "ask" and state.phase == "waiting":
        text = "The trial is over. Resume it by {time} to send the other {count:,}."
        reason = explain("trial_over", text, time=rfc3339(state.release_by), count=state.rest)
        if booking.track and (counts := variant_counts(reservation, cloud)):
            reason += f" So far: {best_of(counts).explanation}"
        asking = reservation.but(trial_state=state.but(phase="asking")).paused(Pause(kind="trial", detail=reason))
        save_stopped(asking, cloud)
        return
    if booking.trial.then == "best":
        reservation = reservation.but(winner=best_of(variant_counts(reservation, cloud) or {}))
    cloud.store.save(reservation.but(trial_state=state.but(phase="released", released_at=cloud.clock.now())))


def _let_some_go(reservation: Reservation, cloud: Cloud) -> bool:
    if not (held := Shards(cloud.store).at_stage(reservation.send_id, "held").first(SHARDS_A_COMMIT)):
        enqueue(end_lane(reservation, TRIAL, cloud), cloud)  # A step that died may have left a wake with no task.
        return False
    now, state = cloud.clock.now(), reservation.trial_state
    if state and state.released_at and not reservation.cancellation:
        timetable = reservation.timetable(current_settings(cloud))
        shards = [_released(shard, reservation, timetable.clear_from(state.released_at, shard.zone)) for shard in held]
        reservation = reservation.with_shards(shards, now)
    else:
        reason = _why_not_released(reservation, cloud)
        shards = [stopped(shard, reservation.booking.delivery, reason) for shard in held]
    enqueue(cloud.store.save_with(reservation, shards)[0], cloud)
    return True


def _released(shard: Shard, reservation: Reservation, start: datetime) -> Shard:
    if reservation.winner:
        shard = shard.with_variants([reservation.winner.variant] * shard.size)
    return shard.moved_by((start + lifetime(reservation.booking)).timestamp() - shard.expires_at)


def _why_not_released(reservation: Reservation, cloud: Cloud) -> str:
    if reservation.cancellation:
        return CANCELLED
    skipped = Shards(cloud.store).tally(reservation.send_id, stage="tried").reasons.get("skipped", {})
    return SUPERSEDED if SUPERSEDED in skipped else EXPIRED
