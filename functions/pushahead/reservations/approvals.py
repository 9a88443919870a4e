"""A second person's decision about one revision of a push or a schedule."""

import operator
from datetime import datetime
from typing import Literal

from pydantic import Field

from pushahead.project.callers import Caller
from pushahead.values.stored import Stored

ApprovalState = Literal["waiting", "approved", "rejected"]


class Reach(Stored, frozen=True):
    """How many devices a push may reach."""

    heads: int | None  # None for a topic or a condition, whose devices we don't see.
    exact: bool = False

    def is_over(self, limit: int) -> bool:
        return self.heads is None or self.heads > limit

    def at_least(self, heads: int) -> "Reach":
        return Reach(heads=heads) if self.heads is not None and self.heads < heads else self

    @property
    def described(self) -> str:
        if self.heads is None:
            return "any number of devices"
        return f"{'' if self.exact else 'about '}{self.heads:,} device{'' if self.heads == 1 else 's'}"


class Approval(Stored, frozen=True):
    state: ApprovalState
    revision: int
    reach: Reach  # As it was counted when approval was asked for.
    at: datetime  # When it came into this state.
    by: Caller | None = None  # Who approved or rejected it.
    comment: str = Field(default="", exclude_if=operator.not_)

    @property
    def reason(self) -> str:
        """Why it keeps the push from going."""
        if self.state == "rejected" and self.by:
            return f"Rejected by {self.by.name}{': ' + self.comment if self.comment else '.'}"
        return f"It may reach {self.reach.described}, so a second person must approve it."


class Look(Stored, frozen=True):
    """The revisions that someone saw while they could have approved it."""

    latest: int
    previous: int = 0
