"""Takes erased people out of schedules, or every run would store them again. One that has nobody left is deleted."""

from pushahead.audiences.forgetting import narrowed, those_left
from pushahead.cloud.context import Cloud
from pushahead.project.callers import ERASER
from pushahead.reservations.history import forget_texts
from pushahead.schedules import edit
from pushahead.schedules.schedule import Schedule
from pushahead.values.addresses import ErasedAt


def forget_in_schedule(schedule: Schedule, erased: ErasedAt, cloud: Cloud) -> None:
    """A long list is only in its chunks, which are dealt with like any others. Raises Conflict."""
    to = schedule.booking.to
    if not (to.stored and to.stored.hashes):
        return
    if not (left := those_left(to.stored.chunk_ids(), erased, cloud)):
        forget_texts(cloud, schedule_id=schedule.id)
        edit.bury(schedule, cloud, by=ERASER)
    elif narrowed(to, left) != to:
        edit.narrow(schedule, narrowed(to, left), cloud, by=ERASER)
