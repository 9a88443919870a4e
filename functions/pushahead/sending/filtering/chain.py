"""Every recipient of every push passes through here on the way to a provider: first consent, then each feature."""

import math
from collections.abc import Sequence

from pushahead.cloud.context import Cloud
from pushahead.people.consent.check import ConsentCheck
from pushahead.people.consent.withdrawals import WithdrawalCache
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.outcomes import WITHDRAWN
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Move, ScreenMaker, Stop
from pushahead.reservations.shards import CLAIM_SECONDS, Shard
from pushahead.sending.filtering.moved_devices import MovedDevices
from pushahead.sending.filtering.rulings import Rulings
from pushahead.sending.filtering.topics import TopicCheck
from pushahead.sending.worker.leased_shard import LeasedShard
from pushahead.values.addresses import TOPIC_KINDS


class FilterChain:
    """For one worker's run. Its methods call storage."""

    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self.screens = [screen for maker in cloud.hooks(ScreenMaker) if (screen := maker.make(reservation, cloud))]
        self._reservation, self._booking, self._cloud = reservation, reservation.booking, cloud
        self._consent = ConsentCheck(reservation, cloud, cloud.shared(WithdrawalCache))
        self._following, self._topics = MovedDevices(reservation, cloud), TopicCheck(reservation, cloud)

    def read_ahead(self) -> None:
        """Makes a small push's reads, so that they can go beside its other calls."""
        (self._topics if self._booking.to.kind in TOPIC_KINDS else self._consent).read_ahead()

    def screen(self, held: LeasedShard, rate: float = math.inf) -> None:
        """Clears for sending those who can go in this claim, at `rate` a second. The rest wait for a later claim."""
        progress, shard = held.progress, held.progress.shard
        for stop in self._cloud.hooks(Stop):
            if reason := stop.reason(self._reservation, shard, self._cloud):
                progress.stop(reason)
        # A category's screens cost reads and take places under its cap, so they mustn't run far ahead of the sending.
        most = max(1, rate) * CLAIM_SECONDS if self._booking.category else math.inf
        indexes = progress.admit(self._cloud.clock.seconds() + CLAIM_SECONDS, most)
        rulings = self._consenting(shard, held.chunk, indexes) if indexes else Rulings()
        held.redirect(rulings.redirects)
        for screen in self.screens:
            left = [index for index in indexes if index not in rulings.skips and index not in rulings.waits]
            rulings.skips |= screen.skips(shard, held.chunk, left, rulings.moves)
        for index, reason in rulings.skips.items():
            progress.skip(index, reason)
        for index, until in rulings.waits.items():
            progress.postpone(index, until)

    def _consenting(self, shard: Shard, chunk: Chunk, indexes: Sequence[int]) -> Rulings:
        rulings = Rulings()
        if chunk.kind in TOPIC_KINDS:
            self._topics.rule_on(indexes[0], shard, chunk, rulings)
            return rulings
        refused, moved, devices = self._consent.decide(chunk, indexes, due_at=shard.slot.begin)
        rulings.skips |= dict.fromkeys(refused, WITHDRAWN)
        rulings.moves = {index: Move(it.moved_at, tuple(it.former)) for index, it in devices.items() if it.moved_at}
        if moved:
            self._following.rule_on(moved, shard, chunk, rulings)
        return rulings
