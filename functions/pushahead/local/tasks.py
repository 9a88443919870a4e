"""A stand-in for Cloud Tasks: CreateTask over gRPC, and the tasks on disk until they succeed or are given up."""

import re
import secrets
import sqlite3
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from google.cloud import tasks_v2
from grpc import StatusCode

from pushahead.cloud.clock import Clock
from pushahead.local.capacity import QueueLimits
from pushahead.local.faults import Faults
from pushahead.local.grpc_server import ApiError, GrpcServer, invalid, unimplemented
from pushahead.local.network import Network
from pushahead.local.sqlite_file import open_sqlite
from pushahead.local.usage import Usage

TaskMessage = tasks_v2.Task.pb()
POST = (tasks_v2.HttpMethod.POST, tasks_v2.HttpMethod.HTTP_METHOD_UNSPECIFIED)

DAY = 86_400
HORIZON = 30 * DAY  # Cloud Tasks refuses a task that is scheduled further ahead.
RETENTION = 31 * DAY  # From creation, dispatched or not.
NAME_BLOCKED = DAY  # The longest of Google's figures for a queue like ours.
MOST_TASK_BYTES = 100_000  # The stricter of Google's two figures.
MOST_URL_LENGTH = 2083
OWN_NAME = "unnamed-"  # How the names begin that are made up here. Nobody will ask for one again.
DEADLINE_MIN, DEADLINE_DEFAULT, DEADLINE_MAX = 15, 600, 1800
BACKOFF_MIN, BACKOFF_MAX = 10, 300
MOST_ATTEMPTS = 20  # Their waits outlast the queues' retry duration, so this alone decides when a task is dropped.

FORMAT = 1
# Times are epoch seconds. A task that its creator named keeps its row for a while after it has `gone`.
SCHEMA = """
    CREATE TABLE tasks (
        name TEXT NOT NULL UNIQUE, queue TEXT NOT NULL, created REAL NOT NULL, due REAL NOT NULL, gone REAL,
        attempts INTEGER NOT NULL DEFAULT 0, executions INTEGER NOT NULL DEFAULT 0, message BLOB
    );
    CREATE INDEX by_due ON tasks (queue, due) WHERE gone IS NULL;
    CREATE INDEX by_created ON tasks (created) WHERE gone IS NULL;
    CREATE INDEX by_gone ON tasks (gone) WHERE gone IS NOT NULL
"""
COLUMNS = "name, due, attempts, message"


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str  # The full path.
    queue: str  # The short id.
    schedule_time: datetime  # Of the next attempt.
    url: str
    headers: Mapping[str, str]
    body: bytes
    attempts: int
    deadline: timedelta


