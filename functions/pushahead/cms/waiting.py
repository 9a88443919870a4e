"""A booking that waits for its post's earlier send to be stopped.

With local time or quiet hours, a push starts hours before anyone is due. To replace it, a sync cancels it. Only when it
has finished is it certain that nobody was sent it, and the booking is then synced again.
"""

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Work
from pushahead.cloud.wakes import Wakeful
from pushahead.cms.versions import Version
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.reservations.attempts import was_tried
from pushahead.reservations.reservation import EntryLink, Reservation
from pushahead.values.errors import Json
from pushahead.values.json_values import wire_json

BOOK = "book"  # Its only lane.
MOST_BYTES = 800_000  # Of a booking that can wait, since it is kept in one document.


class WaitingSync(Wakeful, frozen=True):
    """It has its post's id, so a later one takes its place."""

    collection = "waiting_syncs"
    hashes_id = True

    post_version: Version
    booking: Json
    entry: EntryLink | None
    by: Caller


class WaitingSyncs(Work[WaitingSync]):
    kind = WaitingSync


def has_started_for_nobody(push: Reservation, cloud: Cloud) -> bool:
    is_under_way = push.started_at is not None and not push.finished_at
    return is_under_way and push.timetable(current_settings(cloud)).goes_by_zone and not was_tried(push, cloud.store)


def can_wait(booking: Json) -> bool:
    return len(wire_json(booking)) <= MOST_BYTES
