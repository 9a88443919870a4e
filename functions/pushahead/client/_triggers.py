"""The client's methods for events and triggers."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pushahead.client._arguments import Fields, booking_body, path_of
from pushahead.client._connection import Calls
from pushahead.client._events import MOST_IN_A_CALL, tell_events
from pushahead.client._shapes import DayCounts, EventSeen, Received, Trigger, TriggerTest

if TYPE_CHECKING:
    from firebase_admin.messaging import Message  # type: ignore[import-untyped]

OwnId = str | int | UUID


class TriggerCalls(Calls):
    def send_event(
        self,
        name: str,
        user_id: OwnId,
        *,
        values: Fields | None = None,
        id: OwnId | None = None,
        at: datetime | str | None = None,
        key: OwnId | None = None,
        idempotency_key: str | None = None,
    ) -> Received:
        """Say that something happened to a user. Give `id` to make your own repeats safe too.

        `key` is what it is about, such as an item. Waits and digests are kept apart for each key.
        """
        event = {"name": name, "user_id": user_id, "id": id, "at": at, "key": key, "values": values}
        return self.send_events([event], idempotency_key=idempotency_key)

    def send_events(
        self, events: Iterable[Fields], *, part_size: int = MOST_IN_A_CALL, idempotency_key: str | None = None
    ) -> Received:
        """Tell any number of events, `part_size` in each call. Parts that were taken before a failure stay.

        An event with no `id` is given one. It gets the same one in a repeat with the same `idempotency_key`.
        """
        return tell_events(self._api, events, part_size, idempotency_key)

    def events_seen(self) -> list[EventSeen]:
        """The names of the events and values that have come in the last 30 days, heard or not."""
        return self._api.call("GET", "/v1/events/seen")["items"]

    def put_trigger(
        self, id: str, /, *, on: str, message: "Fields | Message", if_revision: int | None = None, **fields: Any
    ) -> Trigger:
        """Make or replace a trigger.

        `fields` are `after_seconds`, `unless`, `digest_seconds`, `once`, `segment`, and a booking's but for `send_at`
        and `to`.
        """
        body = booking_body({"on": on, "message": message, **fields})
        return self._api.call("PUT", path_of("triggers", id), body, if_revision=if_revision)

    def get_trigger(self, id: str) -> Trigger:
        return self._api.call("GET", path_of("triggers", id))

    def triggers(self) -> Iterator[Trigger]:
        return self._api.items("/v1/triggers", {})

    def edit_trigger(self, id: str, /, *, if_revision: int | None = None, **fields: Any) -> Trigger:
        """Merge these fields in. None removes one. Pushes that are waiting get the new text, and keep their times."""
        return self._api.call("PATCH", path_of("triggers", id), booking_body(fields), if_revision=if_revision)

    def pause_trigger(self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None) -> Trigger:
        """Drop every push that falls due until it is resumed."""
        return self._control(path_of("triggers", id, "pause"), if_revision, idempotency_key)

    def resume_trigger(self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None) -> Trigger:
        return self._control(path_of("triggers", id, "resume"), if_revision, idempotency_key)

    def delete_trigger(self, id: str, *, if_revision: int | None = None) -> None:
        """The pushes that are waiting are dropped."""
        self._api.call("DELETE", path_of("triggers", id), if_revision=if_revision)

    def test_trigger(
        self,
        id: str,
        *,
        user_id: OwnId | None = None,
        values: Fields | None = None,
        event_count: int = 1,
        send: bool = False,
    ) -> TriggerTest:
        """What it would send to a user, for these values. `send` also sends it to them now."""
        body = {"user_id": user_id, "values": values, "event_count": event_count, "send": send}
        return self._api.call("POST", path_of("triggers", id, "test"), body, repeatable=not send)

    def trigger_counts(self, id: str, *, days: int | None = None) -> list[DayCounts]:
        """By day, newest first. By default, over the last 30 days."""
        return self._api.call("GET", path_of("triggers", id, "counts"), query={"days": days})["items"]
