"""What every stored thing has in common."""

from typing import ClassVar

from pydantic import Field

from pushahead.values.addresses import digest
from pushahead.values.errors import Json
from pushahead.values.stored import Stored

FORMAT = 4  # Every write is stamped with it. docs/development.md says when to raise it.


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
