"""Faults that comparable systems have shipped, with the inputs that showed them."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import grpc
import pytest

from pushahead.cloud import outages, tasks
from pushahead.local.faults import Fault
from tests.support.audiences import register
from tests.support.clock import fast_forward, seconds, skip, skip_to, start_clock_at
from tests.support.faults import asks_for, deciding, once
from tests.support.function_process import FunctionProcess
from tests.support.problems import warning_codes
from tests.support.product import DAY, HOUR, MINUTE, tokens, until
from tests.support.reservations import ALL


@pytest.fixture
def new_year(start_product, tmp_path):
    """The product on 1 January 2027, whatever today is."""
    start_clock_at(tmp_path / "data", "2027-01-01T00:00Z")
    return start_product()


def assert_sent_once_at(product, times):
    assert product.seen() == dict.fromkeys(times, 1)
    assert all(0 <= arrival.at - seconds(times[arrival.address]) < MINUTE for arrival in product.fcm.requests)


def test_bookings_past_the_queues_horizon_are_on_time_though_four_weeks_of_sweeps_are_missed(product):
    def watch(rpc, request):
        if rpc == "CreateTask":
            leads.append(request.task.schedule_time.ToMicroseconds() / 1e6 - product.local.clock.seconds())

    leads, times = [], {}
    with deciding(product, watch):
        for ahead in (29 * DAY - 1, 29 * DAY + 1, 45 * DAY, 76 * DAY):
            times[f"ok-{ahead}"] = product.get(product.book([f"ok-{ahead}"], ahead))["send_at"]
        skip(product, 28 * DAY - HOUR)
        product.advance(2 * DAY)
        fast_forward(product, 16 * DAY)
        fast_forward(product, 31 * DAY)
    assert_sent_once_at(product, times)
    assert max(leads) <= 29 * DAY


@pytest.mark.parametrize("created", [True, False])
def test_a_booking_whose_enqueue_times_out_is_sent_once_without_the_sweep(product, monkeypatch, created):
    answered = threading.Event()

    def stall(rpc, _):
        if rpc != "CreateTask":
            return None
        answered.wait(30)
        return None if created else Fault.BEFORE

    product.local.scheduler.enabled = False
    with monkeypatch.context() as limits, deciding(product, stall):
        limits.setattr(tasks, "CALL_SECONDS", 1)
        limits.setattr(outages, "RETRY_SECONDS", 0)
        reply = product.call("POST", ALL, product.body(["ok-1"], 10 * MINUTE))
        answered.set()
    assert (reply.status_code, reply.json()["status"]) == (201, "pending")
    until(lambda: len(product.local.tasks.waiting()) == created)
    product.local.scheduler.run_repair()
    product.advance(HOUR)
    assert_sent_once_at(product, {"ok-1": reply.json()["send_at"]})


def test_a_push_that_expires_at_13_is_not_sent_by_a_task_that_arrives_at_18(new_year):
    id = new_year.book(send_at="2027-01-01T12:00Z", delivery={"expires_after_seconds": HOUR})
    [task] = new_year.local.tasks.waiting()
    skip_to(new_year, "2027-01-01T18:00Z")
    assert new_year.local.dispatcher.deliver(task) == 204
    new_year.advance(HOUR)
    assert (new_year.get(id)["status"], new_year.counts(id), new_year.seen()) == ("expired", {"skipped": 1}, {})
    assert new_year.results(id)[0]["reason"] == "EXPIRED"


@pytest.mark.slow
def test_after_kill_9_at_40_percent_the_task_delivered_twice_at_once_reaches_everyone(product, tmp_path):
    everyone, in_process, requests = tokens(5_000), list(product.local.send_urls), count(1)
    product.settings(ramp_seconds=0, max_workers=1)
    id = product.book(everyone)
    with FunctionProcess("send", product.local.environment(), tmp_path / "send.log") as worker:

        def kill_when_due(*_):
            if next(requests) == 2_000:
                worker.signal(signal.SIGKILL)

        product.local.send_urls[:], product.fcm.script = [worker.ready().url], kill_when_due
        while product.local.dispatcher.deliver(task := product.local.tasks.waiting()[0]):
            skip_to(product, product.local.tasks.waiting()[0].schedule_time.isoformat())
    assert 2_000 <= len(product.seen()) <= 3_000

    product.local.send_urls[:] = in_process
    skip(product, 2 * MINUTE)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(product.local.dispatcher.deliver, [task] * 2)) == [204] * 2
    product.advance(HOUR)
    seen = product.seen()
    assert product.counts(id) == {"accepted": 5_000} and seen.keys() == set(everyone)
    assert seen.total() - 5_000 <= 1_000 and max(seen.values()) <= 2


def test_new_yorks_skipped_and_repeated_times_of_2027_are_sent_once_each(new_year):
    for address, wall in (("skipped", "2027-03-14 02:30"), ("repeated", "2027-11-07 01:30")):
        id = new_year.book([address], send_at=wall, time_zone="America/New_York")
        assert warning_codes(new_year.get(id)) == [f"time_{address}"]
    for eve in ("2027-03-12T00:00Z", "2027-11-05T00:00Z"):
        skip_to(new_year, eve)
        new_year.advance(4 * DAY)
    assert_sent_once_at(new_year, {"skipped": "2027-03-14T07:30Z", "repeated": "2027-11-07T05:30Z"})


class DeviceStreams(grpc.UnaryStreamClientInterceptor):
    """When the client began each stream of devices, and when it had read to the end."""

    def __init__(self):
        self.begun, self.spans = 0, []

    def intercept_unary_stream(self, continuation, details, request):
        call = continuation(details, request)
        return self._timed(call) if asks_for("devices", details.method.rpartition("/")[2], request) else call

    def _timed(self, call):
        self.begun, began = self.begun + 1, time.monotonic()
        try:
            yield from call
        finally:
            self.spans.append((began, time.monotonic()))


@pytest.mark.stand_in
@pytest.mark.slow
def test_a_slow_send_to_3500_devices_outlives_a_cut_stream_and_keeps_none_open(start_product, monkeypatch):
    streams, connect = DeviceStreams(), grpc.insecure_channel
    monkeypatch.setattr(grpc, "insecure_channel", lambda *args: grpc.intercept_channel(connect(*args), streams))
    product = start_product()
    product.settings(ramp_seconds=0)
    register(product, *tokens(3_500))
    product.fcm.latency, cuts = 0.1, []
    id = product.book({"all": True})
    once(product, lambda *call: asks_for("devices", *call), lambda: cuts.append(1) or Fault.MIDWAY, after=1)
    # One handler at a time, so a stream that is open during a request is the sender's own.
    while waiting := product.local.tasks.waiting():
        skip_to(product, waiting[0].schedule_time.isoformat())
        product.local.dispatcher.deliver(waiting[0])
    assert cuts and product.counts(id) == {"accepted": 3_500}
    assert product.seen() == dict.fromkeys(tokens(3_500), 1)
    assert streams.begun == len(streams.spans) > 2
    assert not any(began < it.real < ended for it in product.fcm.requests for began, ended in streams.spans)
