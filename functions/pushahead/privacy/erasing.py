"""Erases everything about a user: what is theirs alone at once, and their id in other sends from the daily sweep."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from pydantic import ValidationError

from pushahead.cloud.alarms import WORK_SECONDS
from pushahead.cloud.chunk_storage import read_chunks
from pushahead.cloud.collections.selection import Found, Selection
from pushahead.cloud.logs import Event, log
from pushahead.cloud.lookup import require
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import NewerFormat, retrying
from pushahead.cloud.tasks import Alarm
from pushahead.cloud.writes import Conflict, deleting
from pushahead.model.history import ERASER
from pushahead.model.records import Record
from pushahead.model.reservations import ANYONE, Reservation
from pushahead.model.schedules import Schedule
from pushahead.people.device_queries import Devices
from pushahead.people.erasure.records import Erasure, Erasures
from pushahead.people.registry.removal import erase_user
from pushahead.privacy import past_texts
from pushahead.privacy.scrubbing import is_theirs_alone, may_hold, pieces_of_work, stop_if_theirs
from pushahead.schedules import edit
from pushahead.services import Services
from pushahead.sweeping.paged_jobs import CHORES
from pushahead.sweeping.sweep import ERASE
from pushahead.values.addresses import digest, mark_of
from pushahead.values.errors import Gone, NotFound
from pushahead.values.stored import Value

SENDS_A_PAGE = 100
# The request deals with this many finished sends of each kind, and leaves the rest to the sweep.
FINISHED_AT_ONCE = 300
# A send that finishes is stamped a moment before it is saved.
OVERLAP = timedelta(minutes=10)

R = TypeVar("R", bound=Record)
# The erasures that must outlast this pass, by id, each with what its `done_until` will then be.
_Waiting = dict[str, datetime | None]


def erase_everything(user_id: str, cloud: Services) -> int:
    """How many devices they had. Those go last, so that a request that is repeated after a crash finds them."""
    addresses = tuple(mark_of(device.id) for device in Devices(cloud.store).of_users([user_id]))
    erasure = Erasure(id=cloud.new_id(), at=cloud.clock.now(), user=digest(user_id), addresses=addresses)
    for schedule in _readable(cloud.schedules.newest()):
        _leave_schedule(schedule, user_id, erasure, cloud)
    erasure = cloud.store.save(erasure.but(at=cloud.clock.now()))

    reservations = cloud.reservations
    unfinished = map(reservations.unfinished_reaching, (erasure.mark, *addresses, ANYONE))
    for selection in unfinished:
        side_by_side(partial(stop_if_theirs, erasure=erasure, cloud=cloud), _readable(selection))
    for selection in map(reservations.reaching, (erasure.mark, *addresses)):
        side_by_side(partial(_blank_if_theirs, erasure, cloud), islice(_readable(selection), FINISHED_AT_ONCE))
    past_texts.blank_addressed_to(erasure, cloud)

    deleted = erase_user(user_id, cloud)
    # A scan that began in the meantime has read their devices too.
    with suppress(Conflict):
        cloud.store.save(erasure.but(at=cloud.clock.now()))
    return deleted


def _readable(selection: Selection[R]) -> Iterator[R]:
    """One bad document must not keep a person from being erased. The sweep reports it."""
    for found in chain.from_iterable(selection.found(SENDS_A_PAGE)):
        with suppress(ValidationError, NewerFormat):
            yield found.record()


def _leave_schedule(listed: Schedule, user_id: str, erasure: Erasure, cloud: Services) -> None:
    """Else every run would store their id again."""
    reads = iter([listed])

    def attempt() -> None:
        schedule = next(reads, None) or require(Schedule, listed.id, cloud)
        to = schedule.booking.to
        if is_theirs_alone(to, erasure, cloud):
            past_texts.blank_schedule(schedule.id, cloud)
            edit.bury(schedule, cloud, by=ERASER)
        elif to.source == "users" and to.stored:
            chunks = read_chunks(to.stored.chunk_ids(), cloud)
            users = to.value if isinstance(to.value, list) else [it for chunk in chunks for it in chunk.addresses]
            if user_id in users:
                edit.narrow(schedule, [it for it in users if it != user_id], cloud, by=ERASER)

    with suppress(Gone, NotFound):
        retrying(attempt)


def _blank_if_theirs(erasure: Erasure, cloud: Services, reservation: Reservation) -> None:
    if reservation.finished_at and is_theirs_alone(reservation.booking.to, erasure, cloud):
        for work in pieces_of_work(reservation, [erasure], cloud):
            retrying(work)


class _Place(Value, frozen=True):
    """How far a pass has come. It travels in the task that continues the pass."""

    began: datetime
    mark: str = ""  # Which sends it is going through.
    after: str = ""  # The key of the last one that is done.
    send: str = ""  # The key of one that is partly done,
    piece: int = 0  # and how far.


def scrub_sends(cloud: Services, *, place: str = "") -> None:
    """One pass serves all erasures, so each bulk send is read once however many there are.

    An erasure is deleted only at the end of a whole pass. If a task is lost, the next sweep starts again.
    """
    at = _Place(began=cloud.clock.now())
    with suppress(ValidationError):
        at = _Place.model_validate_json(place)
    ends_at = cloud.clock.seconds() + WORK_SECONDS
    erasures, waiting = list(_readable(Erasures(cloud.store).until(at.began))), _Waiting()
    if not erasures:
        return
    waiting.update({it.id: it.next_done_until for it in erasures if it.waiting_in and it.waiting_in >= at.began})
    for reached in _steps(at, erasures, waiting, cloud):
        if cloud.clock.seconds() >= ends_at:
            for erasure in erasures:
                if erasure.id in waiting:
                    cloud.store.save(erasure.but(waiting_in=at.began, next_done_until=waiting[erasure.id]))
            alarm = Alarm(kind=CHORES, id=ERASE, detail=reached.model_dump_json())
            cloud.tasks.create(alarm, "chores", cloud.clock.now())
            return

    def settle(erasure: Erasure) -> None:
        with suppress(Conflict):  # Another pass has it in hand.
            if erasure.id in waiting:
                cloud.store.save(erasure.but(done_until=waiting[erasure.id]))
            else:
                cloud.store.commit(deleting(erasure))

    side_by_side(settle, erasures)


def _steps(start: _Place, erasures: list[Erasure], waiting: _Waiting, cloud: Services) -> Iterator[_Place]:
    """Does the work, and gives the place after each piece of it. Adds the erasures that must stay to `waiting`."""
    marks = sorted({ANYONE, *(mark for erasure in erasures for mark in (erasure.mark, *erasure.addresses))})
    for mark in (it for it in marks if it >= start.mark):
        at = start if mark == start.mark else _Place(began=start.began, mark=mark)
        selection = cloud.reservations.reaching(mark)
        if at is not start:  # Every task must get somewhere.
            yield at
        for found in chain.from_iterable(selection.found(SENDS_A_PAGE, (at.after,) if at.after else None)):
            key = found.position[0]
            for piece in _scrub(found, at, erasures, waiting, cloud):
                yield at.but(send=key, piece=piece)
            at = at.but(after=key)
            yield at


def _scrub(
    found: Found[Reservation], at: _Place, erasures: list[Erasure], waiting: _Waiting, cloud: Services
) -> Iterator[int]:
    """Gives the number of pieces done, after each."""
    concerned, first = erasures, at.piece if at.send == found.position[0] else 0
    try:
        reservation = found.record()
        concerned = [erasure for erasure in erasures if may_hold(reservation, erasure)]
        for erasure in concerned:
            reservation = stop_if_theirs(reservation, erasure, cloud)
        if not reservation.finished_at:
            for erasure in concerned:
                waiting.setdefault(erasure.id, at.began - OVERLAP)
        elif concerned:
            for done, work in enumerate(pieces_of_work(reservation, concerned, cloud)[first:], first + 1):
                retrying(work)
                yield done
    except Unavailable:
        raise  # The task is tried again.
    except Gone:
        return
    except Exception as error:  # One bad send must not keep the rest from being dealt with.
        log(Event.CHORE_FAILED, error, job=ERASE, document=str(found))
        waiting.update({erasure.id: erasure.done_until for erasure in concerned})
