"""The triggered pushes that one person is waiting for: those not yet due, and those that a send is holding."""

from datetime import datetime
from typing import NamedTuple

from pushahead.audiences.recipient_search import find_recipients
from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import all_at_once, side_by_side
from pushahead.people.views import WaitingPush
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.triggers.calling_off import Cause, called_off, superseded
from pushahead.triggers.listeners import triggers_in_use
from pushahead.triggers.records import AllPutOffPushes, PutOffPushes, Wait, Waits
from pushahead.triggers.sends import cause_at
from pushahead.triggers.trigger import Trigger, Triggers
from pushahead.values.addresses import short_hash

MOST_WAITS = 1_000
MOST_SHARED = 100  # Documents that hold other people's pushes too.


class _Ahead(NamedTuple):
    cause: Cause
    due_at: datetime


def waiting_for(user_id: str, cloud: Cloud) -> list[WaitingPush]:
    """Soonest first."""
    if not triggers_in_use(cloud):
        return []
    hashed = short_hash(user_id)
    waits, put_off, sends = all_at_once(
        lambda: Waits(cloud.store).of_users([hashed]).first(MOST_WAITS),
        lambda: AllPutOffPushes(cloud.store).of_users([hashed]).first(MOST_SHARED),
        lambda: [it for it in Reservations(cloud.store).unfinished_reaching(hashed).first(MOST_SHARED) if it.totals],
    )
    names = {it.trigger for it in (*waits, *put_off) if it.pushes} | {it.trigger for it in sends}
    triggers = Triggers(cloud.store).get_all(names).values()
    found = side_by_side(lambda it: _of_trigger(it, user_id, [*waits, *put_off], sends, cloud), triggers)
    return sorted((it for some in found for it in some), key=lambda it: (it.due_at, it.trigger, it.key or ""))


def _of_trigger(
    trigger: Trigger, user_id: str, stored: list[Wait | PutOffPushes], sends: list[Reservation], cloud: Cloud
) -> list[WaitingPush]:
    timing, stored = trigger.timing, [it for it in stored if it.trigger == trigger.id]
    if timing.once and any(isinstance(it, Wait) and it.state.was_sent for it in stored):
        stored = []
    pushes = (push for it in stored for push in it.pushes if (push.user_id, push.source) == (user_id, trigger.source))
    ahead = [_Ahead(Cause.of(it), it.due_at) for it in pushes]
    held = [it for send in sends if send.trigger == trigger.id and send.is_open for it in _held(send, user_id, cloud)]
    # With `once`, a push that is part of a send has used up the user's only one, so nothing replaces it.
    restartable = (ahead if timing.once else ahead + held) if timing.after_seconds else []
    ahead = ahead + held
    over = called_off([it.cause for it in ahead], timing.unless, cloud)
    over |= superseded([it.cause for it in restartable], timing.on, cloud)
    return [
        WaitingPush(trigger=trigger.id, key=cause.key or None, due_at=at) for cause, at in ahead if cause not in over
    ]


def _held(send: Reservation, user_id: str, cloud: Cloud) -> list[_Ahead]:
    """Once, for the first of their devices that is still to be tried."""
    untried = [
        (shard.wake_at, shard.chunk, index)
        for shard, index, *_ in find_recipients(send, user_id, (), cloud)
        if shard.wake_at and shard.state_of(index).due is not None and not shard.state_of(index).attempts
    ]
    for due_at, chunk, index in sorted(untried)[:1]:
        if cause := cause_at(read_chunk(chunk, cloud), index):
            return [_Ahead(cause, due_at)]
    return []
