"""Turns a push to a topic or a condition into one that leaves out those who have opted out."""

from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.side_by_side import side_by_side
from pushahead.messages.topics import without_opted_out
from pushahead.people.consent.topics import TopicQueue, anyone_opted_out
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.outcomes import TOO_MANY_TOPICS
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.filtering.rulings import Rulings

# A push that has started doesn't wait for opt-outs as new as this, or a stream of them could hold it for ever.
UNDER_WAY = timedelta(seconds=15)
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 60.0  # Seconds, while FCM has yet to hear of an earlier opt-out.


class TopicCheck:
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._reservation, self._cloud = reservation, cloud
        self._facts: list[bool] = []

    def read_ahead(self) -> None:
        now = self._cloud.clock.now()
        untold = TopicQueue(self._cloud.store).holding(max(self._reservation.started_at or now, now - UNDER_WAY))
        self._facts = side_by_side(lambda ask: ask(), [lambda: anyone_opted_out(self._cloud), untold.exists])

    def rule_on(self, index: int, shard: Shard, chunk: Chunk, rulings: Rulings) -> None:
        if not self._facts:
            self.read_ahead()
        (anyone, untold), self._facts, now = self._facts, [], self._cloud.clock.seconds()
        if not anyone:
            return
        again_at = now + min(max(SHORTEST_WAIT, (now - shard.slot.begin) / 2), LONGEST_WAIT)
        if (condition := without_opted_out(chunk.kind, chunk.addresses[index])) is None:
            rulings.skips[index] = TOO_MANY_TOPICS
            counts = {"count": 1, "dead": 0, "others": 1, "reasons": {TOO_MANY_TOPICS: 1}}
            log(Event.FAILED, reservation=self._reservation.id, provider=shard.provider, **counts)
        elif untold:
            rulings.waits[index] = again_at
        else:
            rulings.redirects[index] = "condition", condition
