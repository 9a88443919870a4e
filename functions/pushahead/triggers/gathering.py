"""Handles a tick: reads whatever is due, and deals with it a trigger and a commit at a time."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from pushahead.cloud.chores import Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, batched, saving, size_of
from pushahead.triggers.alarms import PUT_OFF, PushBacklog, is_held
from pushahead.triggers.handover import hand_over
from pushahead.triggers.records import DuePushes, Source
from pushahead.triggers.sends import ExpressAllowance

T = TypeVar("T")

PUSHES_A_COMMIT = 350
TRIGGERS_AT_ONCE = 8
CLAIM = timedelta(seconds=20)  # Another tick takes them after this. Should it be too soon, only one commit lands.


def gather(backlog: PushBacklog, cloud: Cloud, *, place: str = "") -> None:
    if is_held(cloud):
        return
    # What was put off can be a whole night's pushes, which is what the budget is for.
    allowance, now, errors = (
        None if backlog is PUT_OFF else ExpressAllowance(cloud),
        cloud.clock.now(),
        list[Exception](),
    )
    due, act = backlog.queries(cloud.store).due(now), partial(_gather_page, allowance, errors)
    if run_jobs(backlog.name, [Job(backlog.name, due, act, by_page=True, page=backlog.page)], cloud, place=place)[1]:
        backlog.set_next_alarm(now, place, cloud)
    for error in errors:
        if isinstance(error, Unavailable):  # The task is tried again.
            raise error


def _gather_page(allowance: ExpressAllowance | None, errors: list[Exception], page: list[Source], cloud: Cloud) -> None:
    by_trigger = defaultdict[str, list[Source]](list)
    for source in page:
        by_trigger[source.trigger].append(source)

    def gather_trigger(name: str) -> None:
        try:
            for some in batched(by_trigger[name], _weight):
                _gather(some, allowance, cloud)
        except Exception as error:  # One trigger's trouble must not keep the others from their time.
            errors.append(error)
            if not isinstance(error, Unavailable):
                log(Event.CHORE_FAILED, error, job="gather", document=f"triggers/{name}")

    side_by_side(gather_trigger, by_trigger, threads=TRIGGERS_AT_ONCE)


def _weight(source: Source) -> int:
    """Its share of a commit, in which its values may be written twice: in a send, and among those put off."""
    return max(len(source.pushes) * COMMIT_BYTES // PUSHES_A_COMMIT, 2 * size_of(saving(source)))


def _gather(listed: list[Source], allowance: ExpressAllowance | None, cloud: Cloud) -> None:
    """For sources of one trigger. Those that are claimed are ours, though they no longer look due."""
    must_claim = isinstance(listed[0], DuePushes)
    if must_claim:
        listed = _with_latest(listed, _is_due, partial(_claim, cloud=cloud), cloud) or []
    _with_latest(
        listed,
        lambda it, now: must_claim or _is_due(it, now),
        partial(hand_over, allowance=allowance, cloud=cloud),
        cloud,
    )


def _with_latest(
    listed: list[Source], is_wanted: Callable[[Source, datetime], bool], step: Callable[[list[Source]], T], cloud: Cloud
) -> T | None:
    """After a Conflict, the step is tried again on those that are still there and wanted."""
    copies = [listed]

    def attempt() -> T | None:
        if copies:
            sources = copies.pop()
        else:
            latest: dict[str, Source] = cloud.store.get_all(type(listed[0]), [it.id for it in listed])
            sources = [it for it in latest.values() if is_wanted(it, cloud.clock.now())]
        return step(sources) if sources else None

    return retrying(attempt)


def _is_due(source: Source, now: datetime) -> bool:
    return source.wake_at is not None and source.wake_at <= now


def _claim(sources: list[Source], cloud: Cloud) -> list[Source]:
    """Ticks overlap when storage is slow. Without this each would repeat the last one's work, and be slower still."""
    return cloud.store.save_all([it.but(wake_at=cloud.clock.now() + CLAIM) for it in sources])
