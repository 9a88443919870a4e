"""Schedules that run each minute. Each run is made once, in its time, and never for a minute that fell in a pause."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from tests.soak.extensions import check_history, each_round, setup, unfinished, upcoming
from tests.support.clock import seconds
from tests.support.product import MINUTE
from tests.support.reservations import ALL
from tests.support.schedules import schedule_body

MINUTES = 8  # For which each runs.


@dataclass
class Schedule:
    name: str
    id: str
    last_run: float
    pauses: list[list[float]] = field(default_factory=list)  # From each acknowledgement until it was asked to resume.


@setup
def make_schedules(history):
    last_run = (history.clock.seconds() // MINUTE + MINUTES) * MINUTE
    until = datetime.fromtimestamp(last_run + MINUTE / 2, UTC).isoformat()
    history.state["schedules"] = []
    for name in ("schedule-steady", "schedule-paused"):
        message = {"notification": {"title": "News"}, "data": {"booking": name}}  # Each run has its own tag.
        body = schedule_body("* * * * *", "UTC", until=until, message=message, to={"tokens": [f"ok-{name}"]})
        history.state["schedules"].append(Schedule(name, history.ok("POST", "/v1/schedules", body)["id"], last_run))
        history.keep_alive(f"ok-{name}")


@each_round
def pause_or_resume(history):
    return [partial(_switch, history, history.state["schedules"][-1])] if history.random.random() < 0.5 else []


def _switch(history, schedule):
    is_paused, began = schedule.pauses and schedule.pauses[-1][1] == math.inf, history.clock.seconds()
    status, reply = history.ask("POST", f"/v1/schedules/{schedule.id}/{'resume' if is_paused else 'pause'}")
    assert status == 200 or reply["code"] == "finished", f"{schedule} got {status}: {reply}"
    if is_paused:
        schedule.pauses[-1][1] = began
    elif status == 200 and reply["status"] == "paused":
        schedule.pauses.append([history.clock.seconds(), math.inf])


@upcoming
def last_runs(history):
    return [it.last_run for it in history.state["schedules"]]


def _runs(history, schedule):
    runs = history.items(f"{ALL}?schedule_id={schedule.id}")
    history.other_ids.update(it["id"] for it in runs)
    return runs


@unfinished
def runs_that_are_due(history):
    schedules = [it for it in history.state["schedules"] if it.last_run <= history.clock.seconds()]
    active = [it for it in schedules if history.ok("GET", f"/v1/schedules/{it.id}")["status"] == "active"]
    return active + history.unfinished([run for it in history.state["schedules"] for run in _runs(history, it)])


@check_history
def each_run_is_made_once_and_in_its_time(history):
    for schedule in history.state["schedules"]:
        runs, requests = _runs(history, schedule), history.requests[schedule.name]
        times, story = [seconds(it["send_at"]) for it in runs], f"{schedule}, {runs}"
        assert len(set(times)) == len(times), f"a run was made twice: {story}"
        assert all(at % MINUTE == 0 and at <= schedule.last_run for at in times), f"a run out of its time: {story}"
        assert schedule.pauses or schedule.last_run in times, f"the last run was lost: {story}"
        assert not any(start < at < end for at in times for start, end in schedule.pauses), f"run in a pause: {story}"
        first_tries = {it.tag: it.at for it in reversed(requests)}
        assert all(due <= at for due, at in zip(times, sorted(first_tries.values()), strict=False)), f"early: {story}"
        arrivals = Counter(it.tag for it in requests if it.status == 200)
        accepted, unknown = (sum(it["counts"][outcome] for it in runs) for outcome in ("accepted", "unknown"))
        assert accepted <= len(arrivals) <= accepted + unknown, f"{len(arrivals)} arrived: {story}"
        ids = [schedule.id, *(it["id"] for it in runs)]
        losses = history.cut_off[schedule.name] + sum(history.lost_workers[it] for it in ids)
        assert arrivals.total() - len(arrivals) <= losses, f"repeated, with {losses} losses: {story}"
        history.count("runs of schedules", len(runs))
