"""How unfinished work keeps the time at which it next needs a handler."""

from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.values.errors import Json
from pushahead.values.stored import Stored
from pushahead.values.times import within_window

Queue = Literal["bulk", "express", "chores"]
# If the sweep is dead, repair promotes what is this close to its start.
LAST_CALL = timedelta(days=1)


class Wake(Stored, frozen=True):
    """When one strand of work next needs a handler."""

    at: datetime
    repair_at: datetime  # When repair steps in, unless a handler has moved the work on by then.
    task: str | None = None  # The task that was set for it, if any.
    held: bool = False  # Waiting for the project-wide pause to lift, or for migrations to finish.

    @classmethod
    def of(cls, at: datetime, *, now: datetime, held: bool = False) -> Self:
        return cls(at=at, repair_at=now if within_window(at, now=now) else at - LAST_CALL, held=held)

    def needs_task(self, now: datetime) -> bool:
        return self.task is None and within_window(self.at, now=now)

    def covers(self, at: datetime, *, now: datetime, running_task: str) -> bool:
        """Whether a task that is still to come will bring a handler by `at`."""
        return self.task not in (None, running_task) and now < self.at <= at


class Wakeful(Record, frozen=True):
    """A record with unfinished work: it has a wake for each strand, and none once it is done."""

    wakes: dict[str, Wake] = Field(default_factory=dict)

    @property
    def queue(self) -> Queue:
        return "chores"

    @property
    def grace(self) -> timedelta:
        """How late a handler may be before the work counts as overdue."""
        return timedelta(seconds=30)

    def waking(self, lane: str, wake: Wake | None) -> Self:
        others = {name: other for name, other in self.wakes.items() if name != lane}
        return self.but(wakes=others | {lane: wake} if wake else others)

    def with_task(self, lane: str, task: str, *, now: datetime) -> Self:
        wake = self.wakes[lane]
        return self.waking(lane, wake.but(task=task, repair_at=max(wake.at, now) + self.grace))

    def indexed(self) -> Json:
        wakes = self.wakes.values()
        return {
            "repair_at": min((wake.repair_at for wake in wakes), default=None),
            "promote_at": min((wake.at for wake in wakes if wake.task is None), default=None),
            "held": any(wake.held for wake in wakes),
        }
