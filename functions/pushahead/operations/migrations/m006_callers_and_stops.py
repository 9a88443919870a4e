"""Format 3 kept a caller as a name, and who paused or cancelled a push only as a sentence."""

import re
from functools import partial

from pushahead.audiences.uploads import Audience
from pushahead.cloud.records import Record
from pushahead.cloud.store import Conversion, Store
from pushahead.operations.migrations.migration import Migration
from pushahead.project.history import Change
from pushahead.project.idempotency import StoredAnswer
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from pushahead.values.errors import Json

_CALLER_FIELDS: dict[type[Record], tuple[str, ...]] = {
    Reservation: ("created_by",),
    Schedule: ("created_by", "edited_by"),
    Audience: ("created_by",),
    StoredAnswer: ("created_by",),
    Change: ("by",),
}
# A restore may have added sentences of its own.
_PERSONS_PAUSE = re.compile(r"(Saved as a draft|Paused) by (.*?)\.(?: (The database was restored.*))?", re.DOTALL)


def _caller(described: str) -> Json:
    """From how a sentence named them."""
    name = described.removesuffix(" in the console")
    if name != described:
        return {"name": name, "via": "console"}
    return {"name": name, "via": "system" if name in ("an erasure", "a restore") else "api"}


def _make_callers(fields: tuple[str, ...], record: Json, _: Store) -> None:
    for field in fields:
        if isinstance(record.get(field), str):
            record[field] = {"name": record[field]}


def _pause(paused_by: str, reason: str) -> Json:
    if paused_by == "person" and (found := _PERSONS_PAUSE.fullmatch(reason)):
        kind, by = ("person", _caller(found[2])) if found[1] == "Paused" else ("draft", {"name": found[2]})
        return {"kind": kind, "by": by, "detail": found[3] or ""}
    return {"kind": paused_by, "detail": reason}


def _cancellation(reason: str) -> Json:
    detail, *names = reason.split("Cancelled by ")
    return {"detail": detail.rstrip(), "by": [_caller(name.rstrip().removesuffix(".")) for name in names]}


def _make_stops(reservation: Json, _: Store) -> None:
    halt, reason = reservation.get("halt"), reservation.get("status_reason") or ""
    if halt == "cancelled":
        reservation["cancellation"] = _cancellation(reason)
        if overtaken := reservation.get("overtaken_pause"):
            reservation["pause"] = _pause(*overtaken)
    elif reservation.get("ending") == "expired":  # It no longer says what kind of pause it had.
        if stopped := reason.partition(" It had been stopped: ")[2]:
            reservation["pause"] = _pause("person", stopped)
    elif halt and not reservation.get("ending"):
        reservation["pause"] = _pause(reservation["paused_by"], reason)


MIGRATION = Migration(
    number=6,
    conversions=[
        *(Conversion(kind, 4, partial(_make_callers, fields)) for kind, fields in _CALLER_FIELDS.items()),
        Conversion(Reservation, 4, _make_stops),
    ],
)
