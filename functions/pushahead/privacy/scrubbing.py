"""Takes erased people out of one send. Every step is safe to repeat."""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import partial

from pushahead.audiences.whereabouts import read_pages, read_shards
from pushahead.booking import control
from pushahead.cloud.chunk_storage import read_chunks
from pushahead.cloud.lookup import require
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import in_commits
from pushahead.model.bookings import Target
from pushahead.model.chunks import ERASED, Chunk, StoredList
from pushahead.model.directories import Stretch
from pushahead.model.history import ERASER
from pushahead.model.reservations import Reservation
from pushahead.people.erasure.records import Erasure
from pushahead.privacy import blanking, past_texts
from pushahead.services import Services
from pushahead.values.addresses import digest, mark_of

SHARDS_A_PIECE = 16
FIRST_STEP = timedelta(minutes=2)  # A send reads its first devices up to this long before it counts as started.


def is_theirs_alone(to: Target, erasure: Erasure, cloud: Services) -> bool:
    if to.source == "users":
        return isinstance(to.value, list) and [digest(it) for it in to.value] == [erasure.user]
    if not (to.inline and to.stored) or to.kind in ("topic", "condition"):
        return False
    marks = to.stored.marks
    return bool(marks) and set(marks or ()) <= set(erasure.addresses)


def stop_if_theirs(reservation: Reservation, erasure: Erasure, cloud: Services) -> Reservation:
    """Cancels an unfinished push that is addressed to them alone."""

    def is_theirs(it: Reservation) -> bool:
        return not it.finished_at and it.booked_at <= erasure.at and is_theirs_alone(it.booking.to, erasure, cloud)

    if reservation.halt == "cancelled" or not is_theirs(reservation):
        return reservation
    # It may just have been edited to reach others.
    return control.cancel(reservation.id, cloud, by=ERASER, only_if=is_theirs)


def may_hold(reservation: Reservation, erasure: Erasure) -> bool:
    """Whether it could have anything of theirs that an earlier pass has not dealt with."""
    to, finished_at = reservation.booking.to, reservation.finished_at
    if reservation.created_at > erasure.at or (finished_at and erasure.done_until and finished_at < erasure.done_until):
        return False
    if (to.has_devices and to.source != "users") or (reservation.booking.template and to.source == "audience"):
        return bool(reservation.started_at and reservation.started_at <= erasure.at + FIRST_STEP)
    if not to.stored or to.kind in ("topic", "condition"):
        return False
    if to.stored.marks is not None:
        return not {erasure.mark, *erasure.addresses}.isdisjoint(to.stored.marks)
    return to.source == "users" or bool(reservation.booking.entries) or to.stored.size <= len(erasure.addresses)


def pieces_of_work(reservation: Reservation, erasures: Sequence[Erasure], cloud: Services) -> list[Callable[[], None]]:
    """For a finished send. Each takes a few seconds at most. The reservation, by which the rest is found, is last."""
    users, to, work = {erasure.user for erasure in erasures}, reservation.booking.to, list[Callable[[], None]]()
    if reservation.booking.template and not to.inline:
        numbers = range(reservation.plan.shards)
        for first in numbers[::SHARDS_A_PIECE]:
            work.append(partial(_scrub_values, reservation, numbers[first:][:SHARDS_A_PIECE], erasures, cloud))
    for stretch in reservation.plan.stretches if to.has_devices else ():
        if stretch.directory:
            work.append(partial(_scrub_by_directory, reservation, stretch, users, cloud))
        else:
            for first in range(0, stretch.shards, SHARDS_A_PIECE):
                work.append(partial(_scrub_shards, reservation, stretch.numbers[first:][:SHARDS_A_PIECE], users, cloud))
    if to.source == "users" and to.stored:
        work.append(partial(_scrub_list, to.stored, users, cloud))
    return [*work, partial(_scrub_reservation, reservation, erasures, cloud)]


def _theirs(column: Sequence[str | None] | None, users: Collection[str]) -> set[int]:
    return {index for index, user_id in enumerate(column or ()) if user_id and digest(user_id) in users}


def _save(chunks: list[Chunk], cloud: Services) -> None:
    for some in in_commits(chunks):
        cloud.store.save_all(some)


