"""Properties of waits and digests, over random histories."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.triggers.rules import Push, State, Timing, after_event, after_push

START = datetime(2030, 1, 1, tzinfo=UTC)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def at(seconds):
    return START + timedelta(seconds=seconds)


def push(happened, received):
    return Push(
        user_id="ann",
        source="e",
        at=at(happened),
        received_at=at(received),
        due_at=at(happened),
        values={"n": happened},
    )


@seeded
@given(st.lists(st.integers(0, 500), min_size=1, max_size=12))
def test_whatever_the_order_the_latest_event_is_the_one_that_waits(times):
    state = State()
    for happened in times:
        state, due_now = after_event(state, push(happened, 500), Timing(on="e", after_seconds=3_600))
        assert not due_now
    assert (state.push.values, state.push.due_at) == ({"n": max(times)}, at(max(times) + 3_600))


@seeded
@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 50), st.booleans()), min_size=1, max_size=25))
def test_a_digest_counts_each_event_once_and_never_pushes_twice_in_a_period(steps):
    timing, state, now, sent = Timing(on="e", digest_seconds=60), State(), 100, []
    for gap, late, tick_came in steps:
        now += gap
        if tick_came and state.push and state.push.due_at <= at(now):
            sent.append(state.push)
            state = after_push(state, timing, at(now))
        state, due_now = after_event(state, push(now - late, now), timing)
        sent += due_now
        assert not state.push or at(now) < state.push.due_at <= at(now + 60)
    sent += filter(None, [state.push])

    assert sum(it.count for it in sent) == len(steps)
    assert all(later.fell_due_at - earlier.fell_due_at >= timedelta(seconds=60) for earlier, later in pairwise(sent))
