"""Recipient lists as they are stored: in chunks that are written once, and that only an erasure changes."""

import operator
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple, Self, TypeVar

from pydantic import Field
from pydantic_core import to_json

from pushahead.cloud.records import Record
from pushahead.reservations.directories import Directory
from pushahead.values.addresses import ANYONE, TOPIC_KINDS, TargetKind, canonical_address, short_hash
from pushahead.values.errors import Json
from pushahead.values.groups import halved_to_fit
from pushahead.values.stored import Stored

CHUNK_RECIPIENTS = 2_500  # Also the size of a shard, which tracks one chunk.
CHUNK_BYTES = 900_000  # A Firestore document holds 1 MiB.
MOST_INDEXED = 100  # A list up to this long has an index entry for each recipient. A longer one counts as bulk.
MOST_NAMES_INDEXED = 40  # A chunk with more is read by every pass of erasure, at one read for dozens of people.
# Stands where an erased address or user id was. No real one is blank, and None would mean that it was for anyone.
ERASED = " "
# Among a recipient's variables, lists those that are kept though no text reads them. No attribute has this name.
KEPT = ""
USER_ID_COLUMN = re.compile(r"user[ _-]?id", re.IGNORECASE)


class Recipient(NamedTuple):
    address: str
    user_id: str | None = None
    text_key: str | None = None  # Which of the booking's locales or entries it gets.
    variables: Json | None = None  # The values that a template reads, or an upload's kept columns.

    @property
    def erased(self) -> bool:
        return ERASED in (self.address, self.user_id)


# An upload gives bare addresses, since collecting a million recipients as garbage takes seconds.
Listed = TypeVar("Listed", Recipient, str)


def _columns(piece: list[Listed]) -> list[list[Any]]:
    """The addresses, user ids, text keys and variables."""
    if isinstance(piece[0], str):
        return [piece, [], [], []]
    return [[recipient[field] for recipient in piece] for field in range(len(Recipient._fields))]


class Chunk(Record, frozen=True):
    collection = "chunks"
    hashes_id = True

    owner: str  # The id of a list or a send. The chunk is deleted when its owner is.
    kind: TargetKind
    addresses: list[str]
    user_ids: list[str | None] | None = None
    text_keys: list[str | None] | None = Field(None, alias="variants")
    variables: list[Json | None] | None = Field(default=None, exclude_if=operator.not_, repr=False)
    lately_moved: tuple[int, ...] = Field(default=(), exclude_if=operator.not_)  # Their cap's count may be elsewhere.
    time_zone: str | None = Field(default=None, exclude_if=operator.not_)  # In which a template reads their dates.
    made_at: datetime = datetime(1970, 1, 1, tzinfo=UTC)  # A schedule's run keeps the time of the list that it copies.

    @property
    def given(self) -> bool:
        """Whether it is part of a list or an upload as a caller gave it. Otherwise planning made it."""
        return self.id.startswith(f"{self.owner}-")

    def indexed(self) -> Json:
        names = [name for _, name in islice(self.names(), MOST_NAMES_INDEXED + 1)]
        reach = [ANYONE] if len(names) > MOST_NAMES_INDEXED else sorted(set(map(short_hash, names)))
        return {"owner": self.owner, "reach": reach}

    def names(self) -> Iterator[tuple[int, str]]:
        """Every address and user id in it, each with its recipient's index. An upload may have kept a user id."""
        if self.kind in TOPIC_KINDS:
            return
        spelt = self.kind == "apns_token"  # Which has several spellings.
        addresses = (canonical_address(self.kind, it) for it in self.addresses) if spelt else self.addresses
        for column in (addresses, self.user_ids or ()):
            yield from ((index, name) for index, name in enumerate(column) if name and name != ERASED)
        rows = [(index, row) for index, row in enumerate(self.variables or ()) if row]
        for kept in filter(USER_ID_COLUMN.fullmatch, {name for _, row in rows for name in row}):
            yield from ((index, str(row[kept])) for index, row in rows if kept in row)

    def without(self, indexes: Collection[int]) -> Self:
        """Every recipient keeps its place, since shards count by index."""

        def hiding(column: list[Any] | None, stand_in: str | None) -> list[Any] | None:
            return column and [stand_in if index in indexes else it for index, it in enumerate(column)]

        addresses, user_ids = hiding(self.addresses, ERASED), hiding(self.user_ids, ERASED)
        return self.but(addresses=addresses, user_ids=user_ids, variables=hiding(self.variables, None))

    @classmethod
    def of(cls, id: str, owner: str, kind: TargetKind, recipients: list[Listed], *, made_at: datetime) -> Self:
        addresses, user_ids, text_keys, variables = _columns(recipients)
        return cls(
            id=id,
            owner=owner,
            kind=kind,
            addresses=addresses,
            user_ids=user_ids if any(user_ids) else None,
            text_keys=text_keys if any(text_keys) else None,
            variables=variables if any(variables) else None,
            made_at=made_at,
        )

    def recipient(self, index: int) -> Recipient:
        return Recipient(
            self.addresses[index],
            self.user_ids[index] if self.user_ids else None,
            self.text_keys[index] if self.text_keys else None,
            self.variables[index] if self.variables else None,
        )

    def rows(self) -> dict[str, Json]:
        """The variables of those who have any, by address."""
        return {address: row for address, row in zip(self.addresses, self.variables or (), strict=False) if row}


class StoredList(Stored, frozen=True):
    id: str
    sizes: tuple[int, ...]  # Of each chunk.
    hashes: tuple[str, ...] | None = Field(default=None, alias="marks")  # Of everyone in a short list.
    directory: Directory | None = None  # If it has several chunks.

    @property
    def size(self) -> int:
        return sum(self.sizes)

    def chunk_id(self, number: int) -> str:
        return f"{self.id}-{number}"

    def chunk_ids(self) -> list[str]:
        return [self.chunk_id(number) for number in range(len(self.sizes))]


class Orphan(Record, frozen=True):
    """Names a list or send that nothing refers to, so that the sweep deletes its chunks and shards."""

    collection = "orphans"

    due_at: datetime

    def indexed(self) -> Json:
        return {"due_at": self.due_at}


def in_chunks(recipients: Iterable[Listed]) -> Iterator[list[Listed]]:
    """Cuts a stream into pieces that each fit a document."""
    stream = iter(recipients)
    while piece := list(islice(stream, CHUNK_RECIPIENTS)):
        yield from halved_to_fit(piece, lambda it: len(to_json(_columns(it))) <= CHUNK_BYTES)
