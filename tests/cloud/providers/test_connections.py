import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pushahead.local.certificates import server_certificate
from pushahead.local.http2 import Reply
from tests.cloud.providers.wire import ACCEPTED, MESSAGE, arrivals, drive, finish, numbered, outcomes, send, start

RECALLED = {("RECALLED", "")}


@pytest.fixture
def silent_origin():
    """Takes connections, and never shakes hands."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"https://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("reused", [False, True])
def test_a_reset_is_unanswered_and_never_resent(fcm, sender, reused):
    if reused:
        send(sender, ["warm"])
    fcm.reset_every = 1
    assert outcomes(send(sender, ["a"])) == {("UNANSWERED", "CONNECTION_LOST")}
    fcm.reset_every = None
    assert outcomes(send(sender, ["b"])) == ACCEPTED
    assert arrivals(fcm)["a"] == 1


@pytest.mark.parametrize("goaway_every", [None, 70])
def test_resets_under_load_double_nothing_and_every_verdict_is_true(fcm, sender, goaway_every):
    fcm.latency, fcm.reset_every, fcm.goaway_every = 0.01, 230, goaway_every
    answers = send(sender, numbered("a", 500)) | send(sender, numbered("b", 500))
    seen = arrivals(fcm)
    assert len(answers) == 1000
    assert max(seen.values()) == 1
    assert ("UNANSWERED", "CONNECTION_LOST") in outcomes(answers)
    for address, answer in answers.items():
        assert seen[address] in {"ACCEPTED": [1], "UNSENT": [0], "UNANSWERED": [0, 1]}[answer.verdict.name]


def test_a_timeout_is_unanswered_never_resent_and_spares_the_others(fcm, make_sender):
    sender = make_sender(timeout=0.8)
    send(sender, ["warm"])
    answers = send(sender, ["hang-1", "fine"])
    assert outcomes({"": answers.pop("hang-1")}) == {("UNANSWERED", "TIMEOUT")}
    assert outcomes(answers | send(sender, ["after"])) == ACCEPTED
    assert arrivals(fcm)["hang-1"] == 1


@pytest.mark.parametrize(("every", "count"), [(130, 500), (10, 100), (1, 8)])
def test_goaway_loses_and_doubles_nothing(fcm, sender, every, count):
    fcm.latency, fcm.goaway_every = 0.005, every
    addresses = numbered("a", count)
    assert outcomes(send(sender, addresses)) == ACCEPTED
    assert arrivals(fcm) == dict.fromkeys(addresses, 1)
    assert fcm.connections > 1


def test_endlessly_refused_streams_end_as_unsent_and_no_answer_waits_for_a_timeout(fcm, sender):
    fcm.goaway_every = 1
    began = time.monotonic()
    answers = send(sender, numbered("a", 40))
    assert time.monotonic() - began < 9
    assert outcomes(answers) == ACCEPTED | {("UNSENT", "CONNECTION_FAILED")}
    assert arrivals(fcm) == {address: 1 for address, answer in answers.items() if not answer.reason}


def test_a_refused_connection_is_unsent(fcm, sender):
    fcm.stop()
    assert outcomes(send(sender, numbered("a", 20))) == {("UNSENT", "CONNECTION_FAILED")}


def test_a_handshake_that_times_out_is_unsent(make_sender, silent_origin):
    sender = make_sender(fcm_url=silent_origin, timeout=0.2)
    assert outcomes(send(sender, numbered("a", 20))) == {("UNSENT", "CONNECTION_FAILED")}


def test_nothing_goes_to_an_untrusted_server(fcm, make_sender, tmp_path):
    assert outcomes(send(make_sender(ca_file=server_certificate(tmp_path)), ["a"])) == {("UNSENT", "CONNECTION_FAILED")}
    assert outcomes(send(make_sender(ca_file=None), ["a"])) == {("UNSENT", "CONNECTION_FAILED")}
    assert outcomes(send(make_sender(ca_file=tmp_path / "missing"), ["a"])) == {("SETUP", "BAD_CA_FILE")}
    assert not fcm.requests


def test_a_connection_that_died_while_idle_costs_no_attempt(fcm, sender):
    send(sender, ["warm"])
    fcm.stop()
    fcm.start()
    assert outcomes(send(sender, numbered("a", 20))) == ACCEPTED


def test_recall_stops_what_is_still_connecting(make_sender, silent_origin):
    sender = make_sender(fcm_url=silent_origin)
    start(sender, numbered("a", 150))
    assert sender.collect(0.03) == []
    sender.recall()
    assert [answer.verdict.name for _, answer, _ in sender.collect(0)] == ["RECALLED"] * 150


def test_recall_spares_what_has_left_and_what_starts_later(fcm, sender):
    fcm.latency = 0.1
    start(sender, ["left"])
    answers = drive(sender, until=lambda: fcm.requests)
    start(sender, ["waiting"])
    sender.recall()
    start(sender, ["later"])
    answers |= finish(sender)
    assert outcomes({"": answers.pop("waiting")}) == RECALLED
    assert outcomes(answers) == ACCEPTED
    assert arrivals(fcm) == {"left": 1, "later": 1}


def test_recall_stops_the_resend_of_a_refused_stream(fcm, sender):
    send(sender, ["warm"])
    fcm.goaway_every = 1
    fcm.script = lambda *_: time.sleep(0.05)  # So that all ten leave before the GOAWAY comes.
    start(sender, numbered("a", 10))
    sender.collect(0)
    sender.recall()
    answers = finish(sender)
    assert outcomes(answers) == ACCEPTED | RECALLED
    assert arrivals(fcm) == {"warm": 1, "a-0": 1}


def test_connections_are_shared_and_stay_warm_between_worker_runs(fcm, make_senders):
    senders = make_senders()
    fcm.latency = 0.02
    counts = []
    for size in (300, 1, 300):
        with senders.borrow("fcm") as sender:
            assert outcomes(send(sender, numbered("a", size))) == ACCEPTED
        counts.append(fcm.connections)
    assert max(counts) <= 4
    assert fcm.peak_open <= 300


def test_a_sender_returned_with_open_requests_is_discarded(fcm, make_senders):
    senders = make_senders()
    with senders.borrow("fcm") as sender:
        start(sender, ["abandoned"])
    with senders.borrow("fcm") as sender:
        assert list(send(sender, ["next"])) == ["next"]
    assert arrivals(fcm) == {"next": 1}


def test_threads_each_get_their_own_answers(make_senders):
    senders = make_senders()

    def worker_run(name):
        with senders.borrow("fcm") as sender:
            return set(send(sender, numbered(name, 30))) == set(numbered(name, 30))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(worker_run, "abcdefgh"))


@pytest.mark.parametrize("addresses", [[], ["hang-1"]])
def test_collect_waits_without_spinning(sender, addresses):
    send(sender, ["warm"])
    start(sender, addresses)
    began, cpu = time.monotonic(), time.thread_time()
    assert sender.collect(0.2) == []
    assert 0.2 <= time.monotonic() - began < 2
    assert time.thread_time() - cpu < 0.05


def test_latency_covers_the_wait_for_the_answer(fcm, sender):
    fcm.latency = 0.1
    sender.start(7, sender.prepare(MESSAGE, "token"), "a")
    [(ticket, _, latency)] = sender.collect(10)
    assert ticket == 7
    assert 0.1 <= latency < 5


def test_a_redirect_is_not_followed(fcm, sender):
    fcm.script = lambda *_: Reply(307, {"location": f"{fcm.start()}/v1/projects/other/messages:send"})
    assert outcomes(send(sender, ["a"])) == {("SETUP", "HTTP_307")}
    assert len(fcm.requests) == 1


@pytest.mark.parametrize(("status", "expected"), [(200, ACCEPTED), (502, {("SERVER_ERROR", "HTTP_502")})])
def test_a_huge_body_changes_nothing(fcm, sender, status, expected):
    fcm.script = lambda *_: Reply(status, {}, b"x" * 2_000_000)
    assert outcomes(send(sender, ["a"])) == expected


def test_a_200_whose_body_is_cut_short_is_accepted(fcm, sender):
    fcm.script = lambda *_: Reply(200, {"content-length": "100"}, b"{")
    assert outcomes(send(sender, ["a"])) == ACCEPTED


def test_loopback_ignores_the_proxy(make_sender, silent_origin, monkeypatch):
    monkeypatch.setenv("https_proxy", silent_origin.replace("https", "http"))
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert outcomes(send(make_sender(), ["a"])) == ACCEPTED


def test_the_trace_is_never_printed(sender, capfd):
    send(sender, ["a", "internal-1"])
    assert capfd.readouterr() == ("", "")
