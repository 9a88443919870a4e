"""One write of a commit, and how a record becomes one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from pushahead.cloud.records import FORMAT, Record
from pushahead.values.errors import Json

# Firestore takes 10 MiB a commit, and counts index entries and deleted documents towards that.
# This leaves room for the index entries, and fits the 4 MiB that gRPC servers take by default.
COMMIT_BYTES = 3_500_000
COMMIT_WRITES = 500
# A document that we have not read may be the largest there can be, 1 MiB.
UNREAD_DELETES_A_COMMIT = 8
WRITE_OVERHEAD_BYTES = 200  # The document's full name, and the framing.

R = TypeVar("R", bound=Record)
T = TypeVar("T")


class Conflict(Exception):
    """A document was not at the version that the write required, so nothing was written."""

    def __init__(self, *, doubtful: bool = False) -> None:
        super().__init__("the document has changed")
        self.doubtful = doubtful  # An earlier try went unanswered, so the change may be our own.


@dataclass(frozen=True)
class Write:
    collection: str
    key: str
    fields: Json | None  # None deletes.
    expect: int | Literal["absent", "anything"] = "anything"  # A number is a version.
    increments: Mapping[str, int] = field(default_factory=dict)
    keep_others: bool = False  # Leaves the fields that it doesn't name as they are. A value of `...` removes one.


class SideEffect(NamedTuple):
    """Writes that go in another record's commit, and what to do once it has landed, unless the process dies first."""

    writes: Sequence[Write]
    afterwards: Callable[[], None]


def saving(record: Record) -> Write:
    return _write(record, "absent" if record.version is None else record.version)


def overwriting(record: Record) -> Write:
    return _write(record, "anything")


def deleting(record: Record) -> Write:
    return Write(record.collection, record.key(record.id), None, record.version or "anything")


def requiring(record: Record) -> Write:
    """Changes nothing, but fails the commit unless the record is still as it was read, or still absent."""
    key = record.key(record.id)
    if record.version is None:
        return Write(record.collection, key, None, "absent")
    # Only a tombstone has this field, so removing it leaves the body and its stamp as they are.
    return Write(record.collection, key, {"gone": ...}, record.version, keep_others=True)


def touching(record: Record, nonce: str) -> Write:
    """Gives it a new version, so that a delete which has already looked for its users fails."""
    return saving(record.but(nonces=(*record.nonces[-3:], nonce)))


def size_of(write: Write) -> int:
    """About how many bytes it sends."""
    return WRITE_OVERHEAD_BYTES + sum(len(name) + _size(value) for name, value in (write.fields or {}).items())


def in_commits(records: Iterable[R]) -> Iterator[list[R]]:
    """Cuts records into groups that one commit can save, or delete."""
    return batched(records, lambda record: size_of(saving(record)))


def batched(items: Iterable[T], size: Callable[[T], int], most_bytes: int | None = None) -> Iterator[list[T]]:
    batch, total = list[T](), 0
    for item in items:
        more = size(item)
        if batch and (total + more > (most_bytes or COMMIT_BYTES) or len(batch) == COMMIT_WRITES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += more
    if batch:
        yield batch


def _size(value: Any) -> int:
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode())
    return sum(map(_size, value)) if isinstance(value, list | tuple) else 8


def _write(record: Record, expect: int | Literal["absent", "anything"]) -> Write:
    fields = {"v": FORMAT, "body": record.model_dump_json(by_alias=True), "nonces": " ".join(record.nonces)}
    return Write(record.collection, record.key(record.id), fields | record.indexed(), expect)
