"""Who asked for something."""

import operator
from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.values.stored import Stored

CALLS_KEPT = 500  # Far more than can overtake a retry, and under 10 KB.


class Caller(Stored, frozen=True):
    name: str
    # A person in the console may have signed in with a program's key, and is still someone else.
    # What a sync does is the post's doing, so the next sync may undo it, whichever key or hook it comes through.
    via: Literal["api", "console", "member", "system", "sync"] = "api"

    @property
    def described(self) -> str:
        return f"{self.name} in the console" if self.via == "console" else self.name


ERASER = Caller(name="an erasure", via="system")  # Who made the changes that erasing someone brings about.
RESTORER = Caller(name="a restore", via="system")


class Requested(Record, frozen=True):
    """A record that a caller asked for."""

    created_at: datetime
    created_by: Caller
    created_from: str | None = None  # The fingerprint of its POST, if that had an Idempotency-Key.
    calls: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)  # The latest that had one, as hashes.

    def remembering(self, call: str | None) -> Self:
        return self.but(calls=(*self.calls, call)[-CALLS_KEPT:]) if call else self
