"""Workers that share the real budget over a simulated store, where time is exact and a seed fixes every race.

Each strand of work is a greenlet, so the budget's blocking calls run unchanged while the clock moves between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from heapq import heappop, heappush
from itertools import count
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from greenlet import getcurrent, greenlet

from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.writes import Conflict, saving
from pushahead.project.settings import Settings
from pushahead.sending.budget.admission import Denial
from pushahead.sending.budget.lease_client import LeaseClient, hand_over
from pushahead.sending.budget.leases import RateLease, Waiter
from pushahead.sending.budget.rates import Limits
from pushahead.sending.budget.renewal import LeaseRequest
from pushahead.sending.budget.token_bucket import TokenBucket

START = 1_000_000.0
SHARD = 2_500
TICK = 0.05  # One pass of every worker's sending loop.
READ, COMMIT, TASK = 0.02, 0.06, 0.05  # Typical latency.


@dataclass
class Send:
    name: str
    begins: float = 0
    high: bool = False
    limit: float | None = None
    reach: float = 1e9  # The most that one of its workers can send in a second.
    # What this many of its workers can send together, as when they share processors.
    together: Callable[[int], float] = lambda _workers: math.inf
    size: float = math.inf
    lull: tuple[float, float] = (0, 0)  # Between these seconds its workers manage to send nothing.


class Timeline:
    def __init__(self):
        self.now, self._events, self._order, self._main = START, [], count(), getcurrent()

    def spawn(self, delay, function, *arguments):
        strand = greenlet(lambda: function(*arguments), self._main)
        heappush(self._events, (self.now + delay, next(self._order), strand))
        return strand

    def sleep(self, seconds):
        heappush(self._events, (self.now + seconds, next(self._order), getcurrent()))
        self._main.switch()

    def side_by_side(self, function, items):
        strands = [self.spawn(0, function, item) for item in items]
        while not all(strand.dead for strand in strands):
            self.sleep(0.01)

    def run(self, seconds):
        while self._events[0][0] < START + seconds:
            self.now, _, strand = heappop(self._events)
            strand.switch()


class Storage:
    """A call takes effect at a random moment between its start and its answer."""

    def __init__(self, timeline, random, slowness, stalls):
        self.records, self.writes = {}, defaultdict(list)
        self._timeline, self._random, self._slowness, self._stalls = timeline, random, slowness, stalls
        self._versions = count(1)

    def call(self, seconds, effect):
        seconds *= self._slowness * self._random.uniform(0.8, 1.2)
        seconds += self._random.uniform(0, 5) if self._random.random() < self._stalls else 0
        self._timeline.sleep(before := seconds * self._random.random())
        result = effect()
        self._timeline.sleep(seconds - before)
        return result

    def read(self, kind, order):
        return self.call(READ, lambda: sorted((it for it in self.records.values() if type(it) is kind), key=order))

    def save(self, record, *also):
        return record.but(version=self.commit(saving(record), *also))

    def commit(self, *writes):
        if not (version := self.call(COMMIT, lambda: self._apply(writes))):
            raise Conflict
        return version

    def _apply(self, writes):
        for write in writes:
            stored = self.records.get(write.key)
            if write.expect not in ("anything", stored.version if stored else "absent"):
                return None
        version = next(self._versions)
        for write in writes:
            self.writes[write.key].append(self._timeline.now - START)
            self.records.pop(write.key, None)
            if write.fields:
                kind = RateLease if write.collection == RateLease.collection else Waiter
                self.records[write.key] = kind.model_validate_json(write.fields["body"]).but(version=version)
        return version


class Simulation:
    """`slowness` multiplies typical latency, and `stalls` is the share of calls that take up to 5 s more."""

    def __init__(self, sends, seconds, seed=0, *, slowness=1, stalls=0, **settings):
        self.settings, self.random, self.timeline = Settings(**settings), Random(seed), Timeline()
        self.storage = Storage(self.timeline, self.random, slowness, stalls)
        self.sends, self.limits = {send.name: send for send in sends}, Limits.of(self.settings)
        self.sent, self.left = defaultdict(Counter), {send.name: send.size for send in sends}
        self.workers, self.most_workers, self.most_shared, self.worker_seconds = [], 0, 0, 0
        self.cloud = self._cloud()
        for send in sends:
            self.timeline.spawn(send.begins + self.random.uniform(0, 0.05), self._task, send, "", True)
        self.timeline.spawn(0, self._tick)
        with (
            patch("pushahead.sending.budget.lease_client.side_by_side", self.timeline.side_by_side),
            patch("pushahead.sending.budget.lease_client.RateLeases", lambda _: self.cloud.leases),
            patch("pushahead.sending.budget.lease_client.Waiters", lambda _: self.cloud.waiters),
            patch("pushahead.cloud.store.time", self.timeline),
            patch("pushahead.cloud.store.uniform", self.random.uniform),
        ):
            self.timeline.run(seconds)

    def rates(self, seconds, *names):
        return [sum(self.sent[name][second] for name in names or self.sends) for second in seconds]

    def mean(self, seconds, *names):
        return sum(self.rates(seconds, *names)) / len(seconds)

    def _cloud(self):
        timeline, storage = self.timeline, self.storage

        def leases(*_):
            return storage.read(RateLease, lambda lease: lease.number)

        def line(_):
            return SimpleNamespace(first=lambda most: storage.read(Waiter, lambda it: it.indexed()["place"])[:most])

        def create(task, *_):
            storage.call(TASK, lambda: timeline.spawn(TASK, self._task, self.sends[task.id], task.rate_lease, False))

        return SimpleNamespace(
            clock=SimpleNamespace(seconds=lambda: timeline.now, now=lambda: datetime.fromtimestamp(timeline.now, UTC)),
            store=storage,
            leases=SimpleNamespace(every=leases, recent=leases),
            waiters=SimpleNamespace(line=line),
            tasks=SimpleNamespace(create=create),
        )

    def _task(self, send, promised_id, own):
        """As the handler does: `own` is the reservation's own task, which always leaves another behind it."""
        self.storage.call(2 * READ, lambda: None)
        if not self.left[send.name]:
            lease = self.storage.records.get(promised_id)
            if lease and lease.promised and lease.reservation == send.name:
                hand_over(lease, self.cloud)
            return
        worker = Worker(send, self, promised_id)
        worker.take(worker.client.acquire(worker.request, self.limits))
        if not worker.denial:
            self.workers.append(worker)
            while worker in self.workers or worker.renewing:
                self.timeline.sleep(TICK)
        carrying_on = bool(self.left[send.name] and not worker.denial)
        with suppress(Conflict):
            if worker.client.release(worker.bucket.unreported(), carrying_on=carrying_on):
                self.timeline.spawn(2 * TASK, self._task, send, promised_id, own)
            elif own and self.left[send.name]:
                wait = worker.denial.ask_again_at - self.timeline.now if worker.denial else 0
                self.timeline.spawn(max(wait, TASK), self._task, send, "", own)

    def _tick(self):
        for tick in count(1):
            now = self.timeline.now
            self.workers = [worker for worker in self.workers if worker.send_some(now)]
            self.most_workers = max(self.most_workers, len(self.workers))
            self.most_shared = max(
                self.most_shared, sum(it.rate.share for it in self.workers if now < it.rate.expires_at)
            )
            self.timeline.sleep(START + (tick + 0.5) * TICK - now)


