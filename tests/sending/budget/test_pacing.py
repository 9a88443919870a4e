"""The budget as FCM sees it. These check only what a slow machine can't upset; the benchmark checks the rest."""

import json
import time
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from pushahead.reservations.reservation import Reservation
from tests.support.faults import once, writes_to
from tests.support.product import DAY, HOUR, MINUTE, tokens, until
from tests.support.rates import assert_never_ahead_of
from tests.support.reservations import starts_at
from tests.support.tasks import body_of


def test_max_in_flight_is_never_exceeded_and_connections_are_reused(product):
    product.settings(ramp_seconds=0, max_workers=1, max_in_flight=50)
    product.fcm.latency = 0.1
    ids = [product.book(tokens(150, start=start)) for start in (0, 150)]
    product.advance(MINUTE)
    assert [product.counts(id) for id in ids] == [{"accepted": 150}] * 2
    assert product.fcm.peak_open == 50
    assert product.fcm.connections <= 2


def test_more_reservations_than_workers_all_go_with_ten_at_a_time(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_workers=1, max_in_flight=10)
    product.fcm.latency = 0.02
    ids = [product.book(tokens(30, start=30 * n)) for n in range(6)]
    assert [product.finished(id)["counts"]["accepted"] for id in ids] == [30] * 6
    assert product.fcm.peak_open == 10


@pytest.mark.slow
def test_a_worker_that_cannot_keep_up_is_joined_by_others(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_workers=3, max_in_flight=40)
    product.fcm.latency = 0.1
    product.book(tokens(20_000))
    until(lambda: product.fcm.peak_open > 80)
    assert product.fcm.peak_open <= 120
    assert set(product.seen().values()) == {1}


def test_a_send_within_one_workers_reach_uses_one_task(product):
    product.settings(ramp_seconds=0, max_per_second=100)
    id = product.book(tokens(300))
    product.advance(MINUTE)
    assert product.counts(id) == {"accepted": 300}
    assert len(product.events("send.turn")) == 1


@pytest.mark.slow
def test_a_spare_task_that_finds_enough_workers_leaves_no_other(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_per_second=100, max_workers=1)
    id = product.book(tokens(7_500))
    until(lambda: product.fcm.requests)
    [task] = product.local.tasks.waiting()
    body = json.dumps(body_of(task) | {"task": "spare"}).encode()
    assert product.local.dispatcher.deliver(replace(task, name=f"{task.name}-spare", body=body)) < 300
    assert [it.name for it in product.local.tasks.waiting()] == [task.name]
    product.settings(max_per_second=9_000)
    assert product.finished(id)["counts"]["accepted"] == len(product.fcm.requests) == 7_500


@pytest.mark.slow
def test_high_priority_draws_first(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_per_second=100)
    product.book(tokens(5_000))
    until(lambda: product.fcm.requests)
    product.finished(product.book(tokens(300, "high"), delivery={"priority": "high"}))
    kinds = [arrival.address[:4] == "high" for arrival in product.fcm.requests]
    first, last = kinds.index(True), len(kinds) - kinds[::-1].index(True)
    assert kinds[first:last].count(False) < 100


def test_express_sends_do_not_wait_behind_bulk_ones(start_product):
    product = start_product(background=True)
    product.settings(max_per_second=1, max_workers=1)
    bulk = product.book(tokens(1_000))
    assert product.finished(product.book(tokens(10, start=1_000)))["counts"]["accepted"] == 10
    assert product.get(bulk)["counts"]["pending"] > 900


