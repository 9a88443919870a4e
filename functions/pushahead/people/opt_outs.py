"""When an opt-out reached us, and from whom."""

import operator
from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.project.callers import Caller
from pushahead.values.stored import Stored

THEIR_APP = Caller(name="their app", via="system")


class OptOutSource(Stored, frozen=True):
    """It is kept with the user or the device, since the history has no entry for most and doesn't last."""

    at: datetime
    by: Caller
    imported: bool = False  # Then the person said no at some earlier time.


class MayOptOut(Record, frozen=True):
    opted_out: bool = False  # Its own choice. A device's `said_no` counts its user's too.
    opt_out_source: OptOutSource | None = Field(default=None, exclude_if=operator.not_)  # If it is known.

    def noting_opt_out(self, before: "MayOptOut | None", source: OptOutSource) -> Self:
        """For one that `source` has just changed. Repeating a no doesn't make it a later one."""
        if not self.opted_out:
            return self.but(opt_out_source=None)
        return self if before and before.opted_out else self.but(opt_out_source=source)
