"""One method for each thing that the API does."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pushahead.client import _uploads
from pushahead.client._arguments import booking_body, columns_text, keep_text, new_booking_body, path_of, with_times
from pushahead.client._connection import Connection
from pushahead.client._shapes import (
    Audience,
    Change,
    Device,
    Diagnosis,
    Json,
    Preview,
    Registered,
    Reservation,
    Result,
    Schedule,
    Uploaded,
    User,
)

if TYPE_CHECKING:
    from firebase_admin.messaging import Message  # type: ignore[import-untyped]

Fields = Mapping[str, Any]
File = str | PathLike[str] | bytes  # Its path or its content.


class Client:
    """Calls a Pushahead deployment. Keyword `fields` are the API's own, such as `name`, `time_zone` and `delivery`.

    A `message` may be a firebase-admin `messaging.Message`. If that has a recipient, `to` can be left out.
    """

    def __init__(
        self,
        url: str,
        key: str,
        *,
        identity_token: str | Callable[[], str] | None = None,
        timeout: float = 30.0,
        retries: int = 4,
    ) -> None:
        """`identity_token` is for Cloud Run IAM. A function is asked before each request, so it can renew one."""
        self._api = Connection(url, key, identity_token, timeout, retries)

    @property
    def url(self) -> str:
        return self._api.url

    def __repr__(self) -> str:
        return f"Client({self._api.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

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

    def history(self, *, reservation_id: str | None = None, schedule_id: str | None = None) -> Iterator[Change]:
        """Who changed what, newest first."""
        return self._api.items("/v1/history", {"reservation_id": reservation_id, "schedule_id": schedule_id})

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

    def _control(self, path: str, if_revision: int | None, key: str | None, body: Json | None = None) -> Any:
        return self._api.call_once("POST", path, body, key=key, if_revision=if_revision)

    def reservations(
        self,
        *,
        status: str | Iterable[str] = (),
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        schedule_id: str | None = None,
        paused_by: str | None = None,
        latest_first: bool = False,
    ) -> Iterator[Reservation]:
        """By `send_at`, from `since` and before `until`."""
        query = {
            "status": (status if isinstance(status, str) else ",".join(status)) or None,
            "from": since,
            "until": until,
            "schedule_id": schedule_id,
            "paused_by": paused_by,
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

    def upload_audience(
        self,
        addresses: Iterable[str] | Iterable[tuple[str, Fields]],
        *,
        kind: str = "tokens",
        name: str | None = None,
        keep: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        part_size: int = 100_000,
    ) -> Audience:
        """Upload any number of addresses, a part at a time. If that fails midway, the audience is deleted.

        It can't be booked until its last part is in, so one that a killed process leaves behind does no harm.
        `keep` names values to store for templates. Each item is then a pair of an address and its values.
        Those are read as a file's columns are, so `columns={"notes": "attribute"}` says that one isn't about consent.
        """
        query = {"kind": kind, "name": name, "keep": keep_text(keep), "columns": columns_text(columns)}
        return _uploads.upload_audience(self._api, _uploads.audience_parts(addresses, kind, keep, part_size), query)

    def upload_audience_file(
        self,
        file: File,
        *,
        kind: str = "tokens",
        name: str | None = None,
        keep: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        charset: str | None = None,
        dry_run: bool = False,
    ) -> Uploaded:
        """Upload a file of up to 30 MB, by its path or its content. `columns` gives meanings by header."""
        query = {"kind": kind, "name": name, "keep": ",".join(keep) or None}
        return self._post_file("audiences", file, columns, charset, dry_run, **query)

    def import_devices(
        self,
        file: File,
        *,
        columns: Mapping[str, str] | None = None,
        other_columns: str = "refuse",
        charset: str | None = None,
        dry_run: bool = False,
    ) -> Registered:
        """Add or update up to 10,000 devices from a file, by its path or its content."""
        return self._post_file("devices", file, columns, charset, dry_run, other_columns=other_columns)

    def import_users(
        self, file: File, *, columns: Mapping[str, str] | None = None, charset: str | None = None, dry_run: bool = False
    ) -> Registered:
        """Add or update up to 10,000 users from a file, by its path or its content."""
        return self._post_file("users", file, columns, charset, dry_run)

    def _post_file(
        self, noun: str, file: File, columns: Mapping[str, str] | None, charset: str | None, dry_run: bool, **query: Any
    ) -> Any:
        body = file if isinstance(file, bytes) else Path(file).read_bytes()
        query |= {"columns": columns_text(columns), "dry_run": dry_run or None}
        return self._api.call_once("POST", f"/v1/{noun}", body, query=query, slow=True, charset=charset)

    def audiences(self) -> Iterator[Audience]:
        return self._api.items("/v1/audiences", {})

    def delete_audience(self, id: str) -> None:
        self._api.call("DELETE", path_of("audiences", id))

    def register_devices(
        self, devices: Iterable[Fields], *, part_size: int = 1_000, dry_run: bool = False
    ) -> Registered:
        """Add or update any number of devices. Parts stored before a failure stay, and repeating them is harmless."""
        return _uploads.upload_people(self._api, "devices", devices, part_size, dry_run)

    def devices(
        self,
        *,
        user_id: str | None = None,
        dead: bool | None = None,
        address: str | None = None,
        device_id: str | None = None,
    ) -> Iterator[Device]:
        query = {"user_id": user_id, "dead": dead, "address": address, "device_id": device_id}
        return self._api.items("/v1/devices", query)

    def erase_device(self, *, address: str | None = None, device_id: str | None = None) -> bool:
        """Whether there was such a device."""
        query = {"address": address, "device_id": device_id}
        return bool(self._api.call("DELETE", "/v1/devices", query=query)["deleted"])

    def get_user(self, user_id: str) -> User:
        return self._api.call("GET", path_of("users", user_id))

    def update_user(
        self,
        user_id: str,
        *,
        opted_out: bool | None = None,
        attributes: Fields | None = None,
        categories: Fields | None = None,
    ) -> User:
        """`opted_out` covers all their devices. The other two are merged by name, and None removes a name."""
        patch: Json = {"attributes": dict(attributes or {}), "categories": dict(categories or {})}
        if opted_out is not None:
            patch["opted_out"] = opted_out
        return self._api.call("PATCH", path_of("users", user_id), patch)

    def update_users(self, users: Iterable[Fields], *, part_size: int = 1_000, dry_run: bool = False) -> Registered:
        """Add or update any number of users. Parts stored before a failure stay, and repeating them is harmless."""
        return _uploads.upload_people(self._api, "users", users, part_size, dry_run)

    def user_messages(
        self, user_id: str, *, since: datetime | str | None = None, until: datetime | str | None = None
    ) -> Iterator[Json]:
        """What was sent to a user's devices, newest first. By default, over the last 30 days."""
        return self._api.items(path_of("users", user_id, "messages"), with_times({"from": since, "until": until}))

    def erase_user(self, user_id: str, *, everything: bool = True) -> None:
        """Erase a user and their devices. `everything=False` leaves them in pushes, uploads and schedules."""
        self._api.call("DELETE", path_of("users", user_id), query={"everything": everything})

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

    def delete_schedule(self, id: str, *, if_revision: int | None = None) -> None:
        self._api.call("DELETE", path_of("schedules", id), if_revision=if_revision)

    def settings(self) -> Json:
        return self._api.call("GET", "/v1/settings")

    def edit_settings(self, /, **settings: Any) -> Json:
        """None restores a setting's default."""
        return self._api.call("PATCH", "/v1/settings", settings)

    def check_restore(self) -> Json:
        """Treat the database as restored: stop all sending, and check it from the beginning. Returns the settings."""
        return self._api.call("POST", "/v1/restore-check")

    def doctor(self) -> Diagnosis:
        """Have the deployment check itself. This can take half a minute."""
        return self._api.call("POST", "/v1/doctor", slow=True)
