"""A shard in a worker's hands."""

import math
from datetime import UTC, datetime

from pushahead.cloud.providers.protocol import Envelope
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.outcomes import EXPIRED
from pushahead.reservations.shards import LEASE_SECONDS, Shard
from pushahead.reservations.timetable import Timetable
from pushahead.sending.shard_progress import ShardProgress
from pushahead.sending.worker.slots import CompiledMessage
from pushahead.values.addresses import TargetKind

LINGER = 1.0  # Work that is due this soon is waited for; anything later is left to a task.
RENEW_AFTER = 15.0
# A request that starts any later after the lease was renewed could still be open when the lease runs out.
SAFE_SECONDS = LEASE_SECONDS - 20


class LeasedShard:
    def __init__(self, progress: ShardProgress, chunk: Chunk, timetable: Timetable) -> None:
        self.progress, self.chunk = progress, chunk
        self.cleared = 0  # How many of the ready recipients are saved as in flight, and so may be sent to.
        self.renewed_at = 0.0
        self.gate_at = 0.0  # When it next expires or goes quiet.
        self.kinds: dict[int, TargetKind] = {}  # Of those who are redirected.
        self.envelopes: dict[tuple[str | None, str | None, TargetKind], Envelope | CompiledMessage] = {}
        self._timetable = timetable

    def follow(self, timetable: Timetable) -> None:
        """Its category's quiet hours, or the project's zone, may have changed."""
        if (timetable.quiet, timetable.zone_name()) != (self._timetable.quiet, self._timetable.zone_name()):
            self._timetable, self.gate_at = timetable, 0

    def sendable(self, now: float) -> int:
        return self.cleared if now < min(self.gate_at, self.renewed_at + SAFE_SECONDS) else 0

    def idle(self, now: float) -> bool:
        return not self.progress.in_flight and self.progress.next_due() > now + LINGER

    def to_save(self, lease: str, now: float) -> Shard:
        return self.progress.released() if self.idle(now) else self.progress.leased(lease, now + LEASE_SECONDS)

    def saved(self, shard: Shard, began: float) -> None:
        """Nobody is reserved while a save is under way, so whoever is ready now was in it."""
        self.progress.shard, self.renewed_at, self.cleared = shard, began, len(self.progress.ready)

    def reword(self, amended_revision: int) -> None:
        ready = len(self.progress.ready)
        self.progress.reword(amended_revision)
        self.cleared = max(0, self.cleared - (ready - len(self.progress.ready)))

    def apply_gate(self, now: float) -> None:
        """Stops or rests the shard if it has expired or is in quiet hours."""
        progress, shard = self.progress, self.progress.shard
        if now >= shard.expires_at:
            progress.stop(EXPIRED)
            self.gate_at = math.inf
        else:
            moment = datetime.fromtimestamp(max(now, shard.slot.begin), UTC)
            opens, closes = self._timetable.next_open_hours(moment, shard.zone)
            if opens > moment:
                progress.rest_until(opens.timestamp())
            self.gate_at = min(shard.expires_at, closes.timestamp() if closes else math.inf)
        self.cleared = min(self.cleared, len(progress.ready))
