"""Handles a tick: reads whatever is due, and deals with it a trigger and a commit at a time."""

from collections import defaultdict
from datetime import timedelta
from functools import partial

from pushahead.cloud.chores import Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import COMMIT_BYTES, batched, saving, size_of
from pushahead.triggers.alarms import PUT_OFF, PushBacklog, is_held
from pushahead.triggers.handover import hand_over
from pushahead.triggers.records import DuePushes, Source
from pushahead.triggers.sends import ExpressAllowance

PUSHES_A_COMMIT = 350
TRIGGERS_AT_ONCE = 8
CLAIM = timedelta(seconds=20)  # Another tick takes them after this. Should it be too soon, only one commit lands.


def gather(backlog: PushBacklog, cloud: Cloud, *, place: str = "") -> None:
    if is_held(cloud):
        return
    # What was put off can be a whole night's pushes, which is what the budget is for.
    allowance = None if backlog is PUT_OFF else ExpressAllowance(cloud)
    now, errors = cloud.clock.now(), list[Exception]()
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

    def hand_over_ours(latest: list[Source]) -> None:
        if ours := latest if must_claim else _still_due(latest, cloud):
            hand_over(ours, allowance=allowance, cloud=cloud)

    if must_claim:
        listed = cloud.store.act_on_all(listed, lambda latest: _claim(latest, cloud))
    if listed:
        cloud.store.act_on_all(listed, hand_over_ours)


def _still_due(sources: list[Source], cloud: Cloud) -> list[Source]:
    now = cloud.clock.now()
    return [it for it in sources if it.wake_at and it.wake_at <= now]


def _claim(sources: list[Source], cloud: Cloud) -> list[Source]:
    """Ticks overlap when storage is slow. Without this each would repeat the last one's work, and be slower still."""
    claimed = [it.but(wake_at=cloud.clock.now() + CLAIM) for it in _still_due(sources, cloud)]
    return cloud.store.save_all(claimed) if claimed else []
