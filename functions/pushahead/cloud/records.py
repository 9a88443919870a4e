"""What every stored thing has in common."""

import operator
from datetime import datetime
from typing import ClassVar, Self

from pydantic import Field

from pushahead.values.addresses import digest
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

FORMAT = 3  # Every write is stamped with it. docs/development.md says when to raise it.


CALLS_KEPT = 500  # Far more than can overtake a retry, and under 10 KB.
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$"


class Record(Stored, frozen=True):
    """One Firestore document."""

    collection: ClassVar[str]
    hashes_id: ClassVar[bool] = False  # For ids that may be private, too long, or in a sequence that makes a hot spot.

    id: str
    version: int | None = Field(default=None, exclude=True)  # As read. None: not stored yet.
    nonces: tuple[str, ...] = Field(default=(), exclude=True)  # Of the latest writes, oldest first.

    @classmethod
    def key(cls, id: str) -> str:
        """The document id for a record's id."""
        return digest(id) if cls.hashes_id else id

    def indexed(self) -> Json:
        """The fields that queries use; `...` leaves one out. Everything else is stored as one JSON text."""
        return {}


class Requested(Record, frozen=True):
    """A record that a caller asked for."""

    created_at: datetime
    created_by: str
    created_from: str | None = None  # The fingerprint of its POST, if that had an Idempotency-Key.
    calls: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)  # The latest that had one, as hashes.

    def remembering(self, call: str | None) -> Self:
        return self.but(calls=(*self.calls, call)[-CALLS_KEPT:]) if call else self
