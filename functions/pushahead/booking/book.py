"""Books and edits reservations: store, create the task, mark it enqueued, answer."""

import re
from dataclasses import dataclass
from datetime import datetime

from pushahead.booking.admission import past_expirations
from pushahead.booking.drafts import Draft, as_given, draft, patched, read_input, writable
from pushahead.booking.inputs import ReservationInput
from pushahead.booking.new import new_reservation
from pushahead.booking.timing import check_start
from pushahead.booking.unheeded import EDIT_KEPT, STAYS_CANCELLED, cancel_of_another, warned
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import save_and_enqueue, try_to_enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.records import ID_PATTERN
from pushahead.cloud.store import retrying
from pushahead.experiments.signing_keys import with_receipt_key
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.idempotency import call_id, check_revision, id_for, left_as_it_is, replay_or_none
from pushahead.reservations.chunk_storage import orphaning
from pushahead.reservations.history import recording
from pushahead.reservations.queries import in_use
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.stops import Pause
from pushahead.reservations.timetable import Timetable
from pushahead.reservations.views import ReservationView
from pushahead.values.errors import ApiWarning, Invalid, Json, Stale, WrongState
from pushahead.values.explanations import explain
from pushahead.values.inputs import fingerprint, without
from pushahead.values.times import SendTime, parse_send_at, rfc3339

READ_ONLY = frozenset(ReservationView.model_fields.keys() - ReservationInput.model_fields.keys())
TIME_WARNINGS = ("time_skipped", "time_repeated", "abbreviation_out_of_season")


@dataclass(frozen=True, kw_only=True)
class Proposal:
    draft: Draft
    time: SendTime
    starts_at: datetime
    warnings: list[ApiWarning]
    paused: bool

    def held_if_draft(self, reservation: Reservation, by: Caller) -> Reservation:
        return reservation.paused(Pause(kind="draft", by=by)) if self.paused else reservation

    def stored_warnings(self, cloud: Cloud) -> tuple[ApiWarning, ...]:
        return (*self.warnings, *self.draft.audience_warnings(cloud))


def propose(body: Json, cloud: Cloud, current: Reservation | None = None, *, is_test: bool = False) -> Proposal:
    """Makes every check, and stores nothing."""
    now, booking = cloud.clock.now(), current.booking if current else None
    given, kept = read_input(ReservationInput, writable(body, READ_ONLY), booking)
    shown = current and current.editable and (rfc3339(current.time.instant), current.booking.time_zone)
    if current and shown == (given.send_at, given.time_zone):
        # A time that comes back unchanged isn't parsed again, so it stays valid even if it passed during a pause.
        not_before = min(now, current.starts_at)  # It may have been held, and freed since.
        time, warnings = current.time, [warning for warning in current.warnings if warning.code in TIME_WARNINGS]
    else:
        (time, warnings), not_before = parse_send_at(given.send_at, given.time_zone, now=now), None
    drafted = draft(given, time.zone if given.time_zone else None, cloud, kept=kept, current=booking, is_test=is_test)
    starts_at, doubts = check_start(
        Timetable(drafted.booking, time, current_settings(cloud)), now, not_before=not_before
    )
    doubts += past_expirations(drafted.booking, max(time.instant, starts_at))
    warnings = warnings + drafted.warnings + doubts
    return Proposal(draft=drafted, time=time, starts_at=starts_at, warnings=warnings, paused=bool(given.paused))


