"""Turns a push to a topic or a condition into one that leaves out those who have opted out."""

from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.side_by_side import all_at_once
from pushahead.messages.topics import without_opted_out
from pushahead.people.consent.topics import TopicQueue, anyone_opted_out
from pushahead.reservations.outcomes import TOO_MANY_TOPICS
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Candidates, RecipientFilter

# A push that has started doesn't wait for opt-outs as new as this, or a stream of them could hold it for ever.
UNDER_WAY = timedelta(seconds=15)
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 60.0  # Seconds, while FCM has yet to hear of an earlier opt-out.


class TopicFilter(RecipientFilter):
    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self._reservation = reservation
        self._cloud = cloud
        self._read_ahead: list[bool] | None = None

    def read_ahead(self) -> None:
        self._read_ahead = self._read()

    def apply(self, candidates: Candidates) -> None:
        if not candidates.indexes:
            return
        anyone_said_no, fcm_is_behind = self._read_ahead or self._read()
        self._read_ahead = None
        if not anyone_said_no:
            return
        shard, chunk, index = candidates.shard, candidates.chunk, candidates.indexes[0]
        condition = without_opted_out(chunk.kind, chunk.addresses[index])
        if condition is None:
            candidates.skips[index] = TOO_MANY_TOPICS
            counts = {"count": 1, "dead": 0, "others": 1, "reasons": {TOO_MANY_TOPICS: 1}}
            log(Event.FAILED, reservation=self._reservation.id, provider=shard.provider, **counts)
        elif fcm_is_behind:
            now = self._cloud.clock.seconds()
            candidates.undecided[index] = now + min(max(SHORTEST_WAIT, (now - shard.slot.begin) / 2), LONGEST_WAIT)
        else:
            candidates.redirect({index: ("condition", condition)})

    def _read(self) -> list[bool]:
        now = self._cloud.clock.now()
        untold = TopicQueue(self._cloud.store).holding(max(self._reservation.started_at or now, now - UNDER_WAY))
        return all_at_once(lambda: anyone_opted_out(self._cloud), untold.exists)