def _scrub_shards(reservation: Reservation, numbers: Collection[int], users: set[str], cloud: Services) -> None:
    chunks = read_chunks([shard.chunk for shard in read_shards(reservation, numbers, cloud).values()], cloud)
    _save([blanking.without_recipients(it, found) for it in chunks if (found := _theirs(it.user_ids, users))], cloud)


def _scrub_values(reservation: Reservation, numbers: range, erasures: Sequence[Erasure], cloud: Services) -> None:
    """For those with no user id in the chunk: an upload's rows, and devices that signed in only after the send."""
    marks, users = {mark for it in erasures for mark in it.addresses}, {it.user for it in erasures}
    changed = list[Chunk]()
    for chunk in read_chunks([shard.chunk for shard in read_shards(reservation, numbers, cloud).values()], cloud):
        rows = [(index, row) for index, row in enumerate(chunk.variables or ()) if row]
        found = {
            index
            for index, row in rows
            if mark_of(chunk.addresses[index]) in marks or ("user_id" in row and digest(row["user_id"]) in users)
        }
        if found:
            changed.append(blanking.without_values(chunk, found))
    _save(changed, cloud)


def _scrub_by_directory(reservation: Reservation, stretch: Stretch, users: set[str], cloud: Services) -> None:
    """A page changes after its chunks, since it is what leads to them."""
    assert stretch.directory
    hashes = {bytes.fromhex(user[:8]) for user in users}
    for page in read_pages(stretch.directory.page_ids(), cloud):
        lines = page.lines(users=hashes)
        shards = read_shards(reservation, {stretch.first + line.chunk for line in lines}, cloud)
        changed, places = list[Chunk](), set[tuple[int, int]]()
        for number, chunk in zip(shards, read_chunks([it.chunk for it in shards.values()], cloud), strict=True):
            if found := _theirs(chunk.user_ids, users):
                chunk = blanking.without_recipients(chunk, found)
                changed.append(chunk)
            places |= {(number - stretch.first, index) for index, it in enumerate(chunk.user_ids or ()) if it == ERASED}
        _save(changed, cloud)
        if places:
            cloud.store.save(page.without_users(places, ERASED))


def _scrub_list(stored: StoredList, users: set[str], cloud: Services) -> None:
    chunks = read_chunks(stored.chunk_ids(), cloud)
    _save([blanking.without_listed_users(it, found) for it in chunks if (found := _theirs(it.addresses, users))], cloud)
    hashes = {bytes.fromhex(user[:12]) for user in users}
    for page in read_pages(stored.directory.page_ids() if stored.directory else [], cloud):
        if page.lines(addresses=hashes):
            cloud.store.save(page.without_addresses(hashes))


def _scrub_reservation(read: Reservation, erasures: Sequence[Erasure], cloud: Services) -> None:
    def attempt() -> None:
        before = after = require(Reservation, read.id, cloud)
        if before.send_id != read.send_id:  # It has been booked again.
            return
        to, users = before.booking.to, {erasure.user for erasure in erasures}
        if any(is_theirs_alone(to, erasure, cloud) for erasure in erasures):
            if before.revision > 1:  # Only an edit puts text in the history.
                past_texts.blank_reservation(before.id, cloud)
            after = blanking.without_text(after)
        elif before.booking.entries:
            after = blanking.without_entries(after, _entries_of(before, erasures, cloud))
        if to.source == "users" and to.stored:
            value = [it for it in to.value if digest(it) not in users] if isinstance(to.value, list) else None
            marks = None if value is None else tuple(map(mark_of, value))
            after = after.but(booking=after.booking.but(to=to.but(value=value, stored=to.stored.but(marks=marks))))
        if after != before:
            cloud.store.save(after)

    retrying(attempt)


def _entries_of(reservation: Reservation, erasures: Sequence[Erasure], cloud: Services) -> set[int]:
    """The messages of a batch that went to one erased person alone."""
    assert reservation.booking.to.stored
    reached: dict[int, set[str]] = {}
    for chunk in read_chunks(reservation.booking.to.stored.chunk_ids(), cloud):
        for address, number in zip(chunk.addresses, chunk.text_keys or (), strict=True):
            reached.setdefault(int(number or 0), set()).add(mark_of(address))
    return {number for number, marks in reached.items() if any(marks.issubset(it.addresses) for it in erasures)}