def create(body: Json, cloud: Cloud, *, key: str | None, by: Caller, is_test: bool = False) -> tuple[Reservation, bool]:
    """The reservation, and whether it is new. A test to one's own phone needs no category."""
    id = id_for(key, Reservation.collection, cloud)
    created_from = fingerprint(without(body, READ_ONLY)) if key else None

    def attempt() -> tuple[Reservation, bool]:
        if existing := replay_or_none(Reservation, id, created_from, cloud):
            return existing, False
        return _store_new(id, propose(body, cloud, is_test=is_test), cloud, by=by, created_from=created_from), True

    reservation, new = retrying(attempt)
    return warned(reservation if new else try_to_enqueue([reservation], cloud)[0], body), new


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
    if not re.fullmatch(ID_PATTERN, id):
        raise Invalid("id", "must be 1 to 128 of A-Z a-z 0-9 _ . : - and start with a letter or digit")
    if undo_cancel and (if_match is None or "*" in if_match):
        raise Invalid("undo_cancel", "needs If-Match with the revision that you saw cancelled")
    last_put = fingerprint(writable(body, READ_ONLY))
    call = call_id(key, by, "put", [last_put, rebook, undo_cancel])

    def is_seen(current: Reservation) -> bool:
        """Whether the caller knows of every edit, and so is not merely repeating an old request."""
        return bool(if_match and if_match & {"*", str(current.revision)})

    def would_undo(current: Reservation) -> bool:
        return is_seen(current) and current.revision != current.put_revision

    def attempt() -> tuple[Reservation, bool]:
        current = cloud.store.get(Reservation, id)
        if current is None:
            if if_match is not None:
                raise Stale("stale_revision", "If-Match was given, but there is no reservation with that id.")
            return _store_new(id, propose(body, cloud), cloud, by=by, call=call, last_put=last_put), True
        if call in current.calls:
            return current, False
        rebooks = current.rebookable and (rebook or if_match is not None)
        insists = (rebook or is_seen(current)) if rebooks else (current.editable and would_undo(current))
        cancel_stands = rebooks and not (undo_cancel or _is_own_cancel(current, by))
        if cancel_stands or (current.last_put == last_put and not insists):
            return left_as_it_is(current, None if current.started_at else call, cloud), False
        if not rebooks:
            _require_editable(current)
        check_revision(current.revision, if_match)
        noted = current.but(last_put=last_put, put_revision=current.revision + 1).remembering(call)
        return _store_edit(noted, propose(body, cloud, current), cloud, by=by), False

    reservation, new = retrying(attempt)
    unheeded = list[ApiWarning]()
    if reservation.cancellation:
        by_another = reservation.rebookable and not _is_own_cancel(reservation, by)
        unheeded.append(cancel_of_another(reservation) if by_another else STAYS_CANCELLED)
    elif would_undo(reservation) and not reservation.editable:
        unheeded.append(EDIT_KEPT)
    return warned(reservation if new else try_to_enqueue([reservation], cloud)[0], body, *unheeded), new


def _is_own_cancel(reservation: Reservation, by: Caller) -> bool:
    return reservation.cancellation is not None and reservation.cancellation.is_only_of(by)


def patch(id: str, changes: Json, cloud: Cloud, *, if_match: frozenset[str] | None, by: Caller) -> Reservation:
    def attempt() -> Reservation:
        current = cloud.store.require(Reservation, id)
        _require_editable(current)
        check_revision(current.revision, if_match)
        # With local_time the wall-clock time is the booking, and time_zone only a fallback, so a new zone keeps it.
        zone = current.booking.time_zone
        keeps_wall = current.booking.delivery.local_time and changes.get("time_zone", zone) != zone
        send_at = current.time.wall.isoformat() if keeps_wall else rfc3339(current.time.instant)
        body = patched(ReservationInput, as_given(current.booking) | {"send_at": send_at}, writable(changes, READ_ONLY))
        return _store_edit(current, propose(body, cloud, current), cloud, by=by)

    return warned(try_to_enqueue([retrying(attempt)], cloud)[0], changes)


def _require_editable(reservation: Reservation) -> None:
    if reservation.editable:
        return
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


def _store_new(
    id: str, proposal: Proposal, cloud: Cloud, *, by: Caller, call: str | None = None, **fingerprints: str | None
) -> Reservation:
    booking, writes = proposal.draft.staged(cloud)
    time, starts_at, warnings = proposal.time, proposal.starts_at, proposal.stored_warnings(cloud)
    reservation = new_reservation(id, booking, time, starts_at, cloud, by=by, warnings=warnings, **fingerprints)
    saved = save_and_enqueue(proposal.held_if_draft(reservation.remembering(call), by), cloud, *writes)
    log(Event.BOOKED, reservation=id, starts_at=rfc3339(saved.starts_at), by=by.name)
    return saved


def _store_edit(current: Reservation, proposal: Proposal, cloud: Cloud, *, by: Caller) -> Reservation:
    edited, now, rebooked = current, cloud.clock.now(), current.cancellation is not None
    if rebooked:
        if proposal.draft.booking.to.value == current.id or in_use(f"unsent_of/{current.id}", cloud):
            raise WrongState("in_use", "A reservation that is not finished has this one as its unsent_of.")
        edited = current.reopened(send_id=cloud.new_id())
    booking, writes = proposal.draft.staged(cloud)
    edited = edited.but(
        booking=booking,
        time=proposal.time,
        starts_at=proposal.starts_at,
        warnings=proposal.stored_warnings(cloud),
        revision=current.revision + 1,
        booked_at=now if rebooked or proposal.starts_at != current.starts_at else current.booked_at,
        # A task that is already set for the same moment will do, unless it is on the other queue.
        wakes=edited.wakes if booking.express == current.booking.express else {},
    )
    edited = with_receipt_key(edited, cloud)
    old_send = [orphaning(current.send_id, cloud)] if rebooked else []
    edited = proposal.held_if_draft(edited.awaiting_start(now), by)
    entry = recording("rebooked" if rebooked else "edited", current, edited, cloud, by=by)
    saved = cloud.store.save(edited, entry, *writes, *old_send)
    log(Event.EDITED, reservation=saved.id, revision=saved.revision, starts_at=rfc3339(saved.starts_at), by=by.name)
    return saved
