"""Starts a push to a few addresses in one round trip: a single write plans it and claims its only shard."""

from collections.abc import Callable
from typing import Any

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.wakes import Wake
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.reservation import PLAN, Opening, Reservation
from pushahead.reservations.shards import LEASE_SECONDS
from pushahead.reservations.timetable import quiet_of
from pushahead.sending.filtering.chain import FilterChain
from pushahead.sending.planning.plan import log_start
from pushahead.sending.planning.sharding import Step, planned, stored_pieces
from pushahead.sending.shard_progress import ShardProgress
from pushahead.sending.waits import before_start, while_sending
from pushahead.sending.worker.leased_shard import LeasedShard
from pushahead.sending.worker.pacer import blocked_until
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import provider_of


def quick_start(snapshot: Snapshot, cloud: Cloud, *, running_task: str) -> tuple[Reservation, LeasedShard] | None:
    """None if it must take the ordinary way. Raises Conflict."""
    reservation, now = snapshot.reservation, cloud.clock.now()
    if not _suits(snapshot, cloud):
        return None
    after, (shard,) = planned(reservation, Step(stored_pieces(reservation, snapshot.settings)), now)
    if not (shard.wake_at and shard.wake_at <= now):
        return None
    progress = ShardProgress(shard, reservation.booking.delivery)
    progress.reserve(shard.size, now.timestamp())
    leased = progress.leased(cloud.new_id(), now.timestamp() + LEASE_SECONDS)
    started = reservation.but(started_at=after.started_at, opening=Opening(plan=after.plan, shard=leased))
    started = started.waking(PLAN, Wake.of(now, now=now)).with_task(PLAN, running_task, now=now)
    filters = FilterChain(started.opened(), cloud)
    if filters.screens:  # They may write, and so can't go beside the claim.
        return None
    calls: list[Callable[[], Any]] = [
        lambda: cloud.store.save(started),
        lambda: read_chunk(shard.chunk, cloud),
        filters.read_ahead,
    ]
    saved, chunk, _ = side_by_side(lambda call: call(), calls)
    log_start(saved, now)
    held = LeasedShard(progress, chunk, reservation.timetable(snapshot.settings))
    # The claim has cleared everyone for sending. Of those, only the ones who pass the screening are made ready.
    progress.unreserve()
    filters.screen(held)
    progress.reserve(shard.size, now.timestamp())
    held.saved(leased, now.timestamp())
    held.apply_gate(now.timestamp())
    return saved, held


def _suits(snapshot: Snapshot, cloud: Cloud) -> bool:
    reservation, settings, now = snapshot.reservation, snapshot.settings, cloud.clock.now()
    booking, to, delivery = reservation.booking, reservation.booking.to, reservation.booking.delivery
    if not (booking.express and booking.as_listed and to.kind and to.stored and len(to.stored.sizes) == 1):
        return False
    if reservation.started_at or reservation.plan.fraction or reservation.is_halted:
        return False
    # If the write gets no answer, its recipients are in doubt. Only at_least_once would then send to them anyway.
    if delivery.guarantee != "at_least_once" or delivery.spread_seconds or quiet_of(booking, settings):
        return False
    provider = provider_of(to.kind)
    return not (
        snapshot.ledger.id != provider
        or blocked_until(snapshot) > now.timestamp()
        or before_start(reservation, settings, now)
        or while_sending(reservation, provider, settings, now)
    )
