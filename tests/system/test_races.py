"""Something happens at the worst moment: in the middle of one of a handler's calls to Firestore."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest

from pushahead.cloud import outages, writes
from pushahead.cloud.providers.fcm import Fcm
from pushahead.local.faults import Fault
from pushahead.reservations import chunks
from pushahead.sending.worker import reporter
from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.faults import deciding, once, writes_to
from tests.support.product import DAY, HOUR, tokens, until
from tests.support.tasks import next_task, run_next_task

pytestmark = pytest.mark.stand_in


def during(product, rpc, text, act, when=lambda: True):
    """Runs `act` inside the first such call whose request has `text`. It may return the call's Fault."""

    def matches(name, request):
        sent = request if isinstance(request, bytes) else request.SerializeToString()
        return name == rpc and text in sent and when()

    once(product, matches, act)


@pytest.fixture
def short_patience(monkeypatch):
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0.3)


def timing_out(fault):
    def act():
        time.sleep(outages.RETRY_SECONDS + 0.1)
        return fault

    return act


def register_in(product, zones):
    devices = ({"token": f"ok-{n}", "user_id": f"user-{n}", "time_zone": zone} for n, zone in enumerate(zones))
    register(product, *devices)


def book_at_local_noon(product, to, **delivery):
    noon = f"{(product.now() + timedelta(days=3)).date()} 12:00"
    return product.book(to, send_at=noon, time_zone="Europe/Berlin", delivery={"local_time": True, **delivery})


@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
def test_a_claim_that_times_out_loses_nobody(product, short_patience, fault):
    id = product.book(tokens(5), delivery={"guarantee": "at_most_once"})
    during(product, "Commit", b'"lease":"', timing_out(fault))
    assert run_next_task(product) == 500
    product.advance(HOUR)
    assert product.counts(id) == {"accepted": 5}
    assert product.seen() == dict.fromkeys(tokens(5), 1)


@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
def test_a_last_save_that_times_out_repeats_nobody(product, short_patience, fault):
    id = product.book(tokens(5))
    during(product, "Commit", b"shards", timing_out(fault), when=lambda: len(product.fcm.requests) == 5)
    product.advance(HOUR)
    assert product.counts(id) == {"accepted": 5}
    assert product.seen() == dict.fromkeys(tokens(5), 1)


@pytest.mark.parametrize("verb", ["pause", "cancel"])
def test_a_worker_that_was_slow_to_start_looks_again_for_a_stop(product, verb):
    id = product.book(tokens(5, "flaky"))
    run_next_task(product)

    def stop_and_stall():
        product.verb(id, verb)
        skip(product, 7)

    during(product, "RunQuery", b"shards", stop_and_stall)
    run_next_task(product)
    assert product.seen() == dict.fromkeys(tokens(5, "flaky"), 1)


def test_requests_that_wait_for_a_connection_do_not_leave_long_after_a_cancel(product):
    frozen, thaw, renewals = threading.Event(), threading.Event(), count(1)

    def freeze_fcm(address, attempt):
        frozen.set()
        thaw.wait(30)  # It answers no handshake meanwhile.

    product.fcm.script = freeze_fcm
    product.book(["ok-first"])
    with ThreadPoolExecutor() as pool:
        first = next_task(product)
        pool.submit(product.local.dispatcher.deliver, first)
        assert frozen.wait(30)
        id = product.book(tokens(50))

        def cancel_and_stall():
            product.verb(id, "cancel")
            skip(product, 6)
            time.sleep(1)  # The clock only jumped. In six real seconds, the worker would have looked at it many times.
            thaw.set()

        during(product, "Commit", b"seats", cancel_and_stall, when=lambda: next(renewals) == 2)
        product.local.dispatcher.deliver(next(task for task in product.local.tasks.waiting() if task != first))
    product.advance(HOUR)
    assert product.counts(id) == {"skipped": 50}
    assert list(product.seen()) == ["ok-first"]


def test_the_expiry_of_early_zones_spares_those_that_are_planned_meanwhile(product):
    register_in(product, ["Pacific/Kiritimati", "America/New_York"])
    users = ["user-0", *(f"nobody-{n}" for n in range(2_600)), "user-1"]  # Two steps of planning.
    id = book_at_local_noon(product, {"users": users}, expires_after_seconds=120)

    def kill_the_planner():
        product.local.faults.decide = lambda rpc, request: Fault.BEFORE if rpc == "RunQuery" else None

    during(product, "Commit", b"shards", kill_the_planner)
    assert run_next_task(product) == 500
    skip(product, 180)
    during(product, "RunQuery", b"shards", lambda: run_next_task(product, "plan") and None)
    run_next_task(product, "fcm")
    product.advance(2 * DAY)
    assert [(result["address"], result["outcome"]) for result in product.results(id)] == [
        ("ok-0", "skipped"),
        ("ok-1", "accepted"),
    ]


