"""Keeps topic pushes from those who have opted out.

Only FCM knows a topic's subscribers. So each device that has said no is subscribed to a topic of ours, and a push to
any other topic goes as a condition that leaves ours out.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import as_side_effect, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.providers.answers import Verdict
from pushahead.cloud.queries import Selection, Work
from pushahead.cloud.side_by_side import all_at_once
from pushahead.cloud.tasks import Task
from pushahead.cloud.wakes import Wake, Wakeful
from pushahead.cloud.writes import Conflict, Write, deleting
from pushahead.messages.topics import OPTED_OUT_TOPIC
from pushahead.people.consent.lookup import look_up
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.tombstones import Tombstone, Tombstones
from pushahead.project.current import restore_is_unchecked
from pushahead.values.errors import Json
from pushahead.values.groups import in_groups

LANE = "subscribe"
ADDRESSES_A_CHANGE = 100
FIRST_WAIT_SECONDS = 10.0  # FCM asks for at least this before any retry.
LONGEST_WAIT_SECONDS = 300.0
TRIES_BEFORE_ALERT = 4
# An erased address must be stored nowhere after two days, even if FCM has not been told by then.
ERASED_KEPT = timedelta(hours=36)
SETTLED = (Verdict.ACCEPTED, Verdict.DEAD, Verdict.REJECTED)  # No topic of ours reaches an address that FCM rejects.
# FCM's own advice is to give up on an address after an hour of such errors. It must not hold every push for good.
PATIENCE = timedelta(hours=1)
ABOUT_THE_ADDRESS = (Verdict.SERVER_ERROR, Verdict.BAD_PAYLOAD, Verdict.THROTTLED)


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
    return any(all_at_once(*queries))


def wake(task: Task, cloud: Cloud) -> None:
    """Tells FCM, for as long as it takes: a device that FCM never hears of gets every topic push."""
    if restore_is_unchecked(cloud):  # These go on during an ordinary stop. Repair wakes them after the check.
        return
    if (change := cloud.store.get(TopicChange, task.id)) is None:
        return
    at = change.wakes[LANE].at
    if at <= cloud.clock.now():
        change, wait = _tell_fcm(change, cloud)
        at = cloud.clock.now() + timedelta(seconds=wait)
    with suppress(Conflict):  # Another task has done the same.
        if change.addresses:
            cloud.store.save(waking_at(change, LANE, at, cloud, running_task=task.name))
        else:
            cloud.store.commit(deleting(change))


def _tell_fcm(change: TopicChange, cloud: Cloud) -> tuple[TopicChange, float]:
    """What is left to do, and in how many seconds."""
    told = _said_no(look_up(change.addresses, cloud.store), change.addresses)
    answers = cloud.senders.set_subscriptions(OPTED_OUT_TOPIC, told)
    failed = {address for address in told if answers[address].verdict not in SETTLED}
    # Had someone changed their mind meanwhile, our request may have overtaken the one that says so.
    known = look_up(change.addresses, cloud.store)
    left = [address for address, no in _said_no(known, told).items() if no != told[address] or address in failed]
    age = cloud.clock.now() - change.created_at
    if age > ERASED_KEPT:
        left = [address for address in left if not isinstance(known.get(address), Tombstone)]
    failures = [answers[address] for address in left if address in failed]
    if not failures:
        return change.but(addresses=left), 0
    if change.tries >= TRIES_BEFORE_ALERT or any(it.verdict is Verdict.SETUP for it in failures):
        log(Event.TOPICS_FAILED, count=len(failures), reason=failures[0].reason)
    holds = any(told[it] and not (age > PATIENCE and answers[it].verdict in ABOUT_THE_ADDRESS) for it in left)
    wait = max(_backoff(change.tries, cloud), *(it.retry_after or 0 for it in failures))
    return change.but(addresses=left, tries=change.tries + 1, holds_pushes=holds), wait


def _backoff(tries: int, cloud: Cloud) -> float:
    return min(FIRST_WAIT_SECONDS * 2.0 ** min(tries, 10), LONGEST_WAIT_SECONDS) * cloud.random.uniform(1, 1.2)


def _said_no(known: dict[str, Device | Tombstone], addresses: Collection[str]) -> dict[str, bool]:
    return {address: address in known and known[address].said_no for address in addresses}
