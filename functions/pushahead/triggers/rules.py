"""What an event does to the push that its user is waiting for. Nothing here touches storage."""

from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import Field

from pushahead.values.errors import Json
from pushahead.values.stored import Stored


class Timing(Stored, frozen=True):
    """The part of a trigger that says which events lead to a push, and when."""

    on: str
    after_seconds: int | None = None
    digest_seconds: int | None = None
    unless: tuple[str, ...] = ()
    once: bool = False

    @property
    def keeps_state(self) -> bool:
        """Whether an event's effect depends on the user's earlier ones."""
        return bool(self.after_seconds or self.digest_seconds)


def source_of(series: str, timing: Timing) -> str:
    """It changes when a trigger is deleted and made again, or given another event. Older pushes are then dropped."""
    return f"{series}/{timing.on}"


class Push(Stored, frozen=True):
    """One push to one user, from its event until it is part of a send."""

    user_id: str = Field(repr=False)
    key: str = Field("", repr=False)
    source: str  # Its trigger's, when the event came.
    at: datetime  # When the latest event happened.
    values: Json = Field(default_factory=dict, repr=False)
    count: int = 1
    received_at: datetime
    due_at: datetime  # Its expiry counts from here. An event that is told late may be past it.
    is_too_old: bool = False  # For a digest, in which it would be news again. It is only counted.
    was_put_off: bool = False
    is_second_look: bool = False  # The user had no device at the first.

    @property
    def fell_due_at(self) -> datetime:
        return max(self.due_at, self.received_at)


class State(Stored, frozen=True):
    """Where one user stands with one trigger and key."""

    push: Push | None = None
    period_ends: datetime | None = None  # Of a digest. Events until then are pushed together at that time.
    was_sent: bool = False  # For `once`. Only the state that has no key says so.


class Effect(NamedTuple):
    state: State
    due_now: tuple[Push, ...] = ()


def after_event(state: State, push: Push, timing: Timing) -> Effect:
    """`push` is what the event would be by itself, with no wait."""
    if timing.once and state.was_sent:
        return Effect(state)
    if state.push and state.push.source != push.source:
        state = State(was_sent=state.was_sent)
    if timing.after_seconds:
        waiting = push.but(due_at=push.at + timedelta(seconds=timing.after_seconds))
        return Effect(state if state.push and state.push.at > push.at else state.but(push=waiting))
    return _in_digest(state, push, timing) if timing.digest_seconds else Effect(state, (push,))


def _in_digest(state: State, push: Push, timing: Timing) -> Effect:
    now, due_now = push.received_at, tuple[Push, ...]()
    if state.push and state.push.due_at <= now:
        # Were it added to, a stream of events could keep whoever is gathering it from ever committing.
        due_now = (state.push,)
        state = after_push(state, timing, now)
    whole_period = now + timedelta(seconds=timing.digest_seconds or 0)
    if not (ends := state.push.due_at if state.push else state.period_ends) or ends <= now:
        return Effect(state.but(period_ends=whole_period), (push,))
    if not (state.push and state.push.was_put_off):
        ends = min(ends, whole_period)  # The trigger may have been edited.
    return Effect(state.but(push=joined(state.push, push).but(due_at=ends), period_ends=ends), due_now)


def joined(waiting: Push | None, push: Push) -> Push:
    """One digest for both."""
    if waiting is None or waiting.source != push.source:
        return push
    latest = push if push.at >= waiting.at else waiting
    return latest.but(count=waiting.count + push.count, was_put_off=waiting.was_put_off or push.was_put_off)


def after_push(state: State, timing: Timing | None, now: datetime) -> State:
    """Once its push has fallen due. The periods keep their rhythm, unless it was over a whole one late."""
    if not (state.push and timing and timing.digest_seconds):
        return state.but(push=None, period_ends=None)
    period = timedelta(seconds=timing.digest_seconds)
    ends = state.push.due_at + period
    return state.but(push=None, period_ends=ends if ends > now else now + period)
