"""Control groups and goals. Nobody in a control group gets the push, and each person is counted once."""

import math
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from tests.soak.extensions import check_case, each_round, may_skip, option, setup
from tests.support.clock import seconds
from tests.support.product import DAY
from tests.support.triggers import event

PERCENT = 30
GOAL = {"event": "goal_met", "within_seconds": DAY // 2}
LEEWAY = 15  # A push's time is kept only to within a few seconds.
STOPPED = ("CANCELLED", "EXPIRED")


@setup
def keep_notes(history):
    history.state["goals met"] = defaultdict(list)  # Times, by user.


@option
def measured(history, random, version):
    fields = {"control_percent": PERCENT} if random.random() < 0.25 else {}
    if version.addresses[0] in history.devices and random.random() < (0.8 if fields else 0.2):
        fields["goal"] = GOAL
    return replace(version, fields=version.fields | fields)


@each_round
def meet_goals(history):
    """Before their push or after it, and some more than once."""
    versions = [it.promise.version for it in history.cases if it.promise and "goal" in it.promise.version.fields]
    users = sorted({history.user_of(address) for it in versions for address in it.addresses} - {None})
    users = [it for it in users if history.random.random() < 0.2]
    return [partial(_tell, history, users)] if users else []


def _tell(history, users):
    now = history.clock.seconds()
    at = datetime.fromtimestamp(now, UTC).isoformat()
    history.ok("POST", "/v1/events", {"events": [event(GOAL["event"], it, id=at, at=at) for it in users]})
    for user in users:
        history.state["goals met"][user].append(now)


@may_skip("CONTROL")
def it_has_a_control_group(history, case, address):
    return "control_percent" in case.promise.version.fields


def _people(history, results):
    return {history.user_of(it["address"]) or it["address"] for it in results}


@check_case
def a_share_of_whole_people_is_held_back(history, case):
    if "control_percent" not in case.promise.version.fields:
        return
    results = history.final_results(case)
    held = _people(history, [it for it in results if it["reason"] == "CONTROL"])
    got = {history.user_of(it.address) or it.address for it in history.requests[case.name]}
    assert held.isdisjoint(got), f"in the control group, and sent it: {held & got}"
    if not any(it["reason"] in (*STOPPED, "TIME_PASSED") for it in results):
        people, share = len(_people(history, results)), PERCENT / 100
        spread = math.sqrt(people * share * (1 - share))
        assert abs(len(held) - people * share) <= 6 * spread, f"{len(held)} of {people} were held back"
    history.count("people in control groups", len(held))


@check_case
def a_goal_counts_each_person_once(history, case):
    version, shown = case.promise.version, case.promise.final
    if "goal" not in version.fields or not shown["started_at"]:
        return
    counted = history.get(case.promise.id)["goal_results"]
    assert counted["final"], f"it is not final two days later: {counted}"
    results = [it for it in history.final_results(case) if history.user_of(it["address"])]
    held = [it for it in results if it["reason"] == "CONTROL"]
    if "control_percent" in version.fields:
        others = [it for it in results if it["reason"] != "CONTROL"]
        # The results don't say whether the turn had come of someone who was skipped, or held back from a stopped push.
        is_whole = shown["status"] not in ("cancelled", "expired") and "local_time" not in version.delivery
        tried = [it for it in others if it["outcome"] != "skipped" or is_whole]
        groups = {"sent": (tried, others), "control": (held if is_whole else [], held)}
    else:
        reached = [it for it in results if it["outcome"] in ("accepted", "unknown")]
        groups = {"sent": (reached, reached)}
    start, end, times = seconds(shown["started_at"]), seconds(shown["finished_at"]), history.state["goals met"]
    for name, group in groups.items():
        surely, perhaps = (_people(history, it) for it in group)
        assert len(surely) <= counted[name]["people"] <= len(perhaps), f"{name} has {surely} to {perhaps}: {counted}"
        least = sum(any(end + LEEWAY <= at <= start + GOAL["within_seconds"] for at in times[it]) for it in surely)
        most = sum(any(at >= start - LEEWAY for at in times[it]) for it in perhaps)
        assert least <= counted[name]["converted"] <= most, f"{least} to {most} in {name} converted: {counted}"
        history.count("conversions", counted[name]["converted"])
    history.count("pushes with a goal")