class LocalTasks:
    """Starts once. To restart, make another on the same folder."""

    def __init__(
        self,
        folder: Path,
        clock: Clock,
        usage: Usage,
        faults: Faults,
        queues: Mapping[str, QueueLimits],
        network: Network | None = None,
    ) -> None:
        self.queues = dict(queues)  # By full path.
        self.on_change: Callable[[], None] = lambda: None  # Called, with no lock held, when a task gets a due time.
        self._clock = clock
        self._usage = usage
        self._lock = threading.Lock()
        self._db = open_sqlite(folder / "tasks.sqlite", version=FORMAT, schema=SCHEMA)
        self._server = GrpcServer(
            "google.cloud.tasks.v2.CloudTasks", faults, network or Network(), most_request_bytes=2**20
        )
        self._server.add_unary("CreateTask", tasks_v2.CreateTaskRequest.pb(), self._create, "task_ms")

    def start(self) -> str:
        """Returns the host and port."""
        return self._server.start()

    def stop(self) -> None:
        self._server.stop()
        with self._lock:
            self._db.close()

    def waiting(self) -> list[Task]:
        """Every task that hasn't succeeded, soonest first. That includes those being delivered."""
        rows = self._execute(
            f"SELECT {COLUMNS} FROM tasks WHERE gone IS NULL AND created > ? ORDER BY due, rowid",
            self._clock.seconds() - RETENTION,
        )
        return [_task(*row) for row in rows]

    def next_in(self, queue: str, *, skipping: Collection[str]) -> Task | None:
        """The soonest task in the queue, other than those named."""
        rows = self._execute(
            f"SELECT {COLUMNS} FROM tasks INDEXED BY by_due "
            "WHERE queue = ? AND gone IS NULL AND created > ? ORDER BY due LIMIT ?",
            queue,
            self._clock.seconds() - RETENTION,
            len(skipping) + 1,
        )
        return next((_task(*row) for row in rows if row[0] not in skipping), None)

    def lose(self, name: str) -> None:
        if name.rpartition("/")[2].startswith(OWN_NAME):
            self._execute("DELETE FROM tasks WHERE name = ?", name)
        else:
            self._execute("UPDATE tasks SET gone = ?, message = NULL WHERE name = ?", self._clock.seconds(), name)

    def lose_all(self) -> None:
        for task in self.waiting():
            self.lose(task.name)

    def record_attempt(self, task: Task, status: int) -> None:
        if 200 <= status < 300 or task.attempts + 1 >= MOST_ATTEMPTS:
            self.lose(task.name)
            return
        self._execute(
            "UPDATE tasks SET due = ? + min(? << min(attempts, 16), ?), attempts = attempts + 1 WHERE name = ?",
            self._clock.seconds(),
            BACKOFF_MIN,
            BACKOFF_MAX,
            task.name,
        )
        self.on_change()

    def _create(self, request: Any) -> bytes:
        queue, task, now = request.parent, request.task, self._clock.seconds()
        if queue not in self.queues:
            raise ApiError(StatusCode.NOT_FOUND, f"Queue does not exist: {queue}")
        if not task.HasField("http_request") or task.http_request.http_method not in POST:
            raise unimplemented("any target but an HTTP POST")
        if task.name and not re.fullmatch(re.escape(queue) + "/tasks/[A-Za-z0-9_-]{1,500}", task.name):
            raise ApiError(StatusCode.INVALID_ARGUMENT, f"Invalid task name: {task.name}")
        task.name = task.name or f"{queue}/tasks/{OWN_NAME}{secrets.randbits(63)}"
        if not task.HasField("dispatch_deadline"):
            task.dispatch_deadline.seconds = DEADLINE_DEFAULT
        due = max(now, task.schedule_time.ToMicroseconds() / 1e6)
        _check(task, seconds_ahead=due - now)
        task.schedule_time.FromMicroseconds(round(due * 1e6))
        task.create_time.seconds = int(now)
        row = (task.name, queue, now, due, task.SerializeToString())
        self._execute("DELETE FROM tasks WHERE gone IS NULL AND created <= ?", now - RETENTION)
        self._execute("DELETE FROM tasks WHERE gone <= ?", now - NAME_BLOCKED)
        try:
            self._execute("INSERT INTO tasks (name, queue, created, due, message) VALUES (?, ?, ?, ?, ?)", *row)
        except sqlite3.IntegrityError:
            raise ApiError(StatusCode.ALREADY_EXISTS, "Requested entity already exists") from None
        self._usage.add(tasks=1)
        self.on_change()
        task.http_request.ClearField("body")  # As in Google's basic view.
        return bytes(task.SerializeToString())

    def _execute(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, parameters).fetchall()


def _check(task: Any, *, seconds_ahead: float) -> None:
    if not task.http_request.url.startswith(("http://", "https://")) or len(task.http_request.url) > MOST_URL_LENGTH:
        raise invalid(f"HttpRequest.url must start with http:// or https://, and fit in {MOST_URL_LENGTH} characters")
    if task.ByteSize() > MOST_TASK_BYTES:
        raise invalid("Task size too large")
    if not DEADLINE_MIN <= task.dispatch_deadline.ToTimedelta().total_seconds() <= DEADLINE_MAX:
        raise invalid("Task.dispatchDeadline must be between 15 seconds and 30 minutes")
    if seconds_ahead > HORIZON:
        raise invalid("The Task.scheduleTime is too far in the future: it must be within 30 days")


def _task(name: str, due: float, attempts: int, message: bytes) -> Task:
    task = TaskMessage.FromString(message)
    return Task(
        name=name,
        queue=name.split("/")[-3],
        schedule_time=datetime.fromtimestamp(due, UTC),
        url=task.http_request.url,
        headers=dict(task.http_request.headers),
        body=task.http_request.body,
        attempts=attempts,
        deadline=task.dispatch_deadline.ToTimedelta(),
    )
