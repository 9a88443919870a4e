"""Finds a shard that is due and claims it."""

import math
from datetime import UTC, datetime

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Conflict
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.queries import Shards
from pushahead.reservations.shards import Shard
from pushahead.sending.filtering.chain import FilterChain
from pushahead.sending.first_shard import EarlyClaim
from pushahead.sending.shard_progress import ShardProgress
from pushahead.sending.worker.leased_shard import LINGER, LeasedShard
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import Provider

MOST_CHOICES = 32
CLAIM_TRIES = 3
FRESH_SECONDS = 2.0  # How long we believe a look that found only one shard due.


class Claimer:
    """Its methods call storage, so a worker runs them off its sending thread, one at a time."""

    def __init__(self, snapshot: Snapshot, provider: Provider, cloud: Cloud, first: Shard | EarlyClaim | None) -> None:
        reservation = snapshot.reservation
        self._early = first if isinstance(first, EarlyClaim) else None
        self.lease = (self._early and self._early.leased.lease) or cloud.new_id()
        self.unconfirmed: LeasedShard | None = None  # Its claim may have landed, so it must be released at the end.
        self.amended_revision = reservation.amended_revision  # As the worker last saw it,
        self.timetable = reservation.timetable(snapshot.settings)  # and so is this.
        self._send_id = reservation.send_id
        self._delivery = reservation.booking.delivery
        self._provider = provider
        self._cloud = cloud
        self._filters = self._early.filters if self._early else FilterChain(reservation, cloud)
        self._candidates = [first] if isinstance(first, Shard) else []
        self._caught_up_to = 0.0  # The expiry of a shard that had no earlier one waiting.
        self._no_other_until = 0.0

    def any_due(self, *, probing: bool = False, choices: int = 1) -> bool:
        if not (self._early or self._candidates):
            self._candidates = self._most_urgent(self._cloud.clock.seconds(), probing, min(choices, MOST_CHOICES))
            self._cloud.random.shuffle(self._candidates)
        return bool(self._early or self._candidates)

    def take_early_claim(self) -> LeasedShard | None:
        """That claim cleared everyone who was due. Of those, only the ones who pass the filters are made ready."""
        early, self._early = self._early, None
        if early is None:
            return None
        held = self.unconfirmed = self._hold(early.planned, early.chunk)
        self._filter(held, math.inf)
        held.progress.reserve(len(early.leased.in_flight), early.leased_at)
        held.saved(early.leased, early.leased_at)
        self.unconfirmed = None
        return held

    def claim(self, reserve: int, *, rate: float, probing: bool, workers: int) -> LeasedShard | None:
        """Also reserves that many recipients in the same write. None means that no shard is due."""
        if not self._candidates and self._cloud.clock.seconds() < self._no_other_until:
            self._no_other_until = 0
            return None
        for tries in range(1, CLAIM_TRIES + 1):
            if probing:  # The candidate was chosen with retries first.
                self._candidates.clear()
            if not self.any_due(probing=probing, choices=(2 * workers - 1) * tries):
                return None
            shard, self._candidates = self._candidates[0], []
            try:
                return self._claim(shard, reserve, rate, probing)
            except Conflict:
                self.unconfirmed = None
        return None

    def _claim(self, shard: Shard, reserve: int, rate: float, probing: bool) -> LeasedShard:
        held = self._hold(shard, read_chunk(shard.chunk, self._cloud))
        self._filter(held, rate)
        now = self._cloud.clock.seconds()
        held.progress.reserve(reserve, now, fresh_first=probing)
        self.unconfirmed = held
        held.saved(self._cloud.store.save(held.to_save(self.lease, now)), now)
        self.unconfirmed = None
        return held

    def _hold(self, shard: Shard, chunk: Chunk) -> LeasedShard:
        held = LeasedShard(ShardProgress(shard, self._delivery), chunk, self.timetable)
        held.reword(self.amended_revision)
        held.apply_gate(self._cloud.clock.seconds())
        return held

    def _filter(self, held: LeasedShard, rate: float) -> None:
        candidates = self._filters.apply(held.progress, held.chunk, rate)
        held.chunk, held.kinds = candidates.chunk, candidates.kinds
        held.apply_gate(self._cloud.clock.seconds())

    def _most_urgent(self, now: float, probing: bool, choices: int) -> list[Shard]:
        """Retries go ahead of untouched shards, but a zone that has fallen behind goes ahead of later ones.

        During an outage the untouched go first, since they have all their retries left.
        """
        if not self.timetable.goes_by_zone:
            return self._due(now, choices, retries_first=not probing)
        # Many zones are one shard. Asking for one more shows that, and saves two queries.
        due = self._due(now, choices + 1, retries_first=not probing)
        latest, alone = due[:choices], len(due) == 1 and not self._delivery.spread_seconds
        self._no_other_until = now + FRESH_SECONDS if alone else 0
        if alone or not latest or (expiry := max(shard.expires_at for shard in latest)) <= self._caught_up_to:
            return latest
        if behind := [shard for shard in self._due(now, choices, retries_first=False) if shard.expires_at < expiry]:
            return behind
        self._caught_up_to = expiry
        return latest

    def _due(self, now: float, choices: int, *, retries_first: bool) -> list[Shard]:
        # A spread's next shard is claimed a little early, so that the worker runs on without a break.
        by = datetime.fromtimestamp(now + LINGER * bool(self._delivery.spread_seconds), UTC)
        due = Shards(self._cloud.store).due(self._send_id, self._provider, by, retries_first=retries_first)
        return [shard for shard in due.first(choices) if not shard.leased(datetime.fromtimestamp(now, UTC))]
