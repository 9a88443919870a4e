"""What is stored by a chore that must succeed on every item, such as a migration."""

from datetime import datetime, timedelta
from typing import Self

from pushahead.values.stored import Stored

LEASE = timedelta(seconds=60)  # As long as a handler runs.
RETRY_AFTER = timedelta(seconds=15)


class ChoreProgress(Stored, frozen=True):
    """A lease keeps the chore to one instance at a time. A crash loses only the work since the lease was taken."""

    place: str = ""  # Where the next task carries on. Empty at the start of a pass through the jobs.
    failed: bool = False  # An item failed before `place`, so this pass has to be followed by another.
    leased_until: datetime | None = None

    def lease_left(self, now: datetime) -> timedelta:
        return max(self.leased_until or now, now) - now

    def leased(self, now: datetime) -> Self:
        return self.but(leased_until=now + LEASE)

    def restarted(self) -> Self:
        return self.but(place="", failed=False)

    def after_work(self, place: str, *, failed: bool, now: datetime) -> Self | None:
        """What is left to do. None once a whole pass has had no failure."""
        failed = failed or self.failed
        if place:
            return self.but(place=place, failed=failed, leased_until=None)
        if failed:
            # The lease keeps others from trying again sooner. It ends well before our own task, since clocks differ.
            return self.restarted().but(leased_until=now + RETRY_AFTER / 2)
        return None

    @property
    def next_task_after(self) -> timedelta:
        return timedelta(0) if self.place else RETRY_AFTER
