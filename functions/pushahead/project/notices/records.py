"""What the team is told, and through which channel."""

from datetime import datetime, timedelta
from typing import Literal

from pushahead.cloud.queries import Selection, Work
from pushahead.cloud.records import Record
from pushahead.cloud.wakes import Wakeful
from pushahead.values.errors import Json

NoticeType = Literal[
    "reservation.finished",
    "reservation.expired",
    "reservation.paused",
    "approval.requested",
    "approval.approved",
    "approval.rejected",
    "traffic_plan.stepped_back",
    "deployment.restored",
    "hook.failed",
]

DELIVER = "deliver"  # A notice's only lane.
GIVE_UP_AFTER = timedelta(days=3)  # Long enough for a receiver that is down over a weekend.
# A fault that hits one one-off push usually hits thousands, so Slack is told at most this often.
ONE_OFF_GAP = timedelta(minutes=10)


class Notice(Wakeful, frozen=True):
    """Written in the same commit as the change that it reports, and deleted once every channel has it."""

    collection = "notices"

    type: NoticeType
    data: Json
    channels: tuple[str, ...]  # Those still to hear of it.
    one_off: bool = False
    attempts: int = 0
    created_at: datetime

    def retry_wait(self) -> timedelta:
        return timedelta(seconds=min(600, 10 * 2 ** min(self.attempts, 6)))


class SlackGap(Record, frozen=True):
    """Which one-off push's trouble Slack last heard of."""

    collection = "system"

    notice_id: str
    at: datetime


class Notices(Work[Notice]):
    kind = Notice

    def every(self) -> Selection[Notice]:
        return self._where()
