"""Finds a shard that is due and claims it."""

from datetime import UTC, datetime

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Conflict
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.queries import Shards
from pushahead.reservations.shards import Shard
from pushahead.reservations.variants import variants_in
from pushahead.sending.filtering.chain import FilterChain
from pushahead.sending.shard_progress import ShardProgress
from pushahead.sending.worker.leased_shard import LINGER, LeasedShard
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import Provider

MOST_CHOICES = 32
CLAIM_TRIES = 3
FRESH_SECONDS = 2.0  # How long we believe a look that found only one shard due.


class Claimer:
    """Its methods call storage, so a worker runs them off its sending thread, one at a time."""

    def __init__(self, snapshot: Snapshot, provider: Provider, cloud: Cloud, lease: str, first: Shard | None) -> None:
        reservation = snapshot.reservation
        self.doubtful: LeasedShard | None = None  # A claim that got no answer, and may have landed.
        self.amended_revision = reservation.amended_revision  # As the worker last saw it,
        self.timetable = reservation.timetable(snapshot.settings)  # and so is this.
        self._send_id, self._delivery = reservation.send_id, reservation.booking.delivery
        self._booking = reservation.booking
        self._provider, self._cloud, self._lease = provider, cloud, lease
        self._filters = FilterChain(reservation, cloud)
        self._candidates = [first] if first else []
        self._caught_up_to = 0.0  # The expiry of a wave that had no earlier one waiting.
        self._no_other_until = 0.0

    def any_due(self, *, probing: bool = False, choices: int = 1) -> bool:
        if not self._candidates:
            self._candidates = self._most_urgent(self._cloud.clock.seconds(), probing, min(choices, MOST_CHOICES))
            self._cloud.random.shuffle(self._candidates)
        return bool(self._candidates)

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
                self.doubtful = None
        return None

    def _claim(self, shard: Shard, reserve: int, rate: float, probing: bool) -> LeasedShard:
        chunk = read_chunk(shard.chunk, self._cloud)
        held = LeasedShard(
            ShardProgress(shard, self._delivery, variants_in(self._booking, shard, chunk)), chunk, self.timetable
        )
        held.reword(self.amended_revision)
        held.apply_gate(self._cloud.clock.seconds())
        self._filters.screen(held, rate)
        now = self._cloud.clock.seconds()
        held.apply_gate(now)
        held.progress.reserve(reserve, now, fresh_first=probing)
        self.doubtful = held
        held.saved(self._cloud.store.save(held.to_save(self._lease, now)), now)
        self.doubtful = None
        return held

    def _most_urgent(self, now: float, probing: bool, choices: int) -> list[Shard]:
        """Retries go ahead of untouched shards, but a wave that has fallen behind goes ahead of later ones.

        During an outage the untouched go first, since they have all their retries left.
        """
        if not self.timetable.goes_by_zone:
            return self._due(now, choices, retries_first=not probing)
        # Many waves are one shard. Asking for one more shows that, and saves two queries.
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
