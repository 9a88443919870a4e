"""Books afresh a push that had started for nobody.

With local time or quiet hours, a push starts hours before anyone is due. To replace it, a sync cancels it and gives it
this lane. Only when the other lanes have ended is it certain that nobody was sent it.
"""

from datetime import timedelta

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import saving
from pushahead.cms.posts import Post, read_post
from pushahead.cms.sync import REBOOK, Sync
from pushahead.cms.wishes import Wish, wanted_push
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Lane
from pushahead.sending.finish import end_lane, tally_so_far
from pushahead.values.errors import ApiError

LOOK_AGAIN = timedelta(seconds=2)


class RebookingLane(Lane):
    name = REBOOK

    def wake(self, id: str, cloud: Cloud, *, running_task: str, ends_at: float) -> None:
        def attempt() -> None:
            post, push = read_post(id, cloud), cloud.store.require(Reservation, id)
            if push.wakes.keys() > {REBOOK}:
                at = cloud.clock.now() + LOOK_AGAIN
                cloud.store.save_if_changed(push, waking_at(push, REBOOK, at, cloud, running_task=running_task))
            elif REBOOK in push.wakes:
                _book_or_finish(post, push, cloud)

        retrying(attempt)


def _book_or_finish(post: Post, push: Reservation, cloud: Cloud) -> None:
    """Raises Conflict."""
    stopped = push.waking(REBOOK, None).finished(tally_so_far(push, cloud), cloud.clock.now())
    if post.waiting and post.highest is not None and stopped.is_withdrawn:
        try:
            wish = Wish(post.highest, wanted_push(post.waiting.body, cloud), post.waiting.entry, post.published_at)
            synced = Sync(post, wish, cloud, post.waiting.by).follow(stopped)
        except ApiError as error:  # It was valid a moment ago, so something that it names has just been deleted.
            log(Event.CHORE_FAILED, error, reservation=push.id)
        else:
            if synced.push and synced.action == "booked":
                try_to_enqueue([synced.push], cloud)
                return
            post = read_post(post.id, cloud)  # The sync has saved it.
    # The post is saved even if nothing waits, so that a booking which has only just come makes this try again.
    end_lane(push, REBOOK, cloud, None, saving(post.but(waiting=None)))
