"""What `send` does with a task."""

from contextlib import suppress

from pushahead.cloud.chores import Chore
from pushahead.cloud.context import Cloud
from pushahead.cloud.tasks import CHORES, Task
from pushahead.operations.doctor.probes import PROBE, answer_probe
from pushahead.project.upkeep import Waker
from pushahead.values.errors import Gone


def wake(task: Task, cloud: Cloud) -> None:
    """Work that no longer exists needs nothing done. An exception has Cloud Tasks try again."""
    wakers = {waker.queries.kind.collection: waker for waker in cloud.extensions(Waker)}
    chores = {chore.name: chore for chore in cloud.extensions(Chore)}
    with suppress(Gone):
        if task.kind in wakers:
            wakers[task.kind].wake(task, cloud)
        elif task.kind == CHORES and task.id in chores:
            chores[task.id].run(cloud, place=task.detail)
        elif task.kind == PROBE:
            answer_probe(task, cloud)
