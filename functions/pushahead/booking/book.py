"""Books and edits reservations: store, create the task, mark it enqueued, answer."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pushahead.booking.bodies import as_given, patched, writable
from pushahead.booking.checking import READ_ONLY, check_reservation
from pushahead.booking.inputs import ReservationInput
from pushahead.booking.storing import store_edit, store_new
from pushahead.booking.warnings import EDIT_KEPT, STAYS_CANCELLED, TRIGGERS_SEND, cancel_of_another, warned
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.records import ID_PATTERN
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Write
from pushahead.project.callers import Caller
from pushahead.project.current import assuming_settings_unchanged
from pushahead.project.idempotency import (
    NewRecord,
    call_id,
    check_revision,
    create_once,
    left_as_it_is,
)
from pushahead.reservations.reservation import WHEN_RESUMED, Reservation
from pushahead.values.errors import ApiWarning, Invalid, Json, Stale, WrongState
from pushahead.values.explanations import explain
from pushahead.values.inputs import fingerprint, without
from pushahead.values.times import rfc3339


def create(
    body: Json, cloud: Cloud, *, key: str | None, by: Caller, test_values: Json | None = None
) -> tuple[Reservation, bool]:
    """The reservation, and whether it is new. A test to one's own phone has `test_values`, for any template."""

    def store(new: NewRecord) -> Reservation:
        return _book(new["id"], body, cloud, by=by, test_values=test_values, created_from=new["created_from"])

    request = without(body, READ_ONLY) | ({"paused": True} if body.get("draft") else {})
    reservation, is_new = create_once(Reservation, store, cloud, key=key, request=request, by=by)
    return warned(reservation if is_new else try_to_enqueue([reservation], cloud)[0], body), is_new


def put(
    id: str,
    body: Json,
    cloud: Cloud,
    *,
    if_match: frozenset[str] | None,
    by: Caller,
    key: str | None = None,
    rebook: bool = False,
    undo_cancel: bool = False,
) -> tuple[Reservation, bool]:
    """`rebook` or `if_match` takes back the caller's own cancel. Programs send those with every save, and learn each
    new ETag without anyone looking, so it takes `undo_cancel` to undo another's.
    """
    check_id(id)
    if undo_cancel and (if_match is None or "*" in if_match):
        raise Invalid("undo_cancel", "needs If-Match with the revision that you saw cancelled")
    request = _Put(id, body, if_match, by, key, rebook, undo_cancel)
    reservation, is_new = retrying(lambda: request.store(cloud))
    warnings = request.unheeded(reservation)
    return warned(reservation if is_new else try_to_enqueue([reservation], cloud)[0], body, *warnings), is_new


def _book(
    id: str, body: Json, cloud: Cloud, *, by: Caller, test_values: Json | None = None, **fields: Any
) -> Reservation:
    def store(also: list[Write]) -> Reservation:
        checked = check_reservation(body, cloud, is_test=test_values is not None)
        checked = checked.with_values(test_values) if test_values else checked
        return store_new(id, checked, cloud, *also, by=by, **fields)

    # That takes a write in place of a read, which is worth it only if the push is waiting.
    is_for_now = str(body.get("send_at")).strip().lower() == "now"
    return assuming_settings_unchanged(store, cloud) if is_for_now else store([])


def check_id(id: str) -> None:
    if not re.fullmatch(ID_PATTERN, id):
        raise Invalid("id", "must be 1 to 128 of A-Z a-z 0-9 _ . : - and start with a letter or digit")


