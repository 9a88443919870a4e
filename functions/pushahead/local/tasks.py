"""A stand-in for Cloud Tasks: CreateTask over gRPC, and the tasks on disk until they succeed or are given up."""

import re
import secrets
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

DAY = 86_400
HORIZON = 30 * DAY  # Cloud Tasks refuses a task that is scheduled further ahead.
RETENTION = 31 * DAY  # From creation, dispatched or not.
NAME_BLOCKED = 9 * DAY  # How long a finished task's name can't be reused. Google says an hour to 9 days.
MOST_TASK_BYTES = 100_000  # The stricter of Google's two figures.
MOST_URL_LENGTH = 2083
DEADLINE_MIN, DEADLINE_DEFAULT, DEADLINE_MAX = 15, 600, 1800
BACKOFF_MIN, BACKOFF_MAX = 10, 300
MOST_ATTEMPTS = 20  # Their waits outlast the queues' retry duration, so this alone decides when a task is dropped.
TASK_ID = re.compile(r"[A-Za-z0-9_-]{1,500}")

FORMAT = 1
# Times are epoch seconds. A task that is gone leaves its row, to block its name.
SCHEMA = """
    CREATE TABLE tasks (
        name TEXT NOT NULL UNIQUE, queue TEXT NOT NULL, created REAL NOT NULL, due REAL NOT NULL, gone REAL,
        attempts INTEGER NOT NULL DEFAULT 0, executions INTEGER NOT NULL DEFAULT 0, message BLOB
    );
    CREATE INDEX by_due ON tasks (queue, due) WHERE gone IS NULL;
    CREATE INDEX by_created ON tasks (created) WHERE gone IS NULL;
    CREATE INDEX by_gone ON tasks (gone) WHERE gone IS NOT NULL
"""
COLUMNS = "name, due, attempts, executions, message"


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str  # The full path.
    queue: str  # The short id.
    schedule_time: datetime  # Of the next attempt.
    url: str
    headers: Mapping[str, str]
    body: bytes
    attempts: int
    executions: int = 0  # The attempts that were answered with less than 500.
    method: str = "POST"
    deadline: timedelta = timedelta(seconds=DEADLINE_DEFAULT)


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
        with self._lock:
            self._expire()
            rows = self._db.execute(f"SELECT {COLUMNS} FROM tasks WHERE gone IS NULL ORDER BY due, rowid").fetchall()
        return [_task(*row) for row in rows]

    def next_in(self, queue: str, *, skipping: Collection[str]) -> Task | None:
        """The soonest task in the queue, other than those named."""
        with self._lock:
            rows = self._db.execute(
                f"SELECT {COLUMNS} FROM tasks INDEXED BY by_due "
                "WHERE queue = ? AND gone IS NULL AND created > ? ORDER BY due LIMIT ?",
                (queue, self._clock.seconds() - RETENTION, len(skipping) + 1),
            ).fetchall()
        return next((_task(*row) for row in rows if row[0] not in skipping), None)

    def lose(self, name: str) -> None:
        self._remove("name = ?", name)

    def lose_all(self) -> None:
        self._remove("TRUE")

    def record_attempt(self, task: Task, status: int) -> None:
        if 200 <= status < 300 or task.attempts + 1 >= MOST_ATTEMPTS:
            self._remove("name = ?", task.name)
            return
        with self._lock:
            self._db.execute(
                "UPDATE tasks SET due = ? + min(? << min(attempts, 16), ?), attempts = attempts + 1, "
                "executions = executions + ? WHERE name = ? AND gone IS NULL",
                (self._clock.seconds(), BACKOFF_MIN, BACKOFF_MAX, 0 < status < 500, task.name),
            )
        self.on_change()

    def _create(self, request: Any) -> bytes:
        queue, task, now = request.parent, request.task, self._clock.seconds()
        if queue not in self.queues:
            raise ApiError(StatusCode.NOT_FOUND, f"Queue does not exist: {queue}")
        task.name = task.name or f"{queue}/tasks/{secrets.randbits(63)}"
        if not task.HasField("dispatch_deadline"):
            task.dispatch_deadline.seconds = DEADLINE_DEFAULT
        _check(task, queue)
        due = max(now, task.schedule_time.ToMicroseconds() / 1e6)
        if due > now + HORIZON:
            raise invalid("The Task.scheduleTime is too far in the future: it must be within 30 days")
        task.schedule_time.FromMicroseconds(round(due * 1e6))
        task.create_time.seconds = int(now)
        with self._lock:
            self._expire()
            added = self._db.execute(
                "INSERT OR IGNORE INTO tasks (name, queue, created, due, message) VALUES (?, ?, ?, ?, ?)",
                (task.name, queue, now, due, task.SerializeToString()),
            ).rowcount
        if not added:
            raise ApiError(StatusCode.ALREADY_EXISTS, "A task with this name exists, or existed too recently")
        self._usage.add(tasks=1)
        self.on_change()
        if request.response_view != tasks_v2.Task.View.FULL:
            task.http_request.ClearField("body")
        return bytes(task.SerializeToString())

    def _remove(self, condition: str, *parameters: str) -> None:
        with self._lock:
            self._db.execute(
                f"UPDATE tasks SET gone = ?, message = NULL WHERE gone IS NULL AND {condition}",
                (self._clock.seconds(), *parameters),
            )

    def _expire(self) -> None:
        now = self._clock.seconds()
        self._db.execute(
            "UPDATE tasks SET gone = created + ?, message = NULL WHERE gone IS NULL AND created <= ?",
            (RETENTION, now - RETENTION),
        )
        self._db.execute("DELETE FROM tasks WHERE gone <= ?", (now - NAME_BLOCKED,))


def _check(task: Any, queue: str) -> None:
    if task.HasField("app_engine_http_request"):
        raise unimplemented("App Engine targets")
    parent, _, task_id = task.name.rpartition("/tasks/")
    if parent != queue:
        raise invalid("The task's name must be the queue's name, then /tasks/, then its id")
    if not TASK_ID.fullmatch(task_id):
        raise invalid("A task id has only letters, digits, hyphens and underscores, and at most 500 of them")
    if not task.http_request.url.startswith(("http://", "https://")) or len(task.http_request.url) > MOST_URL_LENGTH:
        raise invalid(f"HttpRequest.url must start with http:// or https://, and fit in {MOST_URL_LENGTH} characters")
    if task.http_request.body and _method(task) not in ("POST", "PUT", "PATCH"):
        raise invalid("A body is allowed only with POST, PUT or PATCH")
    if task.ByteSize() > MOST_TASK_BYTES:
        raise invalid("Task size too large")
    if not DEADLINE_MIN <= task.dispatch_deadline.ToTimedelta().total_seconds() <= DEADLINE_MAX:
        raise invalid("Task.dispatchDeadline must be between 15 seconds and 30 minutes")


def _method(task: Any) -> str:
    return str(tasks_v2.HttpMethod(task.http_request.http_method or tasks_v2.HttpMethod.POST).name)


def _task(name: str, due: float, attempts: int, executions: int, message: bytes) -> Task:
    task = TaskMessage.FromString(message)
    return Task(
        name=name,
        queue=name.split("/")[-3],
        schedule_time=datetime.fromtimestamp(due, UTC),
        url=task.http_request.url,
        headers=dict(task.http_request.headers),
        body=task.http_request.body,
        attempts=attempts,
        executions=executions,
        method=_method(task),
        deadline=task.dispatch_deadline.ToTimedelta(),
    )
