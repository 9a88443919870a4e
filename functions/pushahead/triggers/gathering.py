"""Turns whatever is due into sends. One commit makes the sends and takes their pushes away, so each goes once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from pushahead.cloud.chores import FAILED, Job, run_jobs
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import save_all_and_enqueue
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import COMMIT_BYTES, Write, batched, deleting, saving, size_of
from pushahead.reservations.timetable import lifetime
from pushahead.reservations.totals import adding
from pushahead.triggers.alarms import AT_ONCE, PushBacklog, is_held
from pushahead.triggers.records import DuePushes, Wait
from pushahead.triggers.resolving import resolve
from pushahead.triggers.rules import Push, State, after_push
from pushahead.triggers.sends import Addressed, ExpressAllowance, NewSend, new_send
from pushahead.triggers.trigger import Trigger, todays_totals
from pushahead.values.times import WINDOW

Source = DuePushes | Wait
T = TypeVar("T")

PUSHES_A_COMMIT = 400
TRIGGERS_AT_ONCE = 8
SECOND_LOOK = timedelta(minutes=1)  # Sign-up and registration often race.
# A send has each user once, so a burst for one user takes several. The rest wait, which keeps under FCM's limit too.
SENDS_A_COMMIT, REST_AFTER = 10, timedelta(seconds=5)
CLAIM = timedelta(seconds=20)  # Another tick takes them after this. Should it be too soon, only one commit lands.
RETRY_AFTER = timedelta(seconds=5)
# A send has one expiry, that of its earliest push. None loses more than one part in this many of its own.
EXPIRY_STEPS = 20


def gather(backlog: PushBacklog, cloud: Cloud, *, place: str = "") -> None:
    if is_held(cloud):
        return
    now, due = cloud.clock.now(), backlog.queries(cloud.store).due
    act = partial(_gather_page, ExpressAllowance(cloud))
    done, complete = run_jobs(
        backlog.name, [Job(backlog.name, due(now), act, by_page=True, page=backlog.page)], cloud, place=place
    )
    if FAILED in done:
        backlog.set_alarm(cloud.clock.now() + RETRY_AFTER, cloud)
    if complete and (following := backlog.first_due(now + WINDOW, cloud, after=now)):
        backlog.set_alarm(following, cloud)


def _gather_page(allowance: ExpressAllowance, page: list[Source], cloud: Cloud) -> None:
    by_trigger = defaultdict[str, list[Source]](list)
    for source in page:
        by_trigger[source.trigger].append(source)

    def gather_trigger(sources: list[Source]) -> Exception | None:
        try:
            for some in batched(sources, _weight):
                _gather(some, allowance, cloud)
        except Exception as error:  # One trigger's trouble must not keep the others from their time.
            return error
        return None

    for error in filter(None, side_by_side(gather_trigger, by_trigger.values(), threads=TRIGGERS_AT_ONCE)):
        raise error


def _weight(source: Source) -> int:
    """Its share of a commit, in which its values may be written twice: in a send, and among those put off."""
    return max(len(source.pushes) * COMMIT_BYTES // PUSHES_A_COMMIT, 2 * size_of(saving(source)))


def _gather(listed: list[Source], allowance: ExpressAllowance, cloud: Cloud) -> None:
    """For sources of one trigger. Those that are claimed are ours, though they no longer look due."""
    must_claim = isinstance(listed[0], DuePushes)
    if must_claim:
        listed = _with_latest(listed, _is_due, partial(_claim, cloud=cloud), cloud) or []
    _with_latest(
        listed, lambda it, now: must_claim or _is_due(it, now), partial(_commit, allowance, cloud=cloud), cloud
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


def _commit(allowance: ExpressAllowance, sources: list[Source], cloud: Cloud) -> None:
    """Raises Conflict."""
    now, name = cloud.clock.now(), sources[0].trigger
    if (trigger := cloud.store.get(Trigger, name)) is None:
        cloud.store.commit(*_taking(sources, None, {}, now))
        return
    resolved, totals = (
        resolve(trigger, [push for it in sources for push in it.pushes], cloud),
        todays_totals(trigger.series, cloud),
    )
    sends, rest, size = list[NewSend](), list[Push](), 0
    for group in _groups(resolved.ready, trigger, now):
        if len(sends) < SENDS_A_COMMIT and size < COMMIT_BYTES:
            sends.append(new_send(trigger, group, cloud, read_at=now, totals=totals, allowance=allowance))
            size += sum(map(size_of, [saving(sends[-1].reservation), *sends[-1].writes]))
            resolved.counts.update(sends[-1].reservation.totalled)
        else:
            rest += [it.push for it in group]
    put_off = [
        *DuePushes.holding(name, rest, now + REST_AFTER, cloud),
        *DuePushes.holding(name, resolved.without_device, now + SECOND_LOOK, cloud),
    ]
    unsent = {it.user_id for it in rest}
    marks = {it.id: it for user_id, it in resolved.marks.items() if user_id not in unsent}
    writes = [*_taking(sources, trigger, marks, now), *map(saving, put_off), *adding(totals, resolved.counts, cloud)]
    if sends:
        save_all_and_enqueue(
            [it.reservation for it in sends], cloud, *writes, *(write for it in sends for write in it.writes)
        )
    else:
        cloud.store.commit(*writes)
    if put_off:
        AT_ONCE.try_to_set_alarm(put_off[0].wake_at, cloud)


def _groups(ready: Sequence[Addressed], trigger: Trigger, now: datetime) -> list[list[Addressed]]:
    """Those that can share a send: different users, who are about as late as each other. The freshest come first."""
    groups, turns = defaultdict[tuple[int, int], list[Addressed]](list), Counter[tuple[int, str]]()
    step = timedelta(seconds=trigger.booking.delivery.expires_after_seconds) / EXPIRY_STEPS
    for it in ready:
        lateness = min(now - it.push.due_at, lifetime(trigger.booking) + step) // step
        groups[turns[lateness, it.push.user_id], lateness].append(it)
        turns[lateness, it.push.user_id] += 1
    return [groups[key] for key in sorted(groups)]


def _taking(sources: Sequence[Source], trigger: Trigger | None, marks: dict[str, Wait], now: datetime) -> list[Write]:
    """The writes that take their pushes away, and that note who has had the only one that they may get."""
    timing, own = trigger.timing if trigger else None, [it for it in sources if isinstance(it, Wait)]
    waits = {it.id: it.but(state=after_push(it.state, timing, now)) for it in own}
    waits |= {id: waits.get(id, it).but(state=State(was_sent=True)) for id, it in marks.items()}
    return [*(deleting(it) for it in sources if isinstance(it, DuePushes)), *(it.storing() for it in waits.values())]
