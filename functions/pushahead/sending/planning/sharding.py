"""Turns one step of an audience into shards."""

from datetime import UTC, datetime
from typing import NamedTuple

from pushahead.cloud.wakes import Wake
from pushahead.project.settings import StoredSettings
from pushahead.reservations.directories import Directory, PlannedStep
from pushahead.reservations.outcomes import CANCELLED, EXPIRED, TIME_PASSED, Tally
from pushahead.reservations.reservation import PLAN, Reservation
from pushahead.reservations.shards import Shard, Slot
from pushahead.reservations.timetable import HOME, Wave, lifetime
from pushahead.reservations.trials import TRIAL, TrialState
from pushahead.sending.shard_progress import stopped
from pushahead.values.addresses import TargetKind, provider_of

# Messages a second. A slower spread is sent in small batches, each with a task, so no worker has to stay awake.
STEADY_RATE = 50.0
BATCHES, LONGEST_TICK = 120, 10.0
# After a pause a spread send may go this much faster than planned, rather than at the whole budget.
CATCH_UP = 1.25


class Piece(NamedTuple):
    """A stored chunk whose recipients share a wave."""

    chunk: str
    size: int
    kind: TargetKind
    zone: str
    wave: Wave


class Step(NamedTuple):
    pieces: list[Piece]
    cursor: str = ""
    fraction: float = 1.0  # The share of the audience that is planned after this step. 1 ends the plan.
    directory: Directory | None = None  # Of its pieces, in their order.


def wave_of(reservation: Reservation, zone_name: str, settings: StoredSettings) -> Wave:
    wave = reservation.timetable(settings).wave_in(zone_name, booked_at=reservation.booked_at)
    # The settings may have changed since they shifted `starts_at`.
    return wave._replace(start=max(wave.start, reservation.starts_at))


def stored_pieces(reservation: Reservation, settings: StoredSettings) -> list[Piece]:
    """A list in the booking itself is in chunks already, and all one wave."""
    to = reservation.booking.to
    assert to.stored and to.kind
    wave = wave_of(reservation, HOME, settings)
    chunks = zip(to.stored.chunk_ids(), to.stored.sizes, strict=True)
    return [Piece(chunk, size, to.kind, HOME, wave) for chunk, size in chunks]


def cut_shards(reservation: Reservation, step: Step) -> list[Shard]:
    """Each wave's pieces divide this step's part of the spread between them."""
    plan, booking = reservation.plan, reservation.booking
    sizes: dict[datetime, int] = {}
    offsets = []
    for piece in step.pieces:
        offsets.append(sizes.get(piece.wave.start, 0))
        sizes[piece.wave.start] = offsets[-1] + piece.size
    shards = []
    for number, (piece, offset) in enumerate(zip(step.pieces, offsets, strict=True), plan.shards):
        # A trial takes its share of the spread, and so goes at the same pace as the rest.
        share = booking.trial.percent / 100 if booking.trial and not piece.wave.held else 1
        spread = booking.delivery.spread_seconds * share
        each = spread * (step.fraction - plan.fraction) / sizes[piece.wave.start]
        begin = piece.wave.start.timestamp() + spread * plan.fraction + each * offset
        tick = min(LONGEST_TICK, max(1.0, spread / BATCHES)) if each > 1 / STEADY_RATE else 1.0
        shards.append(
            Shard(
                id=Shard.id_of(reservation.send_id, number),
                send_id=reservation.send_id,
                number=number,
                provider=provider_of(piece.kind),
                chunk=piece.chunk,
                slot=Slot(begin=begin, seconds=each * piece.size, tick=tick),
                expires_at=(piece.wave.start + lifetime(reservation.booking)).timestamp(),
                zone=piece.zone,
                wake_at=datetime.fromtimestamp(begin, UTC),
                tally=Tally(size=piece.size, variants=dict.fromkeys(booking.variants or (), 0)),
                stage=("held" if piece.wave.held else "trial") if booking.trial else None,
            )
        )
    return shards


def planned(reservation: Reservation, step: Step, now: datetime) -> tuple[Reservation, list[Shard]]:
    """A stopped reservation is planned to its end too, so that every recipient has an outcome."""
    plan, cancelled, shards = reservation.plan, reservation.cancellation is not None, []
    for shard, piece in zip(cut_shards(reservation, step), step.pieces, strict=True):
        expired = shard.expires_at <= now.timestamp()
        reason = CANCELLED if cancelled else TIME_PASSED if piece.wave.passed else EXPIRED if expired else None
        shards.append(stopped(shard, reservation.booking.delivery, reason) if reason else shard)

    for shard in shards:
        if shard.wake_at:
            reservation = waking_by(reservation, shard.provider, shard.wake_at, now)
    expiries = [datetime.fromtimestamp(shard.expires_at, UTC) for shard in shards if shard.stage != "held"]
    made = PlannedStep(
        begin=plan.fraction, end=step.fraction, first=plan.shards, shards=len(shards), directory=step.directory
    )
    plan = plan.but(
        steps=(*plan.steps, made) if shards else plan.steps,
        cursor=step.cursor,
        fraction=step.fraction,
        shards=plan.shards + len(shards),
        recipients=plan.recipients + sum(shard.size for shard in shards),
        expires_at=max(filter(None, [plan.expires_at, *expiries]), default=None),
        complete=step.fraction >= 1,
    )
    if reservation.booking.trial and not cancelled:
        reservation = _with_trial(reservation, shards, plan.complete, now)
    if plan.complete and len(reservation.wakes) > 1:
        reservation = reservation.waking(PLAN, None).paused_if_stuck()
    return reservation.but(plan=plan, started_at=reservation.started_at or (None if cancelled else now)), shards


def waking_by(reservation: Reservation, lane: str, at: datetime, now: datetime) -> Reservation:
    """A wake that is early enough already stays, and keeps its task."""
    at, wake = max(now, at), reservation.wakes.get(lane)
    return reservation if wake and wake.at <= at else reservation.waking(lane, Wake.of(at, now=now))


def _with_trial(reservation: Reservation, shards: list[Shard], complete: bool, now: datetime) -> Reservation:
    state = reservation.trial_state or TrialState()
    size, rest = (sum(shard.size for shard in shards if shard.stage == stage) for stage in ("trial", "held"))
    reservation = reservation.but(trial_state=state.but(size=state.size + size, rest=state.rest + rest))
    return reservation.waking(TRIAL, Wake.of(now, now=now)) if complete else reservation


def own_limit(reservation: Reservation) -> float | None:
    delivery, plan = reservation.booking.delivery, reservation.plan
    if not (delivery.spread_seconds and plan.fraction):
        return delivery.max_per_second
    even = max(STEADY_RATE, CATCH_UP * plan.recipients / plan.fraction / delivery.spread_seconds)
    return min(even, delivery.max_per_second or even)