def test_a_cancel_that_runs_out_of_time_does_not_wait_for_the_next_zone(product):
    register_in(product, [f"Etc/GMT{hours:+}" for hours in range(-13, 13)] + ["Pacific/Marquesas"])
    id = book_at_local_noon(product, {"all": True})
    product.advance_to(product.get(id)["starts_at"])
    product.verb(id, "cancel")
    during(product, "RunQuery", b"shards", lambda: skip(product, 41))
    product.advance(60)
    assert product.get(id)["finished_at"]
    assert product.counts(id) == {"skipped": 27}


def test_a_zone_that_has_fallen_behind_goes_before_later_ones(product):
    product.settings(ramp_seconds=0, max_per_second=100, max_workers=1)
    register_in(product, ["Europe/Berlin"] * 5 + ["Europe/London"] * 100)
    id = book_at_local_noon(product, {"all": True})
    product.advance_to(product.get(id)["starts_at"])
    product.verb(id, "pause")
    product.advance_to(product.get(id)["send_at"])
    product.advance(HOUR + 60)
    product.verb(id, "resume")
    product.advance(HOUR)
    assert set(list(product.seen())[:5]) == {f"ok-{n}" for n in range(5)}
    assert product.counts(id) == {"accepted": 105}


@pytest.mark.slow
def test_a_worker_that_is_outranked_at_once_gives_up_its_rate_lease(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0, max_per_second=50, max_workers=2)
    product.book(tokens(5_000), delivery={"priority": "high"})
    until(product.seen)
    outranked = product.book(tokens(50, start=5_000))
    until(lambda: product.get(outranked)["status"] == "sending")
    time.sleep(0.5)
    second = product.book(tokens(20, start=6_000), delivery={"priority": "high"})
    assert product.finished(second, 15)["counts"]["accepted"] == 20


def while_it_is_sent(product, act):
    """Runs `act` when FCM has the first request, before it answers."""
    acts = [act]

    def script(address, attempt):
        if acts:
            acts.pop()()

    product.fcm.script = script


@pytest.mark.parametrize(("verb", "status"), [("pause", "sent"), ("cancel", "cancelled")])
def test_a_stop_that_meets_an_early_claim_keeps_what_was_sent(product, verb, status):
    id = product.book(["ok-1"])
    while_it_is_sent(product, lambda: product.verb(id, verb))
    product.advance(HOUR)
    assert (product.get(id)["status"], product.seen()) == (status, {"ok-1": 1})
    assert [result["outcome"] for result in product.results(id)] == ["accepted"]


def test_a_second_task_that_meets_an_early_claim_sends_nothing_and_delays_no_retry(product):
    id = product.book(["flaky-1"])
    task = next_task(product)
    while_it_is_sent(product, lambda: product.local.dispatcher.deliver(task))
    product.advance()
    assert (product.seen(), product.counts(id)) == ({"flaky-1": 1}, {"pending": 1})
    product.advance(15)
    assert (product.seen(), product.counts(id)) == ({"flaky-1": 2}, {"accepted": 1})


def test_a_cancel_during_the_wait_for_a_credential_stops_the_requests(product, monkeypatch):
    id, credential = product.book(["ok-1"]), Fcm.credential

    def slowly(fcm):
        product.verb(id, "cancel")
        skip(product, 6)
        return credential(fcm)

    monkeypatch.setattr(Fcm, "credential", slowly)
    product.advance(HOUR)
    assert (product.seen(), product.counts(id)) == ({}, {"skipped": 1})


def test_a_checkpoint_or_a_cancel_that_is_too_large_for_one_commit_is_split(product_without_ramp, monkeypatch):
    product, together = product_without_ramp, []
    register_in(product, [f"Etc/GMT{hours:+}" for hours in range(-2, 3)])
    id = book_at_local_noon(product, {"all": True})
    product.advance_to(product.get(id)["starts_at"])
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 50)
    listed = product.book(tokens(60))
    monkeypatch.setattr(writes, "COMMIT_BYTES", 1)

    def count_shards(rpc, request):
        if writes_to("shards", rpc, request) and not writes_to("reservations", rpc, request):
            together.append(len(request.writes))

    product.verb(id, "cancel")
    with deciding(product, count_shards):
        product.advance(60)
    assert set(together) == {1}
    assert (product.counts(id), product.counts(listed)) == ({"skipped": 5}, {"accepted": 60})


def test_marking_dead_addresses_does_not_keep_a_handler_past_its_time(product_without_ramp, monkeypatch):
    product, dead = product_without_ramp, tokens(30, "unregistered")
    monkeypatch.setattr(reporter, "MOST_DEAD_A_BATCH", 3)
    register(product, *({"token": token} for token in dead))
    id, began = product.book(dead), product.now()
    with deciding(product, lambda rpc, request: skip(product, 18) if writes_to("devices", rpc, request) else None):
        assert run_next_task(product) == 204
    assert product.now() - began < timedelta(seconds=75)
    assert product.counts(id) == {"failed": 30}