class Worker:
    def __init__(self, send, simulation, promised_id):
        self.send, self.simulation, self.began = send, simulation, simulation.timeline.now
        self.client, self.bucket = LeaseClient("fcm", simulation.cloud, promised_id), TokenBucket(self.began)
        self.request = LeaseRequest(send.name, send.high, send.limit, send.size)
        self.rate = self.denial = None
        self.renewing = False

    def take(self, outcome):
        self.rate, self.denial = (self.rate, outcome) if isinstance(outcome, Denial) else (outcome, None)

    def send_some(self, now):
        """Whether it carries on."""
        simulation, name = self.simulation, self.send.name
        self.bucket.fill(self.rate.at(now), now, excused=False)
        if self.denial or now > self.began + WORK_SECONDS or not simulation.left[name]:
            return False
        if not self.renewing and now >= self.client.renew_at:
            self.renewing = True
            simulation.timeline.spawn(0, self._renew, self.bucket.measure(now, has_more=simulation.left[name] > SHARD))
        reach = 0 if self.send.lull[0] <= now - START < self.send.lull[1] else self.send.reach
        workers = sum(it.send is self.send and it.bucket.rate > 0 for it in simulation.workers) or 1
        reach = min(reach, self.send.together(workers) / workers)
        simulation.worker_seconds += TICK
        self.bucket.take(sent := int(min(self.bucket.tokens, reach * TICK, simulation.left[name])), now)
        simulation.sent[name][int(now - START)] += sent
        simulation.left[name] -= sent
        return True

    def _renew(self, usage):
        self.take(self.client.renew(self.request, self.simulation.limits, usage))
        self.renewing = False
