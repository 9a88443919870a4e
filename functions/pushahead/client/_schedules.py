"""The client's methods for schedules."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pushahead.client._arguments import (
    Fields,
    booking_body,
    new_booking_body,
    path_of,
)
from pushahead.client._connection import Calls
from pushahead.client._shapes import Schedule

if TYPE_CHECKING:
    from firebase_admin.messaging import Message  # type: ignore[import-untyped]


class ScheduleCalls(Calls):
    def create_schedule(
        self,
        /,
        *,
        cron: str,
        time_zone: str,
        to: Fields | None = None,
        message: "Fields | Message",
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Schedule:
        body = new_booking_body(to, cron=cron, time_zone=time_zone, message=message, **fields)
        return self._api.call_once("POST", "/v1/schedules", body, key=idempotency_key)

    def get_schedule(self, id: str) -> Schedule:
        return self._api.call("GET", path_of("schedules", id))

    def schedules(self) -> Iterator[Schedule]:
        return self._api.items("/v1/schedules", {})

    def edit_schedule(self, id: str, /, *, if_revision: int | None = None, **fields: Any) -> Schedule:
        path = path_of("schedules", id)
        return self._api.call("PATCH", path, booking_body(fields), if_revision=if_revision)

    def pause_schedule(
        self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None
    ) -> Schedule:
        return self._control(path_of("schedules", id, "pause"), if_revision, idempotency_key)

    def resume_schedule(
        self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None
    ) -> Schedule:
        return self._control(path_of("schedules", id, "resume"), if_revision, idempotency_key)

    def approve_schedule(self, id: str, *, revision: int) -> Schedule:
        """Release someone else's schedule. `revision` is the one that you have looked at."""
        return self._api.call("POST", path_of("schedules", id, "approve"), if_revision=revision)

    def reject_schedule(self, id: str, *, comment: str | None = None, if_revision: int | None = None) -> Schedule:
        path = path_of("schedules", id, "reject")
        return self._control(path, if_revision, None, {"comment": comment})

    def delete_schedule(self, id: str, *, if_revision: int | None = None) -> None:
        self._api.call("DELETE", path_of("schedules", id), if_revision=if_revision)
