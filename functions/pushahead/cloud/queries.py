"""The records that a query picks, and the ways to read them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from pushahead.cloud.firestore import Document, Operator, Query
from pushahead.cloud.logs import Event, log
from pushahead.cloud.records import Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import COMMITS_AT_ONCE, NewerFormat, Store
from pushahead.cloud.wakes import Wakeful
from pushahead.cloud.writes import UNREAD_DELETES_A_COMMIT, Write
from pushahead.values.cursors import BY_KEY, BY_TIME, decode_cursor, encode_cursor
from pushahead.values.groups import in_groups

KEYS_A_PAGE = 500

R = TypeVar("R", bound=Record)
Filter = tuple[str, Operator, Any]
Position = tuple[Any, ...]
W = TypeVar("W", bound=Wakeful)


@dataclass(frozen=True)
class Found(Generic[R]):
    """A record that is decoded only when asked for, so that an unreadable one fails by itself."""

    store: Store
    kind: type[R]
    document: Document
    position: Position

    def __str__(self) -> str:
        return f"{self.kind.collection}/{self.document.key}"

    def record(self) -> R:
        return self.store.decode(self.kind, self.document)


@dataclass(frozen=True)
class Selection(Generic[R]):
    store: Store
    kind: type[R]
    query: Query

    def first(self, count: int) -> list[R]:
        documents = self.store.firestore.find(self.query.but(limit=count))
        return [self.store.decode(self.kind, document) for document in documents]

    def exists(self) -> bool:
        return bool(self.store.firestore.find(self.query.but(limit=1, select=())))

    def count(self) -> int:
        return self.store.firestore.count(self.query)

    def estimate(self) -> tuple[int, bool]:
        """For what may be millions: about how many, and whether that is exact."""
        assert self.kind.hashes_id and not self.query.order
        return self.store.firestore.estimate(self.query)

    def sums(self, *names: str) -> dict[str, int]:
        return self.store.firestore.sums(self.query, names)

    def in_pages(self, size: int) -> Iterator[list[R]]:
        return ([found.record() for found in page] for page in self.found(size))

    def found(self, size: int, after: Position | None = None) -> Iterator[list[Found[R]]]:
        """A page of large records has fewer than `size`, so a short one need not be the last."""
        for page in self.store.firestore.pages(self.query.but(limit=size, after=after)):
            yield self._as_found(page)

    def found_first(self, count: int, after: Position | None = None) -> list[Found[R]]:
        return self._as_found(self.store.firestore.find(self.query.but(limit=count, after=after)))

    def _as_found(self, documents: list[Document]) -> list[Found[R]]:
        return [Found(self.store, self.kind, it, it.position(self.query)) for it in documents]

    def page(self, limit: int, cursor: str | None = None) -> tuple[list[R], str | None]:
        """One page of a caller's list, and the cursor for the next."""
        after = decode_cursor(cursor, BY_TIME if self.query.order else BY_KEY)
        page, records = self.found_first(limit + 1, after), []
        for found in page[:limit]:
            try:
                records.append(found.record())
            except (ValidationError, NewerFormat) as error:  # One bad document must not hide all the others.
                log(Event.CRASHED, error, document=str(found))
        return records, encode_cursor(page[limit - 1].position) if len(page) > limit else None

    def copy_to(self, other: Store) -> None:
        """Each document just as it is, to another database."""
        for page in self.store.firestore.pages(self.query.but(limit=COMMITS_AT_ONCE)):
            side_by_side(other.commit, [Write(self.kind.collection, it.key, it.fields()) for it in page])

    def delete_all(self) -> None:
        step = UNREAD_DELETES_A_COMMIT
        for page in self.store.firestore.pages(self.query.but(limit=KEYS_A_PAGE, select=())):
            deletes = [Write(self.kind.collection, document.key, None) for document in page]
            side_by_side(self.store.firestore.commit, in_groups(deletes, step), threads=COMMITS_AT_ONCE)


def select(kind: type[R], store: Store, *filters: Filter, order: tuple[str, ...] = ()) -> Selection[R]:
    return Selection(store, kind, Query(kind.collection, filters, order))


class Collection(Generic[R]):
    kind: type[R]

    def __init__(self, store: Store) -> None:
        self.store = store

    def samples(self, now: datetime) -> Sequence[Selection[R]]:
        """One selection of each shape, so that the doctor can find out whether a deployment has its indexes."""
        raise NotImplementedError

    def get_all(self, ids: Iterable[str]) -> dict[str, R]:
        return self.store.get_all(self.kind, ids)

    def get_rare(self, ids: Iterable[str]) -> dict[str, R]:
        """For records that most projects have none of, and so shouldn't pay a read for each id."""
        ids = list(ids)
        return self.get_all(ids) if len(ids) <= 2 or self._where().exists() else {}

    def _where(self, *filters: Filter, order: tuple[str, ...] = ()) -> Selection[R]:
        return select(self.kind, self.store, *filters, order=order)

    def _due(self, field: str, by: datetime) -> Selection[R]:
        return self._where((field, "<=", by), order=(field,))


class Work(Collection[W]):
    def to_repair(self, by: datetime) -> Selection[W]:
        return self._due("repair_at", by)

    def to_promote(self, by: datetime) -> Selection[W]:
        return self._due("promote_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[W]]:
        return [self.to_repair(now), self.to_promote(now)]
