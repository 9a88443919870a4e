"""Records in Firestore. Every save is conditional on the version that was read."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random, uniform
from typing import Literal, NamedTuple, TypeVar, cast

from pydantic import TypeAdapter

from pushahead.cloud.firestore import Document, Firestore
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.records import FORMAT, ID_PATTERN, Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Conflict, Write, batched, saving, size_of
from pushahead.values.errors import Gone, Json, NotFound

# A record keeps this many nonces, so that we can recognise our write after others have landed on top of it.
NONCES_KEPT = 8
# The version given to a record that was overwritten before we learned its version. Saving it always conflicts.
SUPERSEDED = 1_000
CONFLICT_TRIES = 25  # How often `retrying` starts again before it gives up.
# Most conflicts are with one other writer, who has finished. A crowd has to be spread over several commits' time.
TRIES_AT_ONCE, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 2, 0.05, 0.8
# For writes in batches. Each commit is held in memory, a few times over, until it is answered.
COMMITS_AT_ONCE, BATCH_BYTES = 4, 1_000_000

R = TypeVar("R", bound=Record)
Other = TypeVar("Other", bound=Record)
T = TypeVar("T")
_BODY = TypeAdapter(Json)


class NewerFormat(Exception):
    """A later release wrote this. Guessing at it could send a wrong push."""


class Conversion(NamedTuple):
    """Brings an older record up to date as it is read, so that no other code sees its shape."""

    kind: type[Record]
    to_format: int  # It applies to documents that are stamped lower.
    convert: Callable[[Json, "Store"], None]  # Changes the body in place. It may read other documents.


class Store:
    def __init__(self, firestore: Firestore, random: Random, conversions: Sequence[Conversion] = ()) -> None:
        self.firestore = firestore
        self._random, self._conversions = random, conversions

    def decode(self, kind: type[R], document: Document) -> R:
        if document.text("gone"):
            raise Gone("gone", "It has been deleted, or has passed its retention.")
        record = kind.model_validate_json(self.body(kind, document))
        return record.but(version=document.version, nonces=tuple(document.text("nonces").split()))

    def body(self, kind: type[Record], document: Document) -> str:
        """The record's JSON, in today's format."""
        check_format(document)
        text, stamp = document.text("body"), document.number("v")
        due = [it for it in self._conversions if it.kind is kind and stamp < it.to_format]
        if not due:
            return text
        body = _BODY.validate_json(text)
        for conversion in due:
            conversion.convert(body, self)
        return _BODY.dump_json(body).decode()

    def get(self, kind: type[R], id: str) -> R | None:
        """Raises Gone for a record that has passed retention."""
        return self.get_all(kind, [id]).get(id)

    def get_all(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        documents = self.firestore.get(kind.collection, [kind.key(id) for id in ids]).values()
        records = [self.decode(kind, document) for document in documents if document.text("gone") != "deleted"]
        return {record.id: record for record in records}

    def get_even_if_deleted(self, kind: type[R], id: str) -> R | None:
        """Raises Gone for a record that was deleted too, so that its id is never used again."""
        documents = self.firestore.get(kind.collection, [kind.key(id)]).values()
        return next((self.decode(kind, it) for it in documents), None)

    def has_ever_held(self, kind: type[Record], id: str) -> bool:
        return bool(self.firestore.get(kind.collection, [kind.key(id)]))

    def commit(self, *writes: Write) -> None:
        """All or nothing."""
        self.firestore.commit(writes)

    def save(self, record: R, *also: Write) -> R:
        return self.save_all([record], *also)[0]

    def save_if_changed(self, before: R, after: R) -> R:
        return before if after == before else self.save(after)

    def save_with(self, record: R, others: Sequence[Other], *also: Write) -> tuple[R, list[Other]]:
        """As `save_all`, for a record and some of another kind."""
        saved, *saved_others = self.save_all(list[Record]([record, *others]), *also)
        return cast(R, saved), cast(list[Other], saved_others)

    def save_all(self, records: Sequence[R], *also: Write) -> list[R]:
        """One atomic commit. Raises Conflict if any record has changed since it was read, or exists though new."""
        nonce = f"{self._random.getrandbits(64):016x}"
        stamped = [record.but(nonces=(*record.nonces, nonce)[-NONCES_KEPT:]) for record in records]
        try:
            version = self.firestore.commit([*map(saving, stamped), *also])
        except Conflict as conflict:
            if conflict.doubtful and (landed := self._landed(stamped, nonce)):
                return landed
            raise
        return [record.but(version=version) for record in stamped]

    def _landed(self, records: list[R], nonce: str) -> list[R] | None:
        keys = [record.key(record.id) for record in records]
        documents = self.firestore.get(records[0].collection, keys)
        if not any(nonce in document.text("nonces") for document in documents.values()):
            return None
        latest = {
            key: document.version for key, document in documents.items() if document.text("nonces").endswith(nonce)
        }
        return [record.but(version=latest.get(key, SUPERSEDED)) for key, record in zip(keys, records, strict=True)]

    def require(self, kind: type[R], id: str) -> R:
        """For an id that a caller gave. Raises NotFound, or Gone."""
        if re.fullmatch(ID_PATTERN, id) and (record := self.get(kind, id)):
            return record
        raise NotFound("not_found", f"There is no {kind.__name__.lower()} with that id.")

    def update(self, kind: type[R], id: str, change: Callable[[R], T], *, as_read: R | None = None) -> T:
        """Has `change` save the record, and reads it again for another try after each Conflict.

        A copy that is in hand is nearly always current, so `as_read` saves the first read.
        """
        copies = [as_read] if as_read else []
        return retrying(lambda: change(copies.pop() if copies else self.require(kind, id)))

    def act_on(self, listed: R, act: Callable[[R], object]) -> None:
        """As `update`, for a record that a query found. One that has gone since needs nothing done."""
        copies = [listed]

        def act_on_latest() -> None:
            if latest := copies.pop() if copies else self.get(type(listed), listed.id):
                act(latest)

        with suppress(Gone):
            retrying(act_on_latest)

    def act_on_all(self, listed: list[R], act: Callable[[list[R]], T]) -> T:
        """As `act_on`, for records of one kind that share a commit. After a Conflict it gets those that are left."""
        copies = [listed]

        def latest() -> list[R]:
            return copies.pop() if copies else list(self.get_all(type(listed[0]), [it.id for it in listed]).values())

        return retrying(lambda: act(latest()))

    def bury(self, record: Record, why: Literal["retention", "deleted"], *also: Write) -> None:
        """Leaves a tombstone, so that a replayed request can't make the record again."""
        key = record.key(record.id)
        try:
            self.firestore.commit([replace(saving(record), fields={"v": FORMAT, "gone": why}), *also])
        except Conflict as conflict:
            if not (conflict.doubtful and self.firestore.get(record.collection, [key])[key].text("gone")):
                raise

    def write_in_batches(self, writes: Iterable[Write]) -> None:
        """For documents that are safe to write again, in any order. `writes` is drawn on only as fast as they go."""
        batches = batched(writes, size_of, BATCH_BYTES)
        while some := list(islice(batches, COMMITS_AT_ONCE)):
            side_by_side(self.firestore.commit, some)


def retrying(attempt: Callable[[], T]) -> T:
    """Repeats a read, a change and a save until nobody gets in between."""
    for tried in range(CONFLICT_TRIES):
        if tried >= TRIES_AT_ONCE:
            time.sleep(uniform(0, min(FIRST_WAIT_SECONDS * 2 ** (tried - TRIES_AT_ONCE), LONGEST_WAIT_SECONDS)))
        try:
            return attempt()
        except Conflict:
            continue
    raise Unavailable("Firestore: too many writers are changing the same document")


def check_format(document: Document) -> None:
    if document.number("v") > FORMAT:
        raise NewerFormat(f"document {document.key} has format {document.number('v')}; this release reads {FORMAT}")
