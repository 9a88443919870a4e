"""Each of a schedule's runs is made once, whatever else goes on."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

import pytest

from pushahead.local.faults import Fault
from pushahead.values.zones import zone
from tests.support.clock import days, go_to, hours, skip_to, start_of_day
from tests.support.faults import once, writes_to
from tests.support.product import DAY
from tests.support.reservations import arrivals
from tests.support.schedules import planned_times, schedule


@pytest.mark.parametrize(
    ("hour", "minute", "name", "month", "span"),
    [(18, 0, "Asia/Tokyo", 1, 31), (2, 30, "America/New_York", 3, 15), (2, 30, "America/New_York", 11, 8)],
)
@pytest.mark.slow
def test_there_is_one_send_a_day_past_the_window_and_through_both_clock_changes(
    product, hour, minute, name, month, span
):
    first = start_of_day(product, month, 1)
    schedule(product, f"{minute} {hour} * * *", name)
    product.local.scheduler.enabled = False  # Each run enqueues the next one's task, with no need of the sweep.
    product.local.advance(span * DAY)  # Not over HTTP, whose timeout a slow machine would reach.
    walls = [(first + days(n)).replace(hour=hour, minute=minute, tzinfo=zone(name)) for n in range(span)]
    assert arrivals(product) == {"ok-1": [wall.astimezone(UTC) for wall in walls]}


@pytest.mark.stand_in
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_however_chores_tasks_failures_and_edits_interleave(product, seed):
    random, local, day = Random(seed), product.local, start_of_day(product)
    path, delivered = schedule(product, "0 * * * *", "UTC"), []

    def deliver():
        delivered.extend(local.tasks.waiting())
        if delivered:  # Early, on time, or for a second time.
            local.dispatcher.deliver(random.choice(delivered[-4:]))

    def edit(changes):
        assert product.call("PATCH", path, changes).status_code in (200, 503)

    troubles = [
        *[deliver] * 3,
        local.tasks.lose_all,
        local.scheduler.run_sweep,
        local.scheduler.run_repair,
        partial(edit, {"name": "edited"}),
        partial(edit, {"to": {"tokens": ["ok-1"]}}),
        partial(edit, {"cron": "0 0-23 * * *"}),
        partial(edit, {"cron": "0 * * * *"}),
    ]
    runs = [day + hours(n) for n in range(1, 7)]
    for run in runs:
        local.faults.decide = lambda rpc, request: random.choice([Fault.BEFORE, Fault.AFTER, *[None] * 14])
        for moment in (run - timedelta(minutes=5), run):
            skip_to(product, moment)
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(lambda trouble: trouble(), random.choices(troubles, k=6)))
        local.faults.decide = lambda rpc, request: None
        product.advance(600)
        product.advance(600)
    assert planned_times(product) == runs
    assert [moment.hour for moment in arrivals(product)["ok-1"]] == [run.hour for run in runs]

    skip_to(product, runs[-1] + hours(1))
    for task in local.tasks.waiting():  # Spare tasks die out unless they run side by side.
        local.dispatcher.deliver(task)
    product.advance(600)
    assert len(local.tasks.waiting()) == 1


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("method", "verb", "titles"), [("PATCH", "", ["New"]), ("POST", "/pause", []), ("DELETE", "", [])]
)
def test_a_change_that_races_the_making_of_a_run_wins(product, method, verb, titles):
    day, path = start_of_day(product), schedule(product)
    body = {"message": {"notification": {"title": "New"}}}
    raced = once(product, partial(writes_to, "reservations"), lambda: product.ok(method, path + verb, body) and None)
    go_to(product, day + hours(10))
    assert raced()
    assert [item["message"]["notification"]["title"] for item in product.fcm.inbox()] == titles


def test_a_run_is_not_made_again_after_its_retention(product):
    day = start_of_day(product)
    product.settings(retention_days=1)
    path = schedule(product, "0 18 10 1 *", delivery={"expires_after_seconds": 30 * DAY})
    (task,) = product.local.tasks.waiting()
    go_to(product, day + days(4))
    product.local.dispatcher.deliver(task)
    (next_run, *_) = product.ok("PATCH", path, {"cron": "0 18 10 1,2 *"})["next_runs"]
    product.advance(DAY)
    assert (product.seen(), datetime.fromisoformat(next_run).month) == ({"ok-1": 1}, 2)