@pytest.mark.parametrize("count", [8, 100])
@pytest.mark.slow
def test_a_reservations_own_ceiling_holds(product, count):
    product.settings(ramp_seconds=0)
    id = product.book(tokens(count), 1, delivery={"max_per_second": count // 2})
    began = starts_at(product, id).timestamp()
    product.advance(MINUTE)
    assert product.counts(id) == {"accepted": count}
    assert_never_ahead_of([arrival.at - began for arrival in product.fcm.requests], cap=count // 2, step=count)


@pytest.mark.parametrize(("count", "spread"), [(200, 600), (10, DAY)])
@pytest.mark.slow
def test_a_slow_spread_goes_evenly_by_task(product, count, spread):
    id = product.book(tokens(count), 10, delivery={"spread_seconds": spread})
    began = starts_at(product, id).timestamp()
    product.advance(spread + MINUTE)
    fifths = Counter(int((arrival.at - began + 0.5) * 5 // spread) for arrival in product.fcm.requests)
    assert sorted(fifths) == [0, 1, 2, 3, 4]
    assert all(abs(sent - count / 5) <= count / 20 for sent in fifths.values())


@pytest.mark.slow
def test_a_fast_spread_is_never_ahead_of_its_pace(product):
    product.settings(ramp_seconds=0)
    id = product.book(tokens(3_000), 1, delivery={"spread_seconds": 5})
    began = starts_at(product, id).timestamp()
    product.advance(MINUTE)
    assert product.counts(id) == {"accepted": 3_000}
    assert all(n <= 600 * (arrival.at - began + 1) for n, arrival in enumerate(product.fcm.requests))


def test_a_retry_does_not_wait_for_the_spreads_next_batch(product):
    product.book(tokens(1, "flaky") + tokens(1), delivery={"spread_seconds": DAY})
    product.advance(MINUTE)
    assert [arrival.status for arrival in product.fcm.requests] == [503, 200]


@pytest.mark.slow
def test_a_peak_stops_a_send_midway_and_it_carries_on_after(product):
    product.settings(ramp_seconds=0, max_per_second=25)
    quarter = product.now().replace(minute=15, second=0, microsecond=0) + timedelta(hours=2)
    start = quarter - timedelta(seconds=125)
    id = product.book(tokens(100), send_at=start.isoformat(), delivery={"avoid_peaks": True})
    product.advance(4 * HOUR)
    offsets = [arrival.at - quarter.timestamp() for arrival in product.fcm.requests]
    assert product.counts(id) == {"accepted": 100}
    assert min(offsets) < -120
    assert max(offsets) >= 120
    assert not [offset for offset in offsets if abs(offset) < 120]


def test_expiry_stops_a_send_midway(product):
    product.settings(ramp_seconds=60, max_per_second=1_000)
    id = product.book(tokens(1_000), 1, delivery={"expires_after_seconds": 2})
    expiry = starts_at(product, id).timestamp() + 2
    product.advance(MINUTE)
    sent = len(product.fcm.requests)
    assert product.get(id)["status"] == "expired"
    assert product.counts(id) == {"accepted": sent, "skipped": 1_000 - sent}
    assert product.fcm.requests[-1].at < expiry + 1


def test_pause_resume_and_cancel_reach_a_running_worker(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_per_second=200)
    id = product.book(tokens(8_000))
    for runs, verb in enumerate(("pause", "cancel"), 1):
        before = len(product.fcm.requests)
        until(lambda before=before: len(product.fcm.requests) > before + 100)
        product.verb(id, verb)
        stopped_at = time.monotonic()
        until(lambda runs=runs: len(product.events("send.turn")) == runs)
        assert product.fcm.requests[-1].real < stopped_at + 5
        assert product.get(id)["counts"]["accepted"] == len(product.fcm.requests)
        if verb == "pause":
            product.verb(id, "resume")
    product.finished(id)
    sent = product.seen()
    assert set(sent.values()) == {1}
    assert {result["address"] for result in product.results(id, "outcome=skipped")} == set(tokens(8_000)) - set(sent)


@pytest.mark.slow
def test_the_project_wide_pause_stops_everything_and_its_lifting_wakes_it(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_per_second=200)
    running = product.book(tokens(800))
    until(lambda: product.fcm.requests)
    product.settings(paused=True, max_per_second=9_000)
    until(lambda: product.events("send.turn"))
    sent, waiting = len(product.fcm.requests), product.book(tokens(1, start=9_999))
    product.advance(HOUR)
    assert len(product.fcm.requests) == sent
    product.settings(paused=False)
    product.advance(10)
    assert [product.finished(id, 30)["status"] for id in (running, waiting)] == ["sent", "sent"]
    assert set(product.seen().values()) == {1}


@pytest.mark.slow
@pytest.mark.stand_in
def test_progress_is_saved_per_batch_not_per_recipient(product):
    product.settings(ramp_seconds=0, max_workers=1)
    before = product.ok("GET", "/_local/usage")
    id = product.book([f"ok-{n}" for n in range(3_000)])
    product.advance(MINUTE)
    usage = {name: count - before[name] for name, count in product.ok("GET", "/_local/usage").items()}
    assert product.counts(id) == {"accepted": 3_000}
    # A worker also looks at its reservation and the budget each second, however few it sends in that time.
    seconds = product.fcm.requests[-1].real - product.fcm.requests[0].real
    assert usage["reads"] + usage["writes"] < 60 + 6 * seconds


def test_a_task_that_arrives_before_it_is_noted_is_not_taken_for_a_spare(product):
    product.settings(ramp_seconds=0, max_workers=1)
    product.local.scheduler.enabled = False  # Repair would hide a lane that was left with no task.
    id = product.book(tokens(600, "unavailable"))
    product.advance(1)

    def run_the_next_task():
        next_one = product.local.tasks.waiting()[-1]
        assert product.local.dispatcher.deliver(next_one) < 300

    came_early = once(product, partial(writes_to, "reservations"), run_the_next_task)
    product.advance(MINUTE)
    assert came_early() and product.get(id)["status"] == "sending"
    # The two handlers can each leave a task. What matters is that the lane's own is among them.
    waiting = [body_of(task)["task"] for task in product.local.tasks.waiting()]
    assert product.local.cloud.store.get(Reservation, id).wakes["fcm"].task in waiting and len(waiting) <= 2
