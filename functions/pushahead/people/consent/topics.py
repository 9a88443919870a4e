"""Keeps topic pushes from those who have opted out.

Only FCM knows a topic's subscribers. So each device that has said no is subscribed to a topic of ours, and a push to
any other topic goes as a condition that leaves ours out.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import as_side_effect
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.queries import Selection, Work
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.wakes import Wake, Wakeful
from pushahead.cloud.writes import Conflict, Write
from pushahead.people.device_queries import Devices
from pushahead.people.tombstones import Tombstones
from pushahead.values.errors import Json
from pushahead.values.groups import in_groups

LANE = "subscribe"
ADDRESSES_A_CHANGE = 100


class TopicChange(Wakeful, frozen=True):
    """Addresses whose subscription may be wrong. What is right for each is read when FCM is told."""

    collection = "topic_changes"

    created_at: datetime
    addresses: list[str] = Field(repr=False)
    tries: int = 0
    holds_pushes: bool = True  # Pushes to topics that start later wait for it.

    def indexed(self) -> Json:
        return super().indexed() | {"holding_since": self.created_at if self.holds_pushes else ...}


class TopicQueue(Work[TopicChange]):
    kind = TopicChange

    def holding(self, made_by: datetime) -> Selection[TopicChange]:
        return self._due("holding_since", made_by)

    def samples(self, now: datetime) -> Sequence[Selection[TopicChange]]:
        return [*super().samples(now), self.holding(now)]


@contextmanager
def resubscribing(addresses: list[str], cloud: Cloud) -> Iterator[list[Write]]:
    """Gives writes to commit with the change to the devices, so that no crash loses them, and then enqueues them."""
    now = cloud.clock.now()
    changes = [
        TopicChange(id=cloud.new_id(), created_at=now, addresses=list(some), wakes={LANE: Wake.of(now, now=now)})
        for some in in_groups(addresses, ADDRESSES_A_CHANGE)
    ]
    effects = [as_side_effect(change, cloud) for change in changes]

    def enqueue() -> None:
        for effect in effects:
            effect.afterwards()

    try:
        yield [write for effect in effects for write in effect.writes]
    except (Conflict, Unavailable) as error:
        if isinstance(error, Unavailable) or error.doubtful:
            enqueue()  # The commit may have landed, and a task that finds nothing does no harm.
        raise
    enqueue()


def anyone_opted_out(cloud: Cloud) -> bool:
    queries = Devices(cloud.store).left_out_of_topics().exists, Tombstones(cloud.store).left_out_of_topics().exists
    return any(side_by_side(lambda exists: exists(), queries))
