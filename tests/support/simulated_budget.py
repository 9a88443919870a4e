"""Workers that share the real budget over a simulated store, where time is exact and a seed fixes every race.

Each strand of work is a greenlet, so the budget's blocking calls run unchanged while the clock moves between them.
"""

import math
from collections import Counter, defaultdict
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
from pushahead.sending.budget.allowance import Allowance, pass_on
from pushahead.sending.budget.ramp import Terms
from pushahead.sending.budget.records import Seat, Waiter
from pushahead.sending.budget.seating import Denial
from pushahead.sending.budget.sitting import Claim
from pushahead.sending.budget.token_bucket import TokenBucket

START = 1_000_000.0
TICK = 0.05  # One pass of every worker's sending loop.
READ, COMMIT, TASK = 0.02, 0.06, 0.05  # Typical latency.


@dataclass
class Send:
    name: str
    begins: float = 0
    high: bool = False
    limit: float | None = None
    reach: float = 1e9  # The most that one of its workers can send in a second.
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
                kind = Seat if write.collection == Seat.collection else Waiter
                self.records[write.key] = kind.model_validate_json(write.fields["body"]).but(version=version)
        return version


class Simulation:
    """`slowness` multiplies typical latency, and `stalls` is the share of calls that take up to 5 s more."""

    def __init__(self, sends, seconds, seed=0, *, slowness=1, stalls=0, **settings):
        self.settings, self.random, self.timeline = Settings(**settings), Random(seed), Timeline()
        self.storage = Storage(self.timeline, self.random, slowness, stalls)
        self.sends, self.terms = {send.name: send for send in sends}, Terms.of(self.settings)
        self.sent, self.left = defaultdict(Counter), {send.name: send.size for send in sends}
        self.workers, self.most_workers, self.most_shared = [], 0, 0
        self.cloud = self._cloud()
        for send in sends:
            self.timeline.spawn(send.begins + self.random.uniform(0, 0.05), self._task, send, "", True)
        self.timeline.spawn(0, self._tick)
        with (
            patch("pushahead.sending.budget.allowance.side_by_side", self.timeline.side_by_side),
            patch("pushahead.sending.budget.allowance.Seats", lambda _: self.cloud.seats),
            patch("pushahead.sending.budget.allowance.Waiters", lambda _: self.cloud.waiters),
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

        def seats(*_):
            return storage.read(Seat, lambda seat: seat.number)

        def line(_):
            return SimpleNamespace(first=lambda most: storage.read(Waiter, lambda it: it.indexed()["place"])[:most])

        def create(alarm, *_):
            storage.call(TASK, lambda: timeline.spawn(TASK, self._task, self.sends[alarm.id], alarm.seat, False))

        return SimpleNamespace(
            clock=SimpleNamespace(seconds=lambda: timeline.now, now=lambda: datetime.fromtimestamp(timeline.now, UTC)),
            store=storage,
            seats=SimpleNamespace(every=seats, recent=seats),
            waiters=SimpleNamespace(line=line),
            tasks=SimpleNamespace(create=create),
        )

    def _task(self, send, kept, own):
        """As the handler does: `own` is the reservation's own task, which always leaves another behind it."""
        self.storage.call(2 * READ, lambda: None)
        if not self.left[send.name]:
            seat = self.storage.records.get(kept)
            if seat and seat.called and seat.reservation == send.name:
                pass_on(seat, self.cloud)
            return
        worker = Worker(send, self, kept)
        worker.take(worker.allowance.join(worker.claim, self.terms))
        if not worker.denial:
            self.workers.append(worker)
            while worker in self.workers or worker.renewing:
                self.timeline.sleep(TICK)
        carrying_on = bool(self.left[send.name] and not worker.denial)
        with suppress(Conflict):
            if worker.allowance.leave(worker.bucket.unreported(), carrying_on=carrying_on):
                self.timeline.spawn(2 * TASK, self._task, send, kept, own)
            elif own and self.left[send.name]:
                wait = worker.denial.ask_again_at - self.timeline.now if worker.denial else 0
                self.timeline.spawn(max(wait, TASK), self._task, send, "", own)

    def _tick(self):
        for tick in count(1):
            now = self.timeline.now
            self.workers = [worker for worker in self.workers if worker.send_some(now)]
            self.most_workers = max(self.most_workers, len(self.workers))
            self.most_shared = max(self.most_shared, sum(it.grant.share for it in self.workers if now < it.grant.until))
            self.timeline.sleep(START + (tick + 0.5) * TICK - now)


class Worker:
    def __init__(self, send, simulation, kept):
        self.send, self.simulation, self.began = send, simulation, simulation.timeline.now
        self.allowance, self.bucket = Allowance("fcm", simulation.cloud, kept), TokenBucket(self.began)
        self.claim = Claim(send.name, send.high, send.limit, 4 * send.size)
        self.grant = self.denial = None
        self.renewing = False

    def take(self, outcome):
        self.grant, self.denial = (self.grant, outcome) if isinstance(outcome, Denial) else (outcome, None)

    def send_some(self, now):
        """Whether it carries on."""
        simulation, name = self.simulation, self.send.name
        self.bucket.fill(self.grant.rate(now), now, excused=False)
        if self.denial or now > self.began + WORK_SECONDS or not simulation.left[name]:
            return False
        if not self.renewing and now >= self.allowance.next_round:
            self.renewing = True
            simulation.timeline.spawn(0, self._renew, self.bucket.measure(now, has_more=self.send.size == math.inf))
        reach = 0 if self.send.lull[0] <= now - START < self.send.lull[1] else self.send.reach
        self.bucket.take(sent := int(min(self.bucket.tokens, reach * TICK, simulation.left[name])), now)
        simulation.sent[name][int(now - START)] += sent
        simulation.left[name] -= sent
        return True

    def _renew(self, usage):
        self.take(self.allowance.renew(self.claim, self.simulation.terms, usage))
        self.renewing = False
