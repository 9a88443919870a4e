"""Whether later events have made a push pointless.

The stored events decide, so the order in which calls arrive plays no part. They are asked when the push falls due, and
again as it is sent. Clearing a wait as soon as it is called off only keeps the counts and a person's page up to date.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple, Self

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import in_commits
from pushahead.reservations.totals import adding
from pushahead.triggers.listeners import Listener
from pushahead.triggers.records import Event, Events, Wait, Waits, key_hash, subject_of
from pushahead.triggers.rules import Push, calls_off
from pushahead.triggers.trigger import todays_totals


class Cause(NamedTuple):
    """The event behind a push."""

    user_id: str
    key: str
    at: datetime

    @classmethod
    def of(cls, push: Push) -> Self:
        return cls(push.user_id, push.key, push.at)

    @property
    def about(self) -> str:
        return key_hash(self.key)


def called_off(causes: Collection[Cause], unless: Sequence[str], cloud: Cloud) -> set[Cause]:
    later = _events_since(causes, unless, cloud)
    return {
        it for it in causes if any(calls_off(event.about, event.at, it.about, it.at) for event in later[it.user_id])
    }


def superseded(causes: Collection[Cause], on: str, cloud: Cloud) -> set[Cause]:
    """Those whose wait a newer event has restarted. It costs a read for each, since it finds their own events too."""
    later = _events_since(causes, [on], cloud)
    return {it for it in causes if any(event.about == it.about and event.at > it.at for event in later[it.user_id])}


def _events_since(causes: Iterable[Cause], names: Sequence[str], cloud: Cloud) -> dict[str, list[Event]]:
    """By user."""
    users, earliest = dict[str, str](), dict[str, datetime]()
    for cause in causes:
        for subject in (subject_of(cause.user_id, name) for name in names):
            users[subject], earliest[subject] = cause.user_id, min(cause.at, earliest.get(subject, cause.at))
    found = defaultdict[str, list[Event]](list)
    for event in Events(cloud.store).since(earliest):
        found[users[event.subject]].append(event)
    return found


def clear_called_off(waits: Iterable[Wait], listener: Listener, cloud: Cloud) -> None:
    """For waits of one trigger."""
    for some in in_commits(it for it in waits if it.state.push):
        retrying(partial(_clear, [some], [it.id for it in some], listener, cloud))


def _clear(copies: list[list[Wait]], ids: list[str], listener: Listener, cloud: Cloud) -> None:
    waits = copies.pop() if copies else Waits(cloud.store).get_all(ids).values()
    causes = {Cause.of(push): wait for wait in waits for push in wait.pushes}
    if over := [causes[it] for it in called_off(causes, listener.timing.unless, cloud)]:
        counting = adding(todays_totals(listener.series, cloud), {"called_off": len(over)}, cloud)
        cloud.store.commit(*(it.but(state=it.state.but(push=None)).storing() for it in over), *counting)
