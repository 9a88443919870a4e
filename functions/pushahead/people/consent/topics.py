"""Keeps topic pushes from those who have opted out.

Only FCM knows a topic's subscribers. So each device that has said no is subscribed to a topic of ours, and a push to
any other topic goes as a condition that leaves ours out.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.queries import Selection, Work
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.tasks import Task
from pushahead.cloud.wakes import Wake, Wakeful
from pushahead.cloud.writes import Conflict, overwriting
from pushahead.people.device_queries import Devices
from pushahead.people.traces import Traces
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


class TopicChanges:
    """To be committed with the change to the devices, so that no crash loses them."""

    def __init__(self, addresses: list[str], cloud: Cloud) -> None:
        now, self._cloud, self._tasks, self.writes = cloud.clock.now(), cloud, list[Task](), []
        for some in in_groups(addresses, ADDRESSES_A_CHANGE):
            change = TopicChange(
                id=cloud.new_id(), created_at=now, addresses=list(some), wakes={LANE: Wake.of(now, now=now)}
            )
            self._tasks.append(Task(kind=change.collection, id=change.id, detail=LANE, name=cloud.new_id()))
            self.writes.append(overwriting(change.with_task(LANE, self._tasks[-1].name, now=now)))

    @contextmanager
    def started_afterwards(self) -> Iterator[None]:
        """Also after a commit that may or may not have landed: a task that finds nothing does no harm."""
        try:
            yield
        except (Conflict, Unavailable) as error:
            if not isinstance(error, Conflict) or error.doubtful:
                self._start()
            raise
        self._start()

    def _start(self) -> None:
        try:
            for task in self._tasks:
                self._cloud.tasks.create(task, "chores", self._cloud.clock.now())
        except Unavailable as error:  # Repair finds them.
            log(Event.ENQUEUE_FAILED, ids=[task.id for task in self._tasks], cause=str(error))


def anyone_opted_out(cloud: Cloud) -> bool:
    queries = Devices(cloud.store).left_out_of_topics().exists, Traces(cloud.store).left_out_of_topics().exists
    return any(side_by_side(lambda exists: exists(), queries))
