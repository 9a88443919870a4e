"""Hands due tasks to several instances at once, as an unreliable Cloud Tasks would, and kills instances."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from random import Random

from pushahead.cloud.tasks import read_task
from pushahead.local.tasks import Task
from tests.soak.instances import SimulatedInstance

INSTANCES = 5
FROZEN_SECONDS = 50  # A handler that took this long by the clock may have outlived its lease.


@dataclass(eq=False)
class Delivery:
    task: Task
    instance: object
    reservation: str
    began: float = field(default_factory=time.monotonic)


class Fleet:
    def __init__(self, history, weather, urls):
        self.instances, self.delivered = [], []
        self._history, self._weather, self._urls = history, weather, urls
        self._random, self._tasks = Random(f"fleet {history.seed}"), history.local.tasks
        self._room = {path.rpartition("/")[2]: limits.concurrent for path, limits in self._tasks.queues.items()}
        self._running, self._late = set(), {}
        self._lock, self._pool = threading.Lock(), ThreadPoolExecutor(128, "soak")

    @property
    def running(self):
        with self._lock:
            return list(self._running)

    def start_due(self):
        """Returns whether any handler is running or has just been started."""
        history, weather, random, running = self._history, self._weather, self._random, self.running
        names, used = {it.task.name for it in running}, Counter(it.task.queue for it in running)
        now = history.clock.seconds()
        for task in self._tasks.waiting():
            if task.name in names or self._due(task) > now or used[task.queue] >= self._room[task.queue]:
                continue
            if weather.strikes(weather.task_trouble, random):
                self._tasks.lose(task.name)
                self._hit("task: lost", task)
            elif weather.strikes(weather.task_trouble, random):
                self._late[task.name] = now + random.choice([1, 8, 70, 400])
                self._hit("task: late", task)
            else:
                used[task.queue] += 1
                self._start(task)
                if weather.strikes(weather.task_trouble, random):
                    self._hit("task: delivered twice at once", task)
                    self._start(task)
                if weather.strikes(weather.task_trouble, random):
                    self._hit("task: delivered again later", old := random.choice(self.delivered))
                    self._start(old)
        return bool(used)

    def kill_one(self):
        """Only an instance that is handling a task, since an idle one's death would test nothing."""
        with self._lock:
            busy = [it.instance for it in self._running if not it.instance.dead]
            if busy:
                (victim := self._random.choice(busy)).kill()
                self._history.hit(victim.death)

    def close(self):
        for instance in self.instances:
            instance.close()
        self._pool.shutdown(wait=not self.running)

    def _due(self, task):
        return max(task.schedule_time.timestamp(), self._late.get(task.name, 0))

    def _hit(self, fault, task):
        self._history.hit(fault)
        self._history.note(read_task(task.body).id, fault)

    def _start(self, task):
        while len(alive := [instance for instance in self.instances if not instance.dead]) < INSTANCES:
            self.instances.append(SimulatedInstance(self._history.local, self._urls, self._random.random()))
        delivery = Delivery(task, self._random.choice(alive), read_task(task.body).id)
        with self._lock:
            self._running.add(delivery)
        self.delivered.append(task)
        self._pool.submit(self._deliver, delivery)

    def _deliver(self, delivery):
        history, began = self._history, self._history.clock.seconds()
        with history.checking():
            status = delivery.instance.handle(delivery.task)
            took = history.clock.seconds() - began
            history.note(delivery.reservation, f"a handler answered {status or 'nothing'} after {took:.2f} s")
            with self._lock:
                history.lost_workers[delivery.reservation] += status != 204 or took > FROZEN_SECONDS
            self._tasks.record_attempt(delivery.task, status)
            assert status in (0, 204, 500), f"a handler answered {status}"
        with self._lock:
            self._running.remove(delivery)
