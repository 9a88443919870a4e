"""What `send` does with a task."""

from collections.abc import Callable
from contextlib import suppress

from pushahead.cloud.tasks import CHORES, Task
from pushahead.migrations import runner
from pushahead.model.notices import Notice
from pushahead.model.project import restores
from pushahead.model.reservations import Reservation
from pushahead.model.schedules import Schedule
from pushahead.notices import deliver
from pushahead.operations import doctor, house_rules
from pushahead.operations.restoring import check
from pushahead.people.consent import subscribing
from pushahead.people.consent.topics import TopicChange
from pushahead.people.erasure import daily_pass
from pushahead.schedules import occurrences
from pushahead.sending import handler
from pushahead.services import Services
from pushahead.sweeping import repair, retention, sweep
from pushahead.values.errors import Gone

_CHORES: dict[str, Callable[..., object]] = {
    "sweep": sweep.sweep,
    "repair": repair.repair,
    "release": repair.release,
    house_rules.RETIME: house_rules.retime,
    restores.CHECK: check.run,
    runner.MIGRATE: runner.migrate,
    runner.STRAGGLERS: runner.catch_stragglers,
    daily_pass.ERASE: daily_pass.run,
    retention.CLEAR_OPENS: retention.clear_opens,
}


def wake(task: Task, cloud: Services) -> None:
    """Work that no longer exists needs nothing done. An exception has Cloud Tasks try again."""
    with suppress(Gone):
        if task.kind == Reservation.collection:
            handler.wake(task, cloud)
        elif task.kind == Schedule.collection:
            occurrences.wake(task, cloud)
        elif task.kind in (Notice.collection, TopicChange.collection) and check.is_unfinished(cloud):
            return  # These go on during an ordinary stop. Repair wakes them after the check.
        elif task.kind == Notice.collection and (notice := cloud.store.get(Notice, task.id)):
            deliver.wake(notice, task, cloud)
        elif task.kind == TopicChange.collection and (change := cloud.store.get(TopicChange, task.id)):
            subscribing.wake(change, task, cloud)
        elif (task.kind, task.id) == (CHORES, daily_pass.ERASE) and runner.unfinished(cloud.settings()):
            return  # It would miss the records that are not indexed yet. The next sweep starts it again.
        elif task.kind == CHORES and task.id in _CHORES:
            _CHORES[task.id](cloud, place=task.detail)
        elif task.kind == doctor.PROBE:
            doctor.answer_probe(task, cloud)
