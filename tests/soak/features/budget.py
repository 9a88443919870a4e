"""All bulk sends together stay under the cap, and from each rest on they stay under the ramp."""

from bisect import bisect_left
from itertools import pairwise

from pushahead.reservations.bookings import MAX_EXPRESS
from tests.soak.extensions import check_history, setup
from tests.support.rates import assert_never_ahead_of

# Caps and ramps. The low ones hold even a busy machine back, and the high ones let it meet more faults.
BUDGETS = [(150, 0), (600, 20), (6_000, 0), (6_000, 0), (9_000, 10)]
BUNCHING_SECONDS = 2  # On a busy machine, this many seconds' requests may arrive together.
PROBES = 10  # During an outage, this many requests go at once outside the ramp.


@setup
def choose_a_budget(history):
    random = history.random
    cap, ramp = random.choice(BUDGETS)
    history.settings(max_per_second=cap, ramp_seconds=ramp, max_workers=random.choice([3, 8, 12]))
    history.largest_send = min(history.largest_send, cap // 2)  # The budget is spent in real time.
    history.state["budget"] = {"cap": cap, "step": cap / (ramp or 1)}


def _is_bulk(version):
    few = version.addresses if version.is_listed else version.to.get("users")
    return not few or len(few) > MAX_EXPRESS


@check_history
def each_providers_budget_is_kept(history):
    bulk = [case for case in history.cases if case.promise and _is_bulk(case.promise.version)]
    requests = [it for case in bulk for it in history.requests[case.name]]
    # A request whose token is refused goes again at once with a fresh one, so the two count as one.
    for provider, stale in (("FCM", 401), ("APNs", 403)):
        _is_kept(history, sorted(it.at for it in requests if it.provider == provider and it.status != stale))


def _is_kept(history, arrivals):
    cap, excess = history.state["budget"]["cap"], 0
    for before, at in pairwise(arrivals):
        excess = max(0, excess - (at - before) * cap) + 1
        assert excess <= cap * BUNCHING_SECONDS, f"{excess:.0f} requests over the cap at {at - history.rests[0]:.2f} s"
    for rest in history.rests:
        since = [at - rest for at in arrivals[bisect_left(arrivals, rest) + PROBES :] if at < rest + 60]
        assert_never_ahead_of(since, **history.state["budget"])
