"""Takes erased people out of everything that is stored. One pass serves many erasures, and continues by task.

An erasure takes part in two passes. A planner or a schedule may read a list just before the first one rewrites it,
and store its copy just after. The second finds that copy.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import ValidationError

from pushahead.cloud.chores import start_chore
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Conflict, deleting
from pushahead.people.erasure.records import Erasure, Erasures, erased_at
from pushahead.people.erasure.search import Progress, search
from pushahead.project.current import current_settings
from pushahead.project.upkeep import migrations_of
from pushahead.values.addresses import ANYONE
from pushahead.values.stored import Value

ERASE = "erase"  # The chore's name.
ERASURES_A_PASS = 2_000  # Bounds memory, and what each task reads before it can start. More take further passes.
COPYING = timedelta(minutes=10)  # Far longer than any handler runs.


class _Checkpoint(Value, frozen=True):
    """It travels in the task that continues the pass."""

    began: datetime
    after: tuple[datetime, str] | None = None  # The pass serves the erasures after this position,
    until: datetime  # and up to this time.
    progress: Progress = Progress()


def start_if_needed(cloud: Cloud) -> None:
    if Erasures(cloud.store).until(cloud.clock.now()).exists():
        start_chore(ERASE, cloud, place="", queue="chores")


def run(cloud: Cloud, *, place: str = "") -> None:
    """Nothing is settled until the end, so if a task is lost the next sweep starts again."""
    if migrations_of(cloud).unfinished(current_settings(cloud)):
        return  # It would miss the records that are not indexed yet.
    now = cloud.clock.now()
    ends_at = cloud.clock.seconds() + WORK_SECONDS
    at = _Checkpoint(began=now, until=now)
    with suppress(ValidationError):  # With no place that we can read, starting over does no harm.
        at = _Checkpoint.model_validate_json(place)
    if not (page := Erasures(cloud.store).until(at.until).found_first(ERASURES_A_PASS, at.after)):
        return
    erasures = [found.record() for found in page]
    erased = erased_at(erasures)
    at = at.but(until=erasures[-1].at)
    for progress in search([*erased, ANYONE], erased, at.progress, cloud):
        at = at.but(progress=progress)
        if cloud.clock.seconds() >= ends_at:
            _continue_at(at, cloud)
            return
    if len(page) == ERASURES_A_PASS:
        _continue_at(_Checkpoint(began=now, after=page[-1].position, until=now), cloud)
    if not at.progress.failed:
        side_by_side(lambda erasure: _settle(erasure, at.began, cloud), erasures)


def _settle(erasure: Erasure, began: datetime, cloud: Cloud) -> None:
    with suppress(Conflict):  # Another pass has it in hand.
        if erasure.swept_at is None:
            cloud.store.save(erasure.but(swept_at=cloud.clock.now()))
        elif began >= erasure.swept_at + COPYING:
            cloud.store.commit(deleting(erasure))


def _continue_at(at: _Checkpoint, cloud: Cloud) -> None:
    start_chore(ERASE, cloud, place=at.model_dump_json(by_alias=True), queue="chores")
