"""Syncs a waiting booking again, once its post's earlier send has stopped."""

from contextlib import suppress
from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, deleting
from pushahead.cms.posts import read_post
from pushahead.cms.sync import sync
from pushahead.cms.waiting import BOOK, WaitingSync
from pushahead.cms.wishes import Wish, wanted_push
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import ApiError, Gone
from pushahead.values.inputs import fingerprint

LOOK_AGAIN = timedelta(seconds=5)


def wake(task: Task, cloud: Cloud) -> None:
    if (waiting := cloud.store.get(WaitingSync, task.id)) is None:
        return
    with suppress(Conflict):  # A later one has taken its place, and has a task of its own.
        if _is_still_stopping(task.id, cloud):
            cloud.store.save(waking_at(waiting, BOOK, cloud.clock.now() + LOOK_AGAIN, cloud, running_task=task.name))
        else:
            _sync_again(waiting, cloud)
            cloud.store.commit(deleting(waiting))


def _is_still_stopping(id: str, cloud: Cloud) -> bool:
    with suppress(Gone):
        push = cloud.store.get(Reservation, id)
        return bool(push and push.cancellation and push.started_at and not push.finished_at)
    return False


def _sync_again(waiting: WaitingSync, cloud: Cloud) -> None:
    post = read_post(waiting.id, cloud)
    if (post.highest, post.fingerprint) != (waiting.post_version, fingerprint(waiting.booking)):
        return  # A later call has come.
    try:
        wish = Wish(waiting.post_version, wanted_push(waiting.booking, cloud), waiting.entry, post.published_at)
        sync(waiting.id, wish, cloud, by=waiting.by, as_read=post)
    except ApiError as error:  # It was valid a moment ago, so something that it names has just been deleted.
        log(Event.CHORE_FAILED, error, reservation=waiting.id)
