"""Housekeeping that belongs to no one record. A chore pages through its jobs, and continues itself by task."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from pushahead.cloud.chore_progress import ChoreProgress
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.logs import Event, log
from pushahead.cloud.queries import Found, Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.tasks import CHORES, Task
from pushahead.cloud.wakes import Queue
from pushahead.cloud.writes import Conflict

FAILED = "failed"  # Counts the items that raised an error.
ITEMS_A_PAGE, ITEMS_A_LONG_PAGE = 100, 1_000
THREADS = 8  # Each item is mostly a wait for Firestore or Cloud Tasks, so several are handled at once.

P = TypeVar("P", bound=ChoreProgress)
_PLACE: TypeAdapter[tuple[str, Any]] = TypeAdapter(tuple[str, tuple[datetime, str] | tuple[str] | None])


class Chore(NamedTuple):
    """The extension that lets a task start it by name."""

    name: str
    run: Callable[..., object]  # Takes the cloud, and as `place` where an earlier task left off.


class Job(NamedTuple):
    name: str
    due: Selection[Any]
    act: Callable[[Any, Cloud], object]  # Takes one of the records.
    by_page: bool = False  # It takes a list of them instead, for work on millions that can share its calls.
    page: int | None = None  # How many to read at once, if they are large.
    retry_conflicts: bool = False  # A record that has changed is read again at once, and not left for the next pass.


def start_chore(
    name: str, cloud: Cloud, *, place: str = "", after: timedelta = timedelta(0), queue: Queue = "express"
) -> None:
    """Pushes wait on most chores, so by default they don't queue behind notices to a receiver that hangs."""
    cloud.tasks.create(Task(kind=CHORES, id=name, detail=place), queue, cloud.clock.now() + after)


def place_at(job: str, moment: datetime) -> str:
    """For starting a job whose records are ordered by a time, from that time on."""
    return _PLACE.dump_json((job, (moment, "0"))).decode()


def time_at(place: str) -> datetime | None:
    with suppress(ValidationError):
        _, after = _PLACE.validate_json(place)
        return after[0] if after and isinstance(after[0], datetime) else None
    return None


def run_jobs(chore: str, jobs: Sequence[Job], cloud: Cloud, *, place: str = "") -> tuple[Counter[str], bool]:
    """How many items each job dealt with, and whether all are done. `place` is where an earlier task left off."""
    done, left_at = work_until(jobs, cloud, cloud.clock.seconds() + WORK_SECONDS, place)
    if left_at:
        start_chore(chore, cloud, place=left_at)
    return done, not left_at


def resume_jobs(jobs: Sequence[Job], progress: P, cloud: Cloud, ends_at: float) -> P | None:
    """For the holder of a chore's lease. Returns the progress to save for the next task, or None when all is done."""
    done, place = work_until(jobs, cloud, ends_at, progress.place)
    return progress.after_work(place, failed=FAILED in done, now=cloud.clock.now())


def work_until(jobs: Sequence[Job], cloud: Cloud, ends_at: float, place: str = "") -> tuple[Counter[str], str]:
    """How many items each job dealt with, and the place to carry on from, which is empty at the end."""
    done = Counter[str]()
    name = after = None
    with suppress(ValidationError):  # With no place that we can read, starting over does no harm.
        name, after = _PLACE.validate_json(place)
    first = next((index for index, job in enumerate(jobs) if job.name == name), 0)
    for job in jobs[first:]:
        left_at = after if job.name == name else None
        for page in job.due.found(job.page or (ITEMS_A_LONG_PAGE if job.by_page else ITEMS_A_PAGE), left_at):
            outcomes = _work_on_page(job, page, cloud) if job.by_page else _work_through(job, page, cloud, ends_at)
            done.update(outcomes)
            left_at = page[len(outcomes) - 1].position if outcomes else left_at
            if cloud.clock.seconds() >= ends_at:
                return done, _PLACE.dump_json((job.name, left_at)).decode()
    return done, ""


def _work_on_page(job: Job, page: list[Found[Any]], cloud: Cloud) -> list[str]:
    records = []
    for found in page:
        try:
            records.append(found.record())
        except ValidationError as error:  # Nothing else can use it either, so it must not hold up the rest.
            log(Event.CHORE_FAILED, error, job=job.name, document=str(found))
    try:
        job.act(records, cloud)
    except Exception as error:
        log(Event.CHORE_FAILED, error, job=job.name, document=str(page[0]))
        return [FAILED] * len(page)
    return [job.name] * len(page)


def _work_through(job: Job, page: list[Found[Any]], cloud: Cloud, ends_at: float) -> list[str]:
    """The outcomes of as much of the page as there was time for."""

    def deal_with(found: Found[Any]) -> str | None:
        if cloud.clock.seconds() >= ends_at:
            return None
        try:
            if job.retry_conflicts:
                found.store.act_on(found.record(), lambda latest: job.act(latest, cloud))
            else:
                job.act(found.record(), cloud)
        except Conflict:
            return "changed_meanwhile"
        except Exception as error:  # One bad item must not keep the rest from their time.
            log(Event.CHORE_FAILED, error, job=job.name, document=str(found))
            return FAILED
        return job.name

    outcomes = [*side_by_side(deal_with, page, threads=THREADS if len(page) > THREADS else 1), None]
    return [outcome for outcome in outcomes[: outcomes.index(None)] if outcome]
