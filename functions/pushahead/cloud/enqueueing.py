"""Creates the task that brings a handler at each wake's time."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.project import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, Write
from pushahead.model.records import Wake, Wakeful

W = TypeVar("W", bound=Wakeful)

# A handler starts nothing after this long, which leaves 15 s for answers and returns within a minute.
WORK_SECONDS = 40.0


def enqueue(record: W, cloud: Cloud) -> W:
    """For a saved record: creates the tasks that its wakes lack, then notes that they exist."""
    return enqueue_all([record], cloud)[0]


def enqueue_all(records: Sequence[W], cloud: Cloud) -> list[W]:
    return _note(records, [_with_tasks(record, record, cloud) for record in records], cloud)


def requeue(record: W, wakes: dict[str, Wake], cloud: Cloud) -> W:
    """Replaces these wakes, each with a new task."""
    return _note([record], [_with_tasks(record.but(wakes=record.wakes | wakes), record, cloud)], cloud)[0]


def _note(records: Sequence[W], enqueued: list[W], cloud: Cloud) -> list[W]:
    if enqueued == list(records):
        return enqueued
    try:
        return cloud.store.save_all(enqueued)
    except Conflict:
        return [_note_again(before, after, cloud) for before, after in zip(records, enqueued, strict=True)]


def try_to_enqueue(records: Sequence[W], cloud: Cloud) -> list[W]:
    """For work that is safely stored, whose caller must not be told that it failed. Repair finishes the job."""
    try:
        return enqueue_all(records, cloud)
    except Unavailable as error:
        log(Event.ENQUEUE_FAILED, ids=[record.id for record in records], cause=str(error))
        return list(records)


def save_and_enqueue(record: W, cloud: Cloud, *also: Write) -> W:
    """For new work. If it is due now, the first write already names its task, which saves a second write.

    Should we die before the task exists, repair finds the work as it would after any lost task.
    """
    now = cloud.clock.now()
    due = {lane: cloud.new_id() for lane, wake in record.wakes.items() if wake.at <= now}
    named = record
    for lane, task_id in due.items():
        named = named.with_task(lane, task_id, now=now)

    def create_tasks() -> None:
        for lane, task_id in due.items():
            cloud.tasks.create(Task(kind=record.collection, id=record.id, detail=lane, name=task_id), record.queue, now)

    try:
        saved = cloud.store.save(named, *also)
    except Unavailable:  # It may have landed, and a repeat of the request would take its task for granted.
        with suppress(Unavailable):
            create_tasks()
        raise
    try:
        create_tasks()
    except Unavailable as error:
        log(Event.ENQUEUE_FAILED, ids=[record.id], cause=str(error))
        with suppress(Conflict, Unavailable):
            return cloud.store.save(saved.but(wakes=record.wakes))
        return saved
    return try_to_enqueue([saved], cloud)[0]


def waking_at(record: W, lane: str, at: datetime, cloud: Cloud, *, running_task: str, held: bool = False) -> W:
    """Sets a lane's next wake before a handler returns. It adds no task if one is already on its way."""
    now, wake = cloud.clock.now(), record.wakes.get(lane)
    if wake and wake.held == held and wake.covers(at, now=now, running_task=running_task):
        return record
    return _with_tasks(record.waking(lane, Wake.of(max(at, now), now=now, held=held)), record, cloud, only=lane)


def _with_tasks(record: W, saved: W, cloud: Cloud, only: str | None = None) -> W:
    now = cloud.clock.now()
    for lane, wake in record.wakes.items():
        if only in (None, lane) and wake.needs_task(now):
            replaces = saved.wakes.get(lane, wake).task or ""
            task = Task(kind=record.collection, id=record.id, detail=lane, replaces=replaces)
            record = record.with_task(lane, cloud.tasks.create(task, record.queue, wake.at), now=now)
    return record


def _note_again(before: W, enqueued: W, cloud: Cloud) -> W:
    """Records the new tasks after a conflict, but only on the wakes that the other writer left unchanged."""

    def attempt() -> W:
        latest = cloud.store.get(type(before), before.id)
        if latest is None:
            return before
        wakes = {
            lane: enqueued.wakes[lane] if wake == before.wakes.get(lane) else wake
            for lane, wake in latest.wakes.items()
        }
        return latest if wakes == latest.wakes else cloud.store.save(latest.but(wakes=wakes))

    return retrying(attempt)
