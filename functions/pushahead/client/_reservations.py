"""The client's methods for reservations."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pushahead.client._arguments import (
    Fields,
    booking_body,
    new_booking_body,
    path_of,
    with_times,
)
from pushahead.client._connection import Calls
from pushahead.client._shapes import Json, Preview, Reservation, Result

if TYPE_CHECKING:
    from firebase_admin.messaging import Message  # type: ignore[import-untyped]


class ReservationCalls(Calls):
    def book(
        self,
        /,
        *,
        send_at: datetime | str,
        to: Fields | None = None,
        message: "Fields | Message",
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Reservation:
        """Book a push. Give `idempotency_key` to make your own repeats safe too."""
        body = new_booking_body(to, send_at=send_at, message=message, **fields)
        return self._api.call_once("POST", "/v1/reservations", body, key=idempotency_key)

    def put(
        self,
        id: str,
        /,
        *,
        send_at: datetime | str,
        to: Fields | None = None,
        message: "Fields | Message",
        if_revision: int | None = None,
        rebook: bool = False,
        undo_cancel: bool = False,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Reservation:
        """Book or replace a push under your own id.

        `rebook` also revives one that you cancelled before it started. To revive one that someone else cancelled, give
        `undo_cancel` and `if_revision`.
        """
        body = new_booking_body(to, send_at=send_at, message=message, **fields)
        path = path_of("reservations", id)
        query = {"rebook": rebook or None, "undo_cancel": undo_cancel or None}
        return self._api.call_once("PUT", path, body, query=query, key=idempotency_key, if_revision=if_revision)

    def preview(
        self,
        /,
        *,
        send_at: datetime | str,
        to: Fields | None = None,
        message: "Fields | Message",
        validate: bool = False,
        **fields: Any,
    ) -> Preview:
        """Check a booking and store nothing. `validate` asks FCM too."""
        body = new_booking_body(to, send_at=send_at, message=message, **fields)
        return self._api.call("POST", "/v1/preview", body, query={"validate": validate})

    def get(self, id: str) -> Reservation:
        return self._api.call("GET", path_of("reservations", id))

    def edit(self, id: str, /, *, if_revision: int | None = None, **fields: Any) -> Reservation:
        """Merge these fields in, until sending starts. None removes one."""
        path = path_of("reservations", id)
        return self._api.call("PATCH", path, booking_body(fields), if_revision=if_revision)

    def amend(
        self, id: str, /, *, if_revision: int | None = None, idempotency_key: str | None = None, **fields: Any
    ) -> Reservation:
        """Merge in `message`, `locales` or `variants`, for everyone who has not had the push yet."""
        path = path_of("reservations", id, "amend")
        return self._control(path, if_revision, idempotency_key, booking_body(fields))

    def pause(self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None) -> Reservation:
        return self._control(path_of("reservations", id, "pause"), if_revision, idempotency_key)

    def resume(
        self, id: str, *, variant: str | None = None, if_revision: int | None = None, idempotency_key: str | None = None
    ) -> Reservation:
        """After a trial that asks, `variant` is the one that the rest get."""
        body = None if variant is None else {"variant": variant}
        return self._control(path_of("reservations", id, "resume"), if_revision, idempotency_key, body)

    def cancel(self, id: str, *, if_revision: int | None = None, idempotency_key: str | None = None) -> Reservation:
        return self._control(path_of("reservations", id, "cancel"), if_revision, idempotency_key)

    def approve(self, id: str, *, revision: int) -> Reservation:
        """Release someone else's push. `revision` is the one that you have looked at."""
        return self._api.call("POST", path_of("reservations", id, "approve"), if_revision=revision)

    def reject(self, id: str, *, comment: str | None = None, if_revision: int | None = None) -> Reservation:
        """Turn a push that waits for approval into a draft."""
        path = path_of("reservations", id, "reject")
        return self._control(path, if_revision, None, {"comment": comment})

    def reservations(
        self,
        *,
        status: str | Iterable[str] = (),
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        schedule_id: str | None = None,
        paused_by: str | None = None,
        origin: str | None = None,
        latest_first: bool = False,
    ) -> Iterator[Reservation]:
        """By `send_at`, from `since` and before `until`. Triggers' sends are left out, unless `origin` is "trigger"."""
        query = {
            "status": (status if isinstance(status, str) else ",".join(status)) or None,
            "from": since,
            "until": until,
            "schedule_id": schedule_id,
            "paused_by": paused_by,
            "origin": origin,
            "order": "desc" if latest_first else None,
        }
        return self._api.items("/v1/reservations", with_times(query))

    def results(
        self, id: str, *, outcome: str | None = None, address: str | None = None, user_id: str | None = None
    ) -> Iterator[Result]:
        query = {"outcome": outcome, "address": address, "user_id": user_id}
        return self._api.items(path_of("reservations", id, "results"), query)

    def record_opens(self, receipts: Iterable[str]) -> Json:
        """Report up to 10,000 taps, each by its push's `data.pushahead`. Repeating one is harmless."""
        body = {"receipts": [receipts] if isinstance(receipts, str) else list(receipts)}
        return self._api.call("POST", "/v1/opens", body)
