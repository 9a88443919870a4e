"""The client's methods for audiences, devices and users."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from pushahead.client import _uploads
from pushahead.client._arguments import Fields, columns_text, keep_text, path_of, with_times
from pushahead.client._connection import Calls
from pushahead.client._shapes import Audience, Device, Json, Registered, Uploaded, User

File = str | PathLike[str] | bytes  # Its path or its content.


class PeopleCalls(Calls):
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

    def opt_device(self, *, opted_out: bool, address: str | None = None, device_id: str | None = None) -> Json:
        """Opt one device or address out or back in. The reply's `device` is None for an address that none has."""
        query = {"address": address, "device_id": device_id}
        return self._api.call("PATCH", "/v1/devices", {"opted_out": opted_out}, query=query)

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
