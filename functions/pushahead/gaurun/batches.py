"""Books a batch in Gaurun's protocol as ordinary reservations, all in one commit.

There is one for each provider and queue, so neither provider's trouble holds the other's pushes,
and a hundred entries cost about what one does.
"""

from contextlib import ExitStack
from datetime import datetime
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

from pushahead.approval.asking import announcing, waiting
from pushahead.approval.reach import limit_of
from pushahead.booking.admission import admit
from pushahead.booking.inputs import BookingInput
from pushahead.booking.storing import new_reservation
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, Write, saving, size_of
from pushahead.gaurun.protocol import Batch
from pushahead.gaurun.pushes import PLATFORM_NAMES, Push, grouped, translate
from pushahead.gaurun.stats import journal_accepted
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.idempotency import StoredAnswer, id_for, replayed
from pushahead.reservations.approvals import Reach
from pushahead.reservations.bookings import Booking, Target
from pushahead.reservations.chunk_storage import orphaning, stage
from pushahead.reservations.chunks import Orphan, Recipient, StoredList, in_chunks
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import Invalid
from pushahead.values.inputs import checked, fingerprint
from pushahead.values.times import parse_send_at

# Someone is waiting for these, so they neither queue behind a campaign nor sit out a peak.
DELIVERY = {"priority": "high", "avoid_peaks": False}


class Booked(NamedTuple):
    reservations: list[str]
    dropped: list[int]  # Indexes of entries.
    partly_dropped: list[int]  # Indexes of the entries that go to only some of their tokens.


class _Staged(NamedTuple):
    """A reservation that is not yet saved, with the writes of its list."""

    reservation: Reservation
    pushes: list[Push]
    list_id: str
    writes: list[Write]


def push(batch: Batch, cloud: Cloud, *, key: str | None, by: Caller) -> Booked:
    id = id_for(key, "push", cloud)
    created_from = fingerprint(batch.model_dump()) if key else None

    def attempt() -> StoredAnswer:
        return replayed(id, created_from, cloud) or _store(id, batch, cloud, created_from=created_from, by=by)

    answer = retrying(attempt).answer
    return Booked(answer["reservations"], answer["dropped"], answer.get("partly_dropped", []))


def _store(id: str, batch: Batch, cloud: Cloud, *, created_from: str | None, by: Caller) -> StoredAnswer:
    now = cloud.clock.now()
    pushes, dropped = _translated(batch, cloud, now)
    staged = [
        _stage(f"{id}-{number}", group, cloud, now=now, by=by) for number, group in enumerate(grouped(pushes.values()))
    ]
    answer = {"reservations": [it.reservation.id for it in staged], "dropped": list(dropped)}
    if partly_dropped := [index for index, push in pushes.items() if push.bad_tokens]:
        answer["partly_dropped"] = partly_dropped
    stored = StoredAnswer(id=id, created_from=created_from, created_at=now, created_by=by, answer=answer)
    _save(staged, [stored] if created_from else [], cloud)

    for index, cause in dropped.items():
        log(Event.ENTRY_DROPPED, index=index, identifier=batch.notifications[index].identifier[:200], cause=cause)
    for index in partly_dropped:
        push = pushes[index]
        log(Event.TOKENS_DROPPED, index=index, identifier=push.entry.identifier, count=push.bad_tokens)
    return stored


def _translated(batch: Batch, cloud: Cloud, now: datetime) -> tuple[dict[int, Push], dict[int, str]]:
    """The valid entries, and why each of the others is dropped. Both are by index."""
    has_apns = bool(cloud.config.apns_topic)
    allows_empty = cache(lambda: current_settings(cloud).values.allows_empty_message)
    pushes: dict[int, Push] = {}
    dropped: dict[int, str] = {}
    for index, notification in enumerate(batch.notifications):
        try:
            pushes[index] = translate(notification, has_apns=has_apns, allows_empty=allows_empty, now=now)
        except Invalid as invalid:
            dropped[index] = str(invalid)[:200]
    return pushes, dropped


def _stage(id: str, pushes: list[Push], cloud: Cloud, *, now: datetime, by: Caller) -> _Staged:
    recipients = (Recipient(address, text_key=str(n)) for n, push in enumerate(pushes) for address in push.addresses)
    stored, writes = stage(in_chunks(recipients), pushes[0].kind, cloud)
    time, _ = parse_send_at("now", None, now=now)
    booking = _booking(pushes, stored, cloud)
    # It counts as started, since it is never edited.
    reservation = new_reservation(id, booking, time, time.instant, cloud, by=by, origin="gaurun", started_at=now)
    return _Staged(reservation, pushes, stored.id, writes)


def _save(staged: list[_Staged], answers: list[StoredAnswer], cloud: Cloud) -> None:
    if not (staged or answers):
        return
    reservations = _reviewed_together([it.reservation for it in staged], cloud)
    room = COMMIT_BYTES - sum(size_of(saving(it)) for it in reservations)
    with ExitStack() as stack:
        announced = [stack.enter_context(announcing(None, it, cloud, by=it.created_by)) for it in reservations]
        records = cloud.store.save_all([*reservations, *answers], *_fitting(staged, room, cloud), *chain(*announced))
    saved = cast(list[Reservation], records[: len(staged)])
    for reservation, group in zip(saved, staged, strict=True):
        journal_accepted(reservation, group.pushes, cloud)
    try_to_enqueue(saved, cloud)


def _reviewed_together(reservations: list[Reservation], cloud: Cloud) -> list[Reservation]:
    """To its sender a batch is one push, so it needs approval by all that it reaches."""
    reach = Reach(heads=sum(it.booking.to.size or 0 for it in reservations), exact=True)
    limit = limit_of((it.created_by for it in reservations), cloud)
    if limit is None or not reach.is_over(limit):
        return reservations
    return [waiting(it, reach, cloud) for it in reservations]


def _fitting(staged: list[_Staged], room: int, cloud: Cloud) -> list[Write]:
    """What must land with the reservations. A list that has no room beside them goes first, as an orphan."""
    together: list[Write] = []
    for _, _, list_id, writes in staged:
        size = sum(map(size_of, writes))
        if size > max(0, room):
            cloud.store.commit(orphaning(list_id, cloud), *writes)
            together.append(Write(Orphan.collection, list_id, None))
        else:
            together += writes
            room -= size
    return together


def _booking(pushes: list[Push], stored: StoredList, cloud: Cloud) -> Booking:
    kind = pushes[0].kind
    to = Target(source="apns_tokens" if kind == "apns_token" else "tokens", stored=stored, kind=kind, size=stored.size)
    name = f"Gaurun batch: {len(pushes)} {PLATFORM_NAMES[kind]}"
    entries = tuple(push.entry for push in pushes)
    given = checked(
        BookingInput, {"to": {"all": True}, "message": entries[0].message, "name": name, "delivery": DELIVERY}
    )
    booking, _ = admit(given, to, None, has_apns=bool(cloud.config.apns_topic))
    return booking.but(entries=entries, express=pushes[0].express)
