"""Cloud Tasks. A task only says where to look, and Firestore says what to do."""

from contextlib import suppress
from datetime import datetime
from random import Random

from google.api_core import exceptions
from google.cloud import tasks_v2
from google.cloud.tasks_v2.services.cloud_tasks.transports import CloudTasksGrpcTransport
from pydantic import BaseModel, Field

from pushahead.cloud.config import Config
from pushahead.cloud.connection import Connection
from pushahead.cloud.outages import CALL_SECONDS, persisting
from pushahead.cloud.store import NewerFormat
from pushahead.cloud.wakes import Queue
from pushahead.values.addresses import digest

TASK_FORMAT = 1
CHORES = "chores"  # The kind of a task that wakes no one record.
# Twice what a handler takes, and equal to the timeout of `send`.
DISPATCH_DEADLINE_SECONDS = 120


class _Versioned(BaseModel, frozen=True):
    v: int = TASK_FORMAT


class Task(_Versioned, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A task's body. Tasks outlive deploys, so every release reads every earlier format."""

    kind: str  # A collection, or "chores".
    id: str
    detail: str = Field("", alias="lane")  # For a record, the lane to wake. For a chore, where to carry on.
    rate_lease: str = Field("", alias="seat", exclude_if=lambda id: not id)  # One that is being kept for it.
    name: str = Field("", alias="task")  # By which its wake knows it. Cloud Tasks' own name for it plays no part.
    # The task that its wake named when this one was made. A task may arrive before the wake is saved with its id.
    replaces: str = Field("", exclude_if=lambda replaces: not replaces)


def read_task(body: bytes) -> Task:
    """The version comes first, since a later release's task may have another shape. Raises ValidationError."""
    if (version := _Versioned.model_validate_json(body).v) > TASK_FORMAT:
        raise NewerFormat(f"the task has format {version}; this release reads {TASK_FORMAT}")
    return Task.model_validate_json(body)


class Tasks:
    def __init__(self, config: Config, random: Random) -> None:
        self._config, self._random = config, random
        self._connection = Connection(
            tasks_v2.CloudTasksClient, CloudTasksGrpcTransport, emulator=config.tasks_emulator_host
        )

    def create(self, task: Task, queue: Queue, at: datetime, *, shared: bool = False) -> str:
        """Returns the id in the task's body.

        Most tasks have no name, since Cloud Tasks is slower to create one that has. So a lost reply can leave two,
        which is no different from one that is delivered twice. All who create the same `shared` task for the same
        time get one between them. That time must be in the future, since a task that has run keeps its name.
        """
        config, parent = self._config, queue_path(self._config, queue)
        id = task.name or f"{self._random.getrandbits(128):032x}"
        name = f"{parent}/tasks/" + digest(f"{task.model_dump_json()}/{at.timestamp()}") if shared else ""
        request = tasks_v2.Task(
            name=name,
            schedule_time=at,
            dispatch_deadline={"seconds": DISPATCH_DEADLINE_SECONDS},
            http_request={
                "http_method": tasks_v2.HttpMethod.POST,
                "url": config.send_url,
                "headers": {"Content-Type": "application/json"},
                "body": task.model_copy(update={"name": id}).model_dump_json().encode(),
                "oidc_token": {"service_account_email": config.invoker, "audience": config.send_url},
            },
        )

        def attempt() -> None:
            with suppress(exceptions.AlreadyExists), self._connection.client() as client:
                client.create_task(parent=parent, task=request, retry=None, timeout=CALL_SECONDS)

        persisting("Cloud Tasks", attempt)
        return id


def queue_path(config: Config, queue: Queue) -> str:
    ids = {"bulk": config.bulk_queue, "express": config.express_queue, "chores": config.chores_queue}
    return f"projects/{config.project}/locations/{config.region}/queues/{ids[queue]}"
