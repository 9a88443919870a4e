"""How data is known to have been restored, and what is left to do before sending may start again."""

import operator
from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.chore_progress import ChoreProgress
from pushahead.values.stored import Stored, Value

CHECK = "restore"  # The name of the chore that checks a restored database.
MOST_NAMED = 20  # Of the bookings that were left behind. Every send reads the settings, and a notice has to hold them.


class Home(Stored, frozen=True):
    """Where the settings were written. They are copied with the rest, so a copy names a database that isn't its own."""

    deployment: str
    database: str
    uid: str = ""  # Tells a database from a deleted one that had its id. Empty if Google hasn't said.
    # Until it has: a time at which this data already existed. A database that is younger than that holds a copy.
    existed_at: datetime | None = Field(default=None, exclude_if=operator.not_)

    def is_same_database(self, other: "Home") -> bool:
        return self.database == other.database and (self.uid == other.uid or not (self.uid and other.uid))


class Restore(ChoreProgress, frozen=True):
    """All sending is stopped while the settings have one. It is checked first, and then an admin lifts the stop."""

    found_at: datetime
    backup_at: datetime | None = None  # Up to five minutes early.
    checked_at: datetime | None = None
    compared_with: str | None = None  # The database that was in use before, if the check could read it.
    left_behind: int = 0  # The bookings in that database which this pass could not copy.
    left_behind_ids: tuple[str, ...] = ()
    round: int = 0  # Counts the times that the check was started again, so that an earlier run can't save over it.

    def leaving(self, ids: set[str]) -> Self:
        named = (*self.left_behind_ids, *sorted(ids))[:MOST_NAMED]
        return self.but(left_behind=self.left_behind + len(ids), left_behind_ids=named)

    def to_check_again(self) -> Self:
        return type(self)(found_at=self.found_at, backup_at=self.backup_at, round=self.round + 1)


class RestoreView(Value, frozen=True):
    found_at: datetime
    backup_at: datetime | None = Field(description="About when the backup was taken.")
    checked_at: datetime | None = Field(description="Null until the check has finished. The stop can't be lifted then.")
    compared_with: str | None = Field(description="The database from which later opt-outs and sends were learned.")
    paused: int = Field(description='How many pushes wait for a review, with "paused_by": "restore".')
    summary: str = Field(description="What is known and what isn't, for people.")
