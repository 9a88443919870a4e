"""The stand-ins for Cloud Tasks and Cloud Scheduler, and the clock that they follow."""

import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import grpc
import pytest
from google.api_core.exceptions import (
    AlreadyExists,
    InvalidArgument,
    MethodNotImplemented,
    NotFound,
    ServiceUnavailable,
)
from google.cloud.tasks_v2 import CloudTasksClient
from google.cloud.tasks_v2.services.cloud_tasks.transports import CloudTasksGrpcTransport

from pushahead.cloud.clock import FollowingClock
from pushahead.local.capacity import QueueLimits
from pushahead.local.clock import LocalClock
from pushahead.local.dispatcher import Dispatcher
from pushahead.local.faults import Fault, Faults
from pushahead.local.scheduler import Scheduler
from pushahead.local.tasks import LocalTasks
from pushahead.local.usage import Usage

QUEUE = "projects/demo/locations/here/queues/bulk"
HOUR, DAY = 3600, 86_400
NOON = datetime(2100, 1, 1, 12, tzinfo=UTC).timestamp()


class Cloud:
    """The stand-ins, and a function for them to call that answers with `respond`."""

    def __init__(self, folder):
        self.folder = folder
        self.usage, self.faults = Usage(), Faults()
        self.calls = []
        self.respond = lambda path: 200
        cloud = self

        class Function(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                call = SimpleNamespace(path=self.path, headers=self.headers, body=body, at=cloud.clock.seconds())
                cloud.calls.append(call)
                self.send_response_only(cloud.respond(self.path))
                self.end_headers()

        self.function = ThreadingHTTPServer(("127.0.0.1", 0), Function)
        self.url = f"http://127.0.0.1:{self.function.server_port}"
        threading.Thread(target=self.function.serve_forever, args=[0.01], daemon=True).start()

    def start(self, concurrent=2, per_second=500, send_places=10):
        self.clock = LocalClock(self.folder / "clock")
        self.clock.jump_to(NOON)
        limits = QueueLimits(concurrent=concurrent, per_second=per_second)
        self.tasks = LocalTasks(self.folder, self.clock, self.usage, self.faults, {QUEUE: limits})
        self.scheduler = Scheduler(self.folder, self.clock, self.url)
        self.dispatcher = Dispatcher(self.tasks, self.clock, self.scheduler, send_places=send_places)
        self.channel = grpc.insecure_channel(self.tasks.start(), [("grpc.enable_http_proxy", 0)])
        self.client = CloudTasksClient(transport=CloudTasksGrpcTransport(channel=self.channel))

    def stop(self):
        self.channel.close()
        self.dispatcher.stop()
        self.tasks.stop()

    def restart(self, **limits):
        self.stop()
        self.start(**limits)

    def create(self, id, after=0.0, *, queue=QUEUE, body=b"{}", url=None, **options):
        task = {
            "schedule_time": self.clock.now() + timedelta(seconds=after),
            "http_request": {"url": url or f"{self.url}/{id}", "body": body, "headers": {"Content-Type": "x/y"}},
        }
        return self.client.create_task(parent=queue, task=task | options)

    def paths(self):
        return [call.path for call in self.calls]

    def hold_handlers(self):
        release = threading.Event()
        self.respond = lambda path: 200 if release.wait(10) else 500
        return release


@pytest.fixture
def cloud(tmp_path):
    cloud = Cloud(tmp_path)
    with cloud.function, ExitStack() as stack:
        stack.callback(cloud.function.shutdown)
        cloud.start()
        stack.callback(cloud.stop)
        yield cloud


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_the_clock_never_goes_back_and_others_can_follow_it(tmp_path):
    clock, follower = LocalClock(tmp_path / "clock"), FollowingClock(tmp_path / "clock")
    assert follower.seconds() == pytest.approx(time.time(), abs=5)
    clock.jump_to(NOON)
    clock.jump_to(NOON - DAY)
    for each in (clock, follower, LocalClock(tmp_path / "clock")):
        assert NOON <= each.seconds() < NOON + 5


@pytest.mark.parametrize(
    "flaw",
    [
        {"after": 30 * DAY + 60},
        {"body": b"x" * 100_001},
        {"url": "ftp://127.0.0.1/"},
        {"dispatch_deadline": timedelta(seconds=14)},
        {"dispatch_deadline": timedelta(seconds=1801)},
    ],
)
def test_a_task_that_google_would_refuse_is_refused(cloud, flaw):
    with pytest.raises(InvalidArgument):
        cloud.create("a", **flaw)
    assert cloud.usage.totals()["tasks"] == 0


def test_only_known_queues_take_tasks(cloud):
    with pytest.raises(NotFound):
        cloud.create("a", queue=QUEUE + "-other")


def test_a_past_time_becomes_now(cloud):
    assert cloud.create("a", -DAY).schedule_time.timestamp() >= NOON


def test_what_pushahead_does_not_use_is_refused(cloud):
    with pytest.raises(MethodNotImplemented):
        cloud.create("a", http_request={"url": cloud.url, "http_method": "GET"})


def test_a_name_is_blocked_while_its_task_waits_and_for_a_day_after_it_has_run(cloud):
    name = f"{QUEUE}/tasks/a"
    cloud.create("a", name=name)
    for step in (lambda: None, lambda: cloud.dispatcher.deliver(cloud.tasks.waiting()[0]), cloud.restart):
        step()
        with pytest.raises(AlreadyExists):
            cloud.create("a", name=name)
    assert (cloud.paths(), cloud.tasks.waiting()) == (["/a"], [])

    cloud.clock.jump_to(NOON + DAY + 60)
    assert cloud.create("a", name=name).name == name
    with pytest.raises(InvalidArgument):
        cloud.create("a", name=f"{QUEUE}/tasks/a.b")


def test_a_task_waits_until_it_is_delivered_or_lost(cloud):
    for id in ("finished", "lost", "live"):
        cloud.create(id)
    finished, lost, live = cloud.tasks.waiting()
    assert cloud.dispatcher.deliver(finished) == 200
    cloud.tasks.lose(lost.name)
    assert cloud.tasks.waiting() == [live]
    cloud.tasks.lose_all()
    assert cloud.tasks.waiting() == []
    assert cloud.usage.totals()["tasks"] == 3


def test_a_task_is_dropped_31_days_after_its_creation(cloud):
    cloud.create("a", 30 * DAY - 60)
    cloud.clock.jump_to(NOON + 31 * DAY - 60)
    assert len(cloud.tasks.waiting()) == 1
    cloud.clock.jump_to(NOON + 31 * DAY + 60)
    cloud.dispatcher.advance(0)
    assert "/a" not in cloud.paths()
    assert cloud.tasks.waiting() == []


def test_a_lost_reply_leaves_the_task(cloud):
    cloud.faults.decide = lambda rpc, request: Fault.AFTER
    with pytest.raises(ServiceUnavailable):
        cloud.create("a")
    assert len(cloud.tasks.waiting()) == 1


def test_a_failing_task_backs_off_to_five_minutes(cloud):
    cloud.respond = lambda path: 500 if len(cloud.calls) < 8 else 204
    cloud.create("a")
    cloud.dispatcher.advance(HOUR)
    calls = cloud.calls[:8]
    waits = [calls[n + 1].at - calls[n].at for n in range(7)]
    assert waits == pytest.approx([10, 20, 40, 80, 160, 300, 300], abs=2)
    assert calls[-1].headers["X-CloudTasks-TaskRetryCount"] == "7"
    assert cloud.tasks.waiting() == []


def test_a_url_that_is_not_plain_loopback_http_gets_no_call(cloud, caplog):
    cloud.create("a", url=cloud.url.replace("http:", "https:"))
    assert cloud.dispatcher.deliver(cloud.tasks.waiting()[0]) == 0
    assert "Not calling" in caplog.text
    assert cloud.tasks.waiting()[0].attempts == 1


def test_a_task_is_delivered_in_the_background_when_it_falls_due(cloud):
    cloud.dispatcher.start()
    task = cloud.create("a", 0.1, body=b"hello")
    eventually(lambda: not cloud.tasks.waiting())
    (call,) = cloud.calls
    assert call.at >= task.schedule_time.timestamp()
    assert (call.body, call.headers["Content-Type"]) == (b"hello", "x/y")
    assert call.headers["X-CloudTasks-QueueName"] == "bulk"
    assert task.name == f"{QUEUE}/tasks/{call.headers['X-CloudTasks-TaskName']}"


def test_a_queue_runs_only_so_many_at_once(cloud):
    release = cloud.hold_handlers()
    cloud.dispatcher.start()
    for id in "abc":
        cloud.create(id)
    eventually(lambda: len(cloud.calls) >= 2)
    time.sleep(0.05)
    assert len(cloud.calls) == 2
    release.set()
    eventually(lambda: not cloud.tasks.waiting())
    assert sorted(cloud.paths()) == ["/a", "/b", "/c"]


def test_a_queue_starts_a_seconds_worth_and_then_keeps_to_its_rate(cloud):
    cloud.restart(concurrent=10, per_second=10)
    for id in range(15):
        cloud.create(id)
    start = cloud.clock.seconds()
    cloud.dispatcher.start()
    eventually(lambda: len(cloud.calls) == 15)
    assert all(call.at - start > (place - 10) / 10 - 0.001 for place, call in enumerate(cloud.calls, 1))


def test_a_jump_runs_all_that_is_due_at_the_queues_rate_without_waiting_for_it(cloud):
    cloud.restart(per_second=0.01)
    for id in "abc":
        cloud.create(id)
    cloud.dispatcher.advance(0)
    assert cloud.paths() == ["/a", "/b", "/c", "/repair"]
    assert [call.at - cloud.calls[0].at for call in cloud.calls[:3]] == pytest.approx([0, 100, 200], abs=5)


def test_a_task_that_finds_send_full_backs_off_and_is_not_lost(cloud):
    cloud.restart(send_places=1)
    release = cloud.hold_handlers()
    cloud.dispatcher.start()
    cloud.create("a")
    eventually(lambda: cloud.calls)
    cloud.create("b", HOUR)
    refused_at = cloud.clock.seconds()
    assert cloud.dispatcher.deliver(cloud.tasks.waiting()[-1]) == 429
    release.set()
    cloud.dispatcher.advance(60)
    assert cloud.paths() == ["/a", "/b", "/repair"]
    assert cloud.calls[1].at - refused_at == pytest.approx(10, abs=2)
    assert cloud.calls[1].headers["X-CloudTasks-TaskRetryCount"] == "1"


@pytest.mark.parametrize(("status", "gap"), [(429, 2), (503, 2), (500, 1)])
def test_a_429_or_503_slows_the_other_tasks_of_its_queue(cloud, status, gap):
    cloud.restart(concurrent=1, per_second=1)
    cloud.respond = lambda path: status if len(cloud.calls) == 1 else 200
    for id in "abcdef":
        cloud.create(id)
    cloud.dispatcher.advance(0)
    assert (cloud.calls[5].at - cloud.calls[1].at) / 4 == pytest.approx(gap, abs=0.4)


def test_a_task_that_always_fails_is_dropped(cloud):
    cloud.respond = lambda path: 500
    cloud.create("a")
    cloud.dispatcher.advance(2 * HOUR)
    assert (cloud.paths().count("/a"), cloud.tasks.waiting()) == (20, [])


def test_a_task_cut_off_by_a_stop_is_delivered_again(cloud):
    release = cloud.hold_handlers()
    cloud.dispatcher.start()
    cloud.create("a")
    eventually(lambda: cloud.calls)
    cloud.stop()
    release.set()
    cloud.start()
    cloud.dispatcher.start()
    eventually(lambda: not cloud.tasks.waiting())
    assert cloud.paths() == ["/a", "/a"]


def test_repair_and_sweep_run_in_the_background(cloud):
    cloud.dispatcher.start()
    cloud.clock.jump_to(NOON + 360)
    eventually(lambda: cloud.paths() == ["/repair"])
    cloud.clock.jump_to(NOON + 15 * HOUR)
    eventually(lambda: sorted(cloud.paths()) == ["/", "/repair", "/repair"])
    assert cloud.calls[0].headers["X-CloudScheduler"] == "true"


def test_a_jump_passes_through_tasks_and_sweeps_in_order_then_repairs_once(cloud):
    def respond(path):
        if path == "/first":
            cloud.create("child", DAY)
        if path == "/repair":
            cloud.create("woken", 0.5)
        return 200

    cloud.respond = respond
    cloud.dispatcher.start()
    cloud.create("first", HOUR)
    cloud.create("beyond", 2 * DAY + 60)
    cloud.dispatcher.advance(2 * DAY)
    hours = [(call.path, round((call.at - NOON) / HOUR)) for call in cloud.calls]
    assert hours == [("/first", 1), ("/", 15), ("/child", 25), ("/", 39), ("/repair", 48), ("/woken", 48)]


def test_a_jump_waits_for_running_handlers(cloud):
    release = cloud.hold_handlers()
    cloud.dispatcher.start()
    cloud.create("a")
    eventually(lambda: cloud.calls)
    jump = threading.Thread(target=cloud.dispatcher.advance, args=[HOUR])
    jump.start()
    time.sleep(0.05)
    assert cloud.clock.seconds() < NOON + 60
    release.set()
    jump.join()
    assert cloud.clock.seconds() >= NOON + HOUR


def test_a_jump_ends_though_a_handler_keeps_continuing_itself(cloud):
    def respond(path):
        cloud.clock.jump_to(cloud.clock.seconds() + 40)
        cloud.create(f"next-{len(cloud.calls)}")
        return 200

    cloud.respond = respond
    cloud.scheduler.enabled = False
    cloud.create("first")
    cloud.dispatcher.advance(100)
    assert len(cloud.calls) == 4
    assert len(cloud.tasks.waiting()) == 1


def test_simultaneous_jumps_add_up(cloud):
    jumps = [threading.Thread(target=cloud.dispatcher.advance, args=[DAY]) for _ in range(3)]
    for jump in jumps:
        jump.start()
    for jump in jumps:
        jump.join()
    assert cloud.paths() == ["/", "/repair"] * 3


def test_a_disabled_scheduler_stays_so_after_a_restart_and_does_not_catch_up(cloud):
    cloud.scheduler.enabled = False
    cloud.stop()
    cloud.start()
    cloud.dispatcher.advance(3 * DAY)
    assert cloud.calls == []
    cloud.scheduler.enabled = True
    cloud.dispatcher.advance(HOUR)
    assert cloud.paths() == ["/repair"]
