"""Idempotency-Key and If-Match, which make a late or repeated request harmless."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypedDict, TypeVar

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.project.callers import Caller, Requested
from pushahead.project.current import current_settings
from pushahead.values.addresses import digest
from pushahead.values.errors import Gone, Json, Stale, WrongState
from pushahead.values.inputs import fingerprint

Made = TypeVar("Made", bound=Requested)


class StoredAnswer(Requested, frozen=True):
    """For a request that makes no single record whose id could come from its key."""

    collection = "receipts"

    answer: Json


def id_for(key: str | None, collection: str, cloud: Cloud) -> str:
    """An Idempotency-Key picks the id, so that two requests with one key can only ever make one thing."""
    return digest(f"{collection}/{key}")[:24] if key else cloud.new_id()


def replay_or_none(kind: type[Made], id: str, created_from: str | None, cloud: Cloud) -> Made | None:
    """What an earlier request with the same key made. Raises Gone if that has since been deleted."""
    existing = cloud.store.get_even_if_deleted(kind, id) if created_from else None
    if existing and existing.created_from != created_from:
        raise WrongState("idempotency_key_reused", "This Idempotency-Key was used with a different body.")
    return existing


class NewRecord(TypedDict):
    """The fields that say which request made a record."""

    id: str
    created_at: datetime
    created_by: Caller
    created_from: str | None


def create_once(
    kind: type[Made], store: Callable[[NewRecord], Made], cloud: Cloud, *, key: str | None, request: object, by: Caller
) -> tuple[Made, bool]:
    """Has `store` save the record, unless an earlier request with this key made it. Also returns whether it is new."""
    id, created_from = id_for(key, kind.collection, cloud), fingerprint(request) if key else None

    def find_or_store() -> tuple[Made, bool]:
        if existing := replay_or_none(kind, id, created_from, cloud):
            return existing, False
        return store(NewRecord(id=id, created_at=cloud.clock.now(), created_by=by, created_from=created_from)), True

    return retrying(find_or_store)


def replayed(id: str, created_from: str | None, cloud: Cloud) -> StoredAnswer | None:
    earlier = replay_or_none(StoredAnswer, id, created_from, cloud)
    if earlier and cloud.clock.now() - earlier.created_at > timedelta(
        days=current_settings(cloud).values.retention_days
    ):
        raise Gone("gone", "This Idempotency-Key was used for a request that has passed its retention.")
    return earlier


def call_id(key: str | None, by: Caller, action: str, body: object = None) -> str | None:
    """What a record remembers a change by. The same key with another caller, action or body is another call."""
    return fingerprint([key, by.name, action, body])[:16] if key else None


def left_as_it_is(record: Made, call: str | None, cloud: Cloud) -> Made:
    """For a call that changes nothing now. It is still remembered, since a late repeat could. Raises Conflict."""
    return cloud.store.save(record.remembering(call)) if call else record


def check_revision(revision: int, if_match: frozenset[str] | None) -> None:
    if if_match is not None and not if_match & {"*", str(revision)}:
        raise Stale("stale_revision", f"If-Match does not match the current revision, {revision}. Read it again.")