@dataclass(frozen=True)
class _Put:
    """It may be a late repeat, and must then not undo an edit or a cancel that came after it."""

    id: str
    body: Json
    if_match: frozenset[str] | None
    by: Caller
    key: str | None
    rebook: bool
    undo_cancel: bool

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(writable(self.body, READ_ONLY))

    @cached_property
    def _call(self) -> str | None:
        return call_id(self.key, self.by, "put", [self._fingerprint, self.rebook, self.undo_cancel])

    def store(self, cloud: Cloud) -> tuple[Reservation, bool]:
        """The reservation, and whether it is new. Raises Conflict."""
        call = self._call
        current = cloud.store.get(Reservation, self.id)
        if current is None:
            if self.if_match is not None:
                raise Stale("stale_revision", "If-Match was given, but there is no reservation with that id.")
            return _book(self.id, self.body, cloud, by=self.by, call=call, last_put=self._fingerprint), True
        if call in current.calls:
            return current, False
        if self._changes_nothing(current):
            return left_as_it_is(current, None if current.started_at else call, cloud), False
        if not self._rebooks(current):
            _require_editable(current)
        check_revision(current.revision, self.if_match)
        noted = current.but(last_put=self._fingerprint, put_revision=current.revision + 1).remembering(call)
        return store_edit(noted, check_reservation(self.body, cloud, current), cloud, by=self.by), False

    def unheeded(self, reservation: Reservation) -> list[ApiWarning]:
        """Says what it asked for and did not get."""
        if reservation.rebookable and not self._is_own_cancel(reservation):
            return [cancel_of_another(reservation)]
        if reservation.cancellation:
            return [STAYS_CANCELLED]
        return [EDIT_KEPT] if self._would_undo_an_edit(reservation) and not reservation.editable else []

    def _changes_nothing(self, current: Reservation) -> bool:
        is_repeat = current.last_put == self._fingerprint
        if not self._rebooks(current):
            return is_repeat and not (current.editable and self._would_undo_an_edit(current))
        cancel_stands = not (self.undo_cancel or self._is_own_cancel(current))
        return cancel_stands or (is_repeat and not (self.rebook or self._has_seen(current)))

    def _rebooks(self, current: Reservation) -> bool:
        return current.rebookable and (self.rebook or self.if_match is not None)

    def _has_seen(self, current: Reservation) -> bool:
        """Whether the caller knows of every edit, and so is not merely repeating an old request."""
        return bool(self.if_match and self.if_match & {"*", str(current.revision)})

    def _would_undo_an_edit(self, current: Reservation) -> bool:
        return self._has_seen(current) and current.revision != current.put_revision

    def _is_own_cancel(self, current: Reservation) -> bool:
        return current.cancellation is not None and current.cancellation.is_only_of(self.by)


def patch(id: str, changes: Json, cloud: Cloud, *, if_match: frozenset[str] | None, by: Caller) -> Reservation:
    def edit(current: Reservation) -> Reservation:
        _require_editable(current)
        check_revision(current.revision, if_match)
        return store_edit(current, check_reservation(_patched_body(current, changes), cloud, current), cloud, by=by)

    return warned(try_to_enqueue([cloud.store.update(Reservation, id, edit)], cloud)[0], changes)


def _patched_body(current: Reservation, changes: Json) -> Json:
    # With local_time the wall-clock time is the booking, and time_zone only a fallback, so a new zone keeps it.
    zone = current.booking.time_zone
    keeps_wall = current.booking.delivery.local_time and changes.get("time_zone", zone) != zone
    send_at = current.time.wall.isoformat() if keeps_wall else rfc3339(current.time.instant)
    shown = as_given(current.booking) | {"send_at": WHEN_RESUMED if current.is_undated else send_at}
    return patched(ReservationInput, shown, writable(changes, READ_ONLY))


def _require_editable(reservation: Reservation) -> None:
    if reservation.editable:
        return
    if reservation.trigger:
        raise WrongState("already_started", TRIGGERS_SEND)
    if reservation.rebookable:
        how = "PUT it with ?rebook=true if you cancelled it, or else with ?undo_cancel=true and If-Match"
        raise WrongState("cancelled", explain("was_cancelled", f"It was cancelled. To book it again, {how}."))
    if reservation.status == "sent":
        text = explain(
            "was_sent",
            "It has already gone, so it can't be edited. To send something else, book a new push under a new id.",
        )
    elif not reservation.is_open:
        words = "It has ended as {status}, so it can't be edited. To reach those whom it missed, book unsent_of"
        if reservation.finished_at:
            text = explain("has_ended", words + " under a new id.", status=reservation.status)
        else:
            text = explain(
                "is_ending", words + " under a new id, once it has a finished_at.", status=reservation.status
            )
    else:
        text = explain(
            "has_started",
            "Sending has started, so it can't be edited. Amend its text, or cancel it and book unsent_of.",
        )
    raise WrongState("already_started" if reservation.started_at else "cancelled", text)
