"""Delivers tasks and scheduled jobs as they fall due, in real time or through a jump of the clock."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from pushahead.local.capacity import DispatchRate
from pushahead.local.clock import LocalClock
from pushahead.local.loopback import call_handler
from pushahead.local.scheduler import Scheduler
from pushahead.local.tasks import LocalTasks, Task

# Seconds between checks, since nothing tells us when the scheduler is enabled or someone else moves the clock.
LONGEST_WAIT = 0.5
# A jump ends with a repair. Tasks that fall due within this many seconds of it are run as part of the jump.
SETTLING_SECONDS = 1.0
STOP_GRACE = 0.25  # Seconds that `stop` waits for running handlers.
JOBS = "scheduler"  # Where sweep and repair are listed among the running handlers.


class Dispatcher:
    def __init__(
        self,
        tasks: LocalTasks,
        clock: LocalClock,
        scheduler: Scheduler,
        *,
        send_places: int,
        route: Callable[[str], str] = str,
    ) -> None:
        """`route` says where a task's URL is served now: ports change between runs, and tasks outlive them."""
        self._route = route
        self._tasks = tasks
        self._clock = clock
        self._scheduler = scheduler
        self._places = threading.Semaphore(send_places)
        self._one_jump = threading.Lock()
        self._changed = threading.Condition()  # Guards all that follows.
        self._running: defaultdict[str, set[str]] = defaultdict(set)  # Task names by queue.
        self._rates = {queue: DispatchRate(limits.per_second) for queue, limits in tasks.queues.items()}
        self._jumping = False
        self._stopping = False  # Nothing more is started.
        self._stopped = False  # Nothing more is recorded either: the tasks' file may be closed.
        tasks.on_change = self._wake

    def start(self) -> None:
        threading.Thread(target=self._keep_time, name="dispatcher", daemon=True).start()

    def stop(self) -> None:
        """A task whose handler is still running stays on disk, to be delivered again after a restart."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
            self._changed.wait_for(self._idle, STOP_GRACE)
            self._stopped = True

    def deliver(self, task: Task) -> int:
        """Make one attempt now, due or not, and record it. Returns the HTTP status, or 0 for no answer."""
        headers = {
            **task.headers,
            "User-Agent": "Google-Cloud-Tasks",
            "X-CloudTasks-QueueName": task.queue,
            "X-CloudTasks-TaskName": task.name.rpartition("/")[2],
            "X-CloudTasks-TaskRetryCount": str(task.attempts),
            "X-CloudTasks-TaskETA": f"{task.schedule_time.timestamp():.6f}",
        }
        status = self._call_send(task, headers)
        with self._changed:
            self._rates[task.name.rpartition("/tasks/")[0]].answered(status, self._clock.seconds())
            if not self._stopped:
                self._tasks.record_attempt(task, status)
        return status

    def advance(self, seconds: float) -> None:
        """Move the clock at least this far, through each task and sweep on the way, then run one repair."""
        if not 0 <= seconds < math.inf:
            raise ValueError("The clock only moves forward, by a finite number of seconds")
        with self._one_jump, self._changed:
            target = self._clock.seconds() + seconds
            self._jumping = True
            try:
                self._wait_for_handlers()
                self._work_through(target)
                if self._stopping:
                    return
                self._clock.jump_to(target)
                if self._scheduler.enabled:
                    self._start_repair()
                    self._wait_for_handlers()
                self._work_through(self._clock.seconds() + SETTLING_SECONDS)
            finally:
                self._jumping = False
                self._changed.notify_all()

    def _call_send(self, task: Task, headers: dict[str, str]) -> int:
        if not self._places.acquire(blocking=False):
            return HTTPStatus.TOO_MANY_REQUESTS
        try:
            url = self._route(task.url)
            return call_handler("POST", url, headers, task.body, timeout=task.deadline.total_seconds())
        finally:
            self._places.release()

    def _keep_time(self) -> None:
        with self._changed:
            while not self._stopping:
                if self._jumping:
                    self._changed.wait()
                    continue
                now = self._clock.seconds()
                if self._scheduler.next_repair <= now:
                    self._start_repair()
                self._wait_until(min(*self._start_due(now), self._scheduler.next_repair))

    def _work_through(self, end: float) -> None:
        # The clock keeps running while handlers do, so even one that keeps setting new tasks passes `end` in time.
        while not self._stopping:
            upcoming, next_start = self._start_due(min(self._clock.seconds(), end))
            # What is due by the end still runs, though its queue's rate may take the clock further.
            wake = min(upcoming if upcoming <= end else math.inf, next_start)
            if not self._idle():
                self._wait_until(wake)
            elif wake < math.inf:
                self._clock.jump_to(wake)
            else:
                return

    def _start_due(self, moment: float) -> tuple[float, float]:
        """Start the tasks and the sweep that are due by then.

        Returns the next due time in a queue that has room, and when a queue's rate next lets an overdue task start.
        """
        if self._scheduler.next_sweep <= moment:
            self._scheduler.reschedule_sweep()
            self._start(JOBS, "sweep", self._scheduler.run_sweep)
        upcoming, next_start = self._scheduler.next_sweep, math.inf
        for queue, limits in self._tasks.queues.items():
            running, rate = self._running[queue], self._rates[queue]
            while len(running) < limits.concurrent and (task := self._tasks.next_in(queue, skipping=running)):
                due = task.schedule_time.timestamp()
                if due > moment:
                    upcoming = min(upcoming, due)
                    break
                if rate.next_start > (now := self._clock.seconds()):
                    next_start = min(next_start, rate.next_start)
                    break
                rate.spend(now)
                self._start(queue, task.name, partial(self.deliver, task))
        return upcoming, next_start

    def _start_repair(self) -> None:
        self._scheduler.reschedule_repair()
        self._start(JOBS, "repair", self._scheduler.run_repair)

    def _start(self, queue: str, name: str, call: Callable[[], int]) -> None:
        def run() -> None:
            try:
                call()
            finally:
                with self._changed:
                    self._running[queue].discard(name)
                    self._changed.notify_all()

        # Cloud Scheduler skips a run while the last is outstanding.
        if name not in self._running[queue]:
            # A daemon, so that a stuck handler can't keep the process alive.
            threading.Thread(target=run, name="delivery", daemon=True).start()
            self._running[queue].add(name)

    def _idle(self) -> bool:
        return not any(self._running.values())

    def _wait_for_handlers(self) -> None:
        self._changed.wait_for(lambda: self._stopping or self._idle())

    def _wait_until(self, moment: float) -> None:
        self._changed.wait(min(moment - self._clock.seconds(), LONGEST_WAIT))

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()
