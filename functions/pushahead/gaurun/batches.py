"""Books a batch in Gaurun's protocol as ordinary reservations, all in one commit.

There is one for each provider and queue, so neither provider's trouble holds the other's pushes,
and a hundred entries cost about what one does.
"""

from functools import cache
from typing import NamedTuple, cast

from pushahead.booking.admission import admit
from pushahead.booking.inputs import BookingInput
from pushahead.booking.storing import new_reservation
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, Write, saving, size_of
from pushahead.gaurun.protocol import PLATFORM_NAMES, Batch, Push, grouped, translate
from pushahead.gaurun.stats import journal_accepted
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.idempotency import StoredAnswer, id_for, replayed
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


def push(batch: Batch, cloud: Cloud, *, key: str | None, by: Caller) -> Booked:
    id, created_from = id_for(key, "push", cloud), fingerprint(batch.model_dump()) if key else None

    def attempt() -> StoredAnswer:
        return replayed(id, created_from, cloud) or _store(id, batch, cloud, created_from=created_from, by=by)

    answer = retrying(attempt).answer
    return Booked(answer["reservations"], answer["dropped"], answer.get("partly_dropped", []))


def _store(id: str, batch: Batch, cloud: Cloud, *, created_from: str | None, by: Caller) -> StoredAnswer:
    now, dropped, valid = cloud.clock.now(), dict[int, str](), list[Push]()
    bad_tokens, allows_empty = dict[int, int](), cache(lambda: current_settings(cloud).values.allows_empty_message)
    for index, notification in enumerate(batch.notifications):
        try:
            push = translate(notification, has_apns=bool(cloud.config.apns_topic), allows_empty=allows_empty, now=now)
        except Invalid as invalid:
            dropped[index] = str(invalid)[:200]
            continue
        valid.append(push)
        if push.bad_tokens:
            bad_tokens[index] = push.bad_tokens

    time, _ = parse_send_at("now", None, now=now)
    groups, reservations, lists = grouped(valid), list[Reservation](), dict[str, list[Write]]()
    for number, pushes in enumerate(groups):
        recipients = (
            Recipient(address, text_key=str(n)) for n, push in enumerate(pushes) for address in push.addresses
        )
        stored, writes = stage(in_chunks(recipients), pushes[0].kind, cloud)
        lists[stored.id] = writes
        booking, facts = _booking(pushes, stored, cloud), {"origin": "gaurun", "started_at": now}  # It is never edited.
        reservations.append(new_reservation(f"{id}-{number}", booking, time, time.instant, cloud, by=by, **facts))
    answer = {"reservations": [reservation.id for reservation in reservations], "dropped": list(dropped)}
    if bad_tokens:
        answer["partly_dropped"] = list(bad_tokens)
    outcome = StoredAnswer(id=id, created_from=created_from, created_at=now, created_by=by, answer=answer)
    if records := [*reservations, *([outcome] if created_from else [])]:
        writes = _fitting(lists, COMMIT_BYTES - sum(size_of(saving(it)) for it in reservations), cloud)
        saved = cast(list[Reservation], cloud.store.save_all(records, *writes)[: len(reservations)])
        for reservation, pushes in zip(saved, groups, strict=True):
            journal_accepted(reservation, pushes, cloud)
        try_to_enqueue(saved, cloud)
    for index, cause in dropped.items():
        log(Event.ENTRY_DROPPED, index=index, identifier=batch.notifications[index].identifier[:200], cause=cause)
    for index, count in bad_tokens.items():
        log(Event.TOKENS_DROPPED, index=index, identifier=batch.notifications[index].identifier[:200], count=count)
    return outcome


def _fitting(lists: dict[str, list[Write]], room: int, cloud: Cloud) -> list[Write]:
    """What must land with the reservations. A list that has no room beside them goes first, as an orphan."""
    together: list[Write] = []
    for id, writes in lists.items():
        size = sum(map(size_of, writes))
        if size > max(0, room):
            cloud.store.commit(orphaning(id, cloud), *writes)
            together.append(Write(Orphan.collection, id, None))
        else:
            together, room = together + writes, room - size
    return together


def _booking(pushes: list[Push], stored: StoredList, cloud: Cloud) -> Booking:
    kind = pushes[0].kind
    to = Target(source="apns_tokens" if kind == "apns_token" else "tokens", stored=stored, kind=kind, size=stored.size)
    name, entries = f"Gaurun batch: {len(pushes)} {PLATFORM_NAMES[kind]}", tuple(push.entry for push in pushes)
    given = checked(
        BookingInput, {"to": {"all": True}, "message": entries[0].message, "name": name, "delivery": DELIVERY}
    )
    booking, _ = admit(given, to, None, has_apns=bool(cloud.config.apns_topic))
    return booking.but(entries=entries, express=pushes[0].express)
