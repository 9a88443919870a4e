"""Turns a caller's arguments into what goes on the wire."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from pushahead.client._firebase import with_message
from pushahead.client._shapes import Json

Fields = Mapping[str, Any]


def path_of(collection: str, id: str, *rest: str) -> str:
    # Servers decode %2F before routing and clients resolve dots, so these would name some other thing.
    if id in ("", ".", "..") or ("/" in id and collection != "users"):
        raise ValueError(f"{id[:130]!r} is not an id")
    return "/".join(("/v1", collection, quote(id, safe=""), *rest))


def with_times(fields: Mapping[str, Any]) -> Json:
    """The fields, with datetimes as the API takes them."""
    return {
        name: _time(value, name, fields.get("time_zone")) if isinstance(value, datetime) else value
        for name, value in fields.items()
    }


def booking_body(fields: Mapping[str, Any]) -> Json:
    if not isinstance(fields, Mapping):
        raise TypeError(f"A booking is a dict of fields such as `to` and `message`, not a {type(fields).__name__}")
    return with_times(with_message(fields))


def new_booking_body(to: Mapping[str, Any] | None, /, **fields: Any) -> Json:
    """A `to` of None was left out, whereas in an edit it would remove the field."""
    return booking_body(fields if to is None else {"to": to, **fields})


def version_value(version: int | datetime | str) -> int | str:
    return instant(version, "version") if isinstance(version, datetime) else version


def instant(moment: datetime, name: str) -> str:
    """For a time that gives things their order."""
    if moment.utcoffset() is None:  # A local clock goes back in autumn, which would put later things first.
        raise ValueError(f"{name} is a naive datetime, which could mean any zone: give it a tzinfo")
    return _time(moment, name, None)


def _time(moment: datetime, name: str, time_zone: str | None) -> str:
    offset = moment.utcoffset()
    if offset and name == "send_at" and not time_zone:
        return moment.isoformat()  # The offset then stands in for a zone, as in quiet hours.
    if offset is not None:
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")  # Z agrees with any time_zone.
    if not time_zone:
        raise ValueError(f"{name} is a naive datetime, which could mean any zone: give it a tzinfo, or a time_zone")
    return moment.isoformat()


def columns_text(columns: Mapping[str, str] | None) -> str | None:
    return ",".join(f"{header}:{meaning}" for header, meaning in (columns or {}).items()) or None


def keep_text(keep: Sequence[str]) -> str | None:
    if keep and (isinstance(keep, str) or any("," in name for name in keep)):
        raise ValueError("keep must be a list of names without commas")
    return ",".join(keep) or None
