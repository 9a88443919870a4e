"""What becomes of the shards that waited for a trial."""

from datetime import UTC, datetime

from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.reservations.timetable import lifetime
from pushahead.reservations.trials import HELD_UNTIL
from pushahead.sending.planning.sharding import waking_by
from pushahead.sending.shard_progress import stopped


def let_go(
    reservation: Reservation, held: list[Shard], settings: StoredSettings, now: datetime, *, otherwise: str
) -> tuple[Reservation, list[Shard]]:
    """The shards released, or else skipped for that reason, and the reservation with their lanes woken."""
    released_at = reservation.trial_state and reservation.trial_state.released_at
    if released_at:
        shards = [_released(shard, reservation, released_at, settings) for shard in held]
        expiries = (datetime.fromtimestamp(shard.expires_at, UTC) for shard in shards)
        last = max(filter(None, [reservation.plan.expires_at, *expiries]), default=None)
        reservation = reservation.but(plan=reservation.plan.but(expires_at=last))
    else:
        shards = [stopped(shard, reservation.booking.delivery, otherwise) for shard in held]
    for shard in shards:
        reservation = waking_by(reservation, shard.provider, shard.wake_at or now, now)
    return reservation, shards


def _released(shard: Shard, reservation: Reservation, released_at: datetime, settings: StoredSettings) -> Shard:
    timetable = reservation.timetable(settings)
    start = timetable.clear_from(released_at, shard.zone)
    begin = start.timestamp() + (shard.slot.begin - HELD_UNTIL.timestamp())  # It keeps its place in the spread.
    return shard.but(
        stage="released",
        variant=reservation.winner.variant if reservation.winner else None,
        slot=shard.slot.but(begin=begin),
        wake_at=datetime.fromtimestamp(begin, UTC),
        expires_at=(start + lifetime(reservation.booking)).timestamp(),
    )
