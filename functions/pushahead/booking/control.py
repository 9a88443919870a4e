"""Cancel, pause, resume, approve and reject. Each is one conditional write; workers see it within a second."""

from collections.abc import Callable
from contextlib import suppress

from pushahead.approval.asking import announcing, reviewed_for_resume
from pushahead.approval.deciding import approved, rejected
from pushahead.booking.drafts import completed
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.writes import Write
from pushahead.experiments.trial_lane import answered
from pushahead.project.callers import Caller
from pushahead.project.history import Action
from pushahead.project.idempotency import call_id, check_revision, left_as_it_is
from pushahead.reservations.history import recording
from pushahead.reservations.reservation import PLAN, Reservation
from pushahead.reservations.stops import Pause
from pushahead.sending.planning.plan import Planner, plan

EVENTS = {"cancelled": Event.CANCELLED, "paused": Event.PAUSED, "resumed": Event.RESUMED}


def cancel(
    id: str,
    cloud: Cloud,
    *,
    by: Caller,
    key: str | None = None,
    if_match: frozenset[str] | None = None,
    only_if: Callable[[Reservation], bool] | None = None,
) -> Reservation:
    """`only_if` is asked about the very version that is then written over."""

    def cancelled(current: Reservation) -> Reservation:
        if only_if and not only_if(current):
            return current
        return current.cancelled_by(by, cloud.clock.now())

    reservation = _change(id, cancelled, "cancelled", cloud, by=by, call=call_id(key, by, "cancel"), if_match=if_match)
    if not reservation.cancellation:
        return reservation
    to = reservation.booking.to
    if PLAN in reservation.wakes and not reservation.started_at and (to.inline or to.from_registry):
        with suppress(Unavailable):  # Its task finishes it otherwise.
            reservation = plan(reservation, Planner(ends_at=cloud.clock.seconds() + 5), cloud).reservation
    return try_to_enqueue([reservation], cloud)[0]


def pause(
    id: str,
    cloud: Cloud,
    *,
    by: Caller,
    key: str | None = None,
    if_match: frozenset[str] | None = None,
) -> Reservation:
    def paused(current: Reservation) -> Reservation:
        return current.paused(Pause(kind="person", by=by))

    return _change(id, paused, "paused", cloud, by=by, call=call_id(key, by, "pause"), if_match=if_match)


def resume(
    id: str,
    cloud: Cloud,
    *,
    by: Caller,
    variant: str | None = None,
    key: str | None = None,
    if_match: frozenset[str] | None = None,
    check: Callable[[Reservation], None] = lambda _: None,
) -> Reservation:
    """`check` may refuse the very version that would be written over."""

    def resumed(current: Reservation) -> Reservation:
        check(current)
        ready = completed(current, cloud) if variant is None else answered(current, variant, cloud)
        after = ready.resumed(cloud.clock.now())
        if after == current or (current.paused_by == "restore" and current.lacks_approval):
            return after  # That only ends its review after a restore. It still lacks approval.
        return reviewed_for_resume(after, cloud)

    call = call_id(key, by, "resume", variant)
    return try_to_enqueue([_change(id, resumed, "resumed", cloud, by=by, call=call, if_match=if_match)], cloud)[0]


def approve(id: str, cloud: Cloud, *, by: Caller, if_match: frozenset[str] | None) -> Reservation:
    return _decide(id, lambda it: approved(it, cloud, by=by, if_match=if_match), cloud, by=by)


def reject(
    id: str, comment: str | None, cloud: Cloud, *, by: Caller, if_match: frozenset[str] | None, key: str | None = None
) -> Reservation:
    return _decide(id, lambda it: rejected(it, comment, cloud, by=by, if_match=if_match, key=key), cloud, by=by)


def _decide(id: str, decide: Callable[[Reservation], Reservation], cloud: Cloud, *, by: Caller) -> Reservation:
    def save(current: Reservation) -> Reservation:
        if (decided := decide(current)) == current:
            return current
        if not decided.is_halted:
            decided = decided.released(cloud.clock.now())
        with announcing(current, decided, cloud, by=by) as announcement:
            return cloud.store.save(decided, *announcement)

    return try_to_enqueue([cloud.store.update(Reservation, id, save)], cloud)[0]


def _change(
    id: str,
    verb: Callable[[Reservation], Reservation],
    action: Action,
    cloud: Cloud,
    *,
    by: Caller,
    call: str | None,
    if_match: frozenset[str] | None,
) -> Reservation:
    def save(current: Reservation) -> Reservation:
        if call in current.calls:
            return current
        check_revision(current.revision, if_match)
        if (changed := verb(current)) == current:
            return left_as_it_is(current, call, cloud)
        return store_change(action, current, changed.remembering(call), cloud, by=by)

    return cloud.store.update(Reservation, id, save)


def store_change(
    action: Action, current: Reservation, changed: Reservation, cloud: Cloud, *also: Write, by: Caller
) -> Reservation:
    """Raises Conflict."""
    entry = recording(action, current, changed, cloud, by=by)
    with announcing(current, changed, cloud, by=by) as announcement:
        saved = cloud.store.save(changed, entry, *announcement, *also)
    log(EVENTS[action], reservation=saved.id, by=by.name)
    return saved
