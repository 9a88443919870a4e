"""Takes erased people out of reservations. A push that has nobody left is cancelled, and loses its text."""

from collections.abc import Collection
from itertools import chain

from pushahead.audiences.forgetting import narrowed, those_left
from pushahead.booking import control
from pushahead.cloud.context import Cloud
from pushahead.project.callers import ERASER
from pushahead.reservations.bookings import Entry, Target
from pushahead.reservations.chunks import MOST_INDEXED
from pushahead.reservations.history import forget_texts, recording
from pushahead.reservations.queries import Reservations, read_shards
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import ErasedAt

FOLLOW_UPS_A_PAGE = 16


def forget_in_reservation(reservation: Reservation, erased: ErasedAt, cloud: Cloud) -> None:
    """Raises Conflict."""
    if not (chunk_ids := _chunks_of_its_few(reservation, cloud)):
        return
    left = those_left(chunk_ids, erased, cloud)
    to = narrowed(reservation.booking.to, left)
    if not left:
        _close(reservation, to, cloud)
        return
    after = _with_entries(reservation, {int(it.text_key or 0) for it in left}) if reservation.booking.entries else None
    after = _addressed(after or reservation, to)
    if reservation.editable and to.value != reservation.booking.to.value:
        # It counts as an edit, so that a form which was opened earlier can't put them back.
        after = after.reissued()
        cloud.store.save(after, recording("edited", reservation, after, cloud, by=ERASER))
    elif after != reservation:
        cloud.store.save(after)


def _chunks_of_its_few(reservation: Reservation, cloud: Cloud) -> list[str]:
    """None for a push to a crowd, whose own record says nothing of any one person."""
    booking, plan = reservation.booking, reservation.plan
    if stored := booking.to.stored:
        return stored.chunk_ids() if stored.hashes or booking.entries else []
    if not booking.to.from_registry and plan.complete and plan.recipients <= MOST_INDEXED:
        return [shard.chunk for shard in read_shards(reservation, range(plan.shards), cloud).values()]
    return []


def _close(reservation: Reservation, to: Target, cloud: Cloud) -> None:
    """Its own record changes last, since that is what leads to its follow-ups and its history. Raises Conflict."""
    as_read = reservation.booking.to

    def could_still_go(it: Reservation) -> bool:
        return it.booking.to == as_read and (it.rebookable or it.is_cancelled_only_by_syncs or it.is_open)

    if could_still_go(reservation):
        reservation = control.cancel(reservation.id, cloud, by=ERASER, only_if=could_still_go)
    if reservation.booking.to != as_read:  # It has just been edited to reach others.
        return
    for follow_up in chain.from_iterable(
        Reservations(cloud.store).following(reservation.id).in_pages(FOLLOW_UPS_A_PAGE)
    ):
        _close_follow_up(follow_up, cloud)
    if reservation.revision > 1 or reservation.approval:  # Only an edit or a rejection puts text in the history.
        forget_texts(cloud, reservation_id=reservation.id)
    if (after := _addressed(_without_text(reservation), to)) != reservation:
        cloud.store.save(after)


def _close_follow_up(listed: Reservation, cloud: Cloud) -> None:
    def close(latest: Reservation) -> None:
        if latest.booking.to == listed.booking.to:
            _close(latest, latest.booking.to, cloud)

    cloud.store.update(Reservation, listed.id, close)


def _addressed(reservation: Reservation, to: Target) -> Reservation:
    return reservation.but(booking=reservation.booking.but(to=to))


def _without_text(reservation: Reservation) -> Reservation:
    """A new field that can hold text must be added here."""
    booking = _with_entries(reservation, ()).booking
    variants = {name: dict[str, object]() for name in booking.variants or ()} or None
    booking, approval = booking.but(locales=None, name=None, variants=variants), reservation.approval
    return reservation.but(booking=booking, entry=None, warnings=(), approval=approval and approval.but(comment=""))


def _with_entries(reservation: Reservation, kept: Collection[int]) -> Reservation:
    """Blanks the other messages of a Gaurun batch. The booking's own message is the first of them."""
    booking, blank = reservation.booking, Entry(message={}, text="", identifier="")
    entries = tuple(entry if number in kept else blank for number, entry in enumerate(booking.entries))
    return reservation.but(booking=booking.but(entries=entries, message=booking.message if 0 in kept else {}))
