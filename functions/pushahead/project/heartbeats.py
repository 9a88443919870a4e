"""When the sweep and repair last ran to their end."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.cloud.writes import overwriting

TimedChore = Literal["sweep", "repair"]

# The alerts use the same limits.
OLDEST: dict[TimedChore, timedelta] = {"sweep": timedelta(hours=26), "repair": timedelta(minutes=20)}


class Heartbeat(Record, frozen=True):
    """When a chore last ran to its end. Repair's also says how old a copy of the data is."""

    collection = "system"

    at: datetime


def beat(chore: TimedChore, cloud: Cloud) -> None:
    cloud.store.commit(overwriting(Heartbeat(id=chore, at=cloud.clock.now())))


def last_runs(cloud: Cloud, chores: Collection[TimedChore] = tuple(OLDEST)) -> dict[TimedChore, datetime | None]:
    beats = cloud.store.get_all(Heartbeat, chores)
    return {chore: beats[chore].at if chore in beats else None for chore in chores}
