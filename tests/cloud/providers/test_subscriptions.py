"""Changing who is subscribed to a topic."""

import json
import time
from collections import Counter

import pytest

from pushahead.local.fcm import LocalFcm
from pushahead.local.http2 import Reply
from tests.cloud.providers.wire import ACCEPTED, CountedCredentials, arrivals, numbered, outcomes, send


@pytest.fixture
def fcm(tmp_path, clock):
    server = LocalFcm(tmp_path, clock)
    yield server
    server.stop()


def error_reply(code, headers=None, **error):
    return Reply(code, headers or {}, json.dumps({"error": error}))


def test_addresses_come_and_go_and_repeating_a_change_is_harmless(make_senders, fcm):
    senders, topic = make_senders(), "50%25-off"
    odd = ["a:APA91b/+=", "..", "a?b#c&d", "100%2F", "端末 1"]
    for wanted in (dict.fromkeys([*odd, "leaves"], True), {"leaves": False, "never": False, "joins": True}):
        for _ in range(2):
            answers = senders.set_subscriptions(topic, wanted)
            assert (answers.keys(), outcomes(answers)) == (wanted.keys(), ACCEPTED)
    assert fcm.subscribers(topic) == {*odd, "joins"}
    assert outcomes(senders.set_subscriptions(topic, dict.fromkeys(odd, False))) == ACCEPTED
    assert (fcm.subscribers(topic), fcm.requests, senders.set_subscriptions(topic, {})) == ({"joins"}, [], {})


@pytest.mark.parametrize("subscribe", [True, False])
def test_each_named_answer_of_the_stand_in(make_senders, fcm, subscribe):
    expected = {
        "unregistered-1": ("DEAD", "UNREGISTERED"),
        "malformed-1": ("DEAD", "INVALID_ARGUMENT"),
        "mismatch-1": ("REJECTED", "SENDER_ID_MISMATCH"),
        "forbidden-1": ("SETUP", "PERMISSION_DENIED"),
        "notfound-1": ("SETUP", "NOT_FOUND"),
        "flaky-1": ("SERVER_ERROR", "UNAVAILABLE"),
        "quota-1": ("QUOTA", "QUOTA_EXCEEDED"),
    }
    tries = []
    fcm.subscription_script = lambda address, _: tries.append(address)
    answers = make_senders().set_subscriptions("news", dict.fromkeys(expected, subscribe))
    assert {address: (answer.verdict.name, answer.reason) for address, answer in answers.items()} == expected
    assert (sorted(tries), fcm.subscribers("news")) == (sorted(expected), set())


BLAMES_THE_PATH = [{"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": [{"field": "parent"}]}]


@pytest.mark.parametrize(
    ("reply", "subscribe", "verdict", "wait"),
    [
        (Reply(409), True, "ACCEPTED", None),
        (Reply(409), False, "SERVER_ERROR", None),
        (error_reply(409, status="ABORTED"), True, "SERVER_ERROR", None),
        (error_reply(429, {"retry-after": "120"}), True, "QUOTA", 120),
        (error_reply(503, {"retry-after": "45"}), False, "SERVER_ERROR", 45),
        (error_reply(400, message="Invalid registration token", details=BLAMES_THE_PATH), True, "DEAD", None),
        (error_reply(400, message="No registrations/my%3Aphone (my:phone)"), True, "BAD_PAYLOAD", None),
    ],
)
def test_other_replies(make_senders, fcm, reply, subscribe, verdict, wait):
    fcm.subscription_script = lambda *_: reply
    [answer] = make_senders().set_subscriptions("news", {"my:phone": subscribe}).values()
    assert (answer.verdict.name, answer.retry_after) == (verdict, wait)
    assert "phone" not in repr(answer)


def test_a_bad_topic_is_no_evidence_against_the_address(make_senders):
    answers = make_senders().set_subscriptions("two words", {"a": True, "b": False})
    assert outcomes(answers) == {("BAD_PAYLOAD", "INVALID_ARGUMENT")}


def test_a_refused_credential_is_renewed_once_and_shared_with_pushes(make_senders, fcm, clock):
    google = CountedCredentials(clock)
    senders = make_senders(credentials=lambda: google)
    fcm.revoked.add("token-1")
    assert outcomes(senders.set_subscriptions("news", dict.fromkeys(numbered("ok", 40), True))) == ACCEPTED
    with senders.borrow("fcm") as sender:
        assert (outcomes(send(sender, ["ok-1"])), google.fetches) == (ACCEPTED, 2)
    fcm.revoked.add("token-2")
    assert outcomes(senders.set_subscriptions("news", {"ok-1": False})) == {("SETUP", "UNAUTHENTICATED")}


def test_at_most_25_requests_are_open(make_senders, fcm):
    fcm.latency = 0.1
    assert outcomes(make_senders().set_subscriptions("news", dict.fromkeys(numbered("ok", 100), True))) == ACCEPTED
    assert (fcm.peak_open, len(fcm.subscribers("news"))) == (25, 100)


def test_it_returns_in_time_when_fcm_never_answers(make_senders):
    senders, began = make_senders(timeout=0.5), time.monotonic()
    answers = senders.set_subscriptions("news", {"leaves": False} | dict.fromkeys(numbered("hang", 99), True))
    assert time.monotonic() - began < 1.45
    verdicts = Counter(answer.verdict.name for answer in answers.values())
    assert (verdicts.keys(), verdicts.total(), answers["leaves"].verdict.name) == (
        {"UNANSWERED", "UNSENT"},
        100,
        "UNSENT",
    )


def test_nothing_is_changed_when_fcm_is_unreachable(make_senders, fcm):
    senders = make_senders()
    fcm.stop()
    assert outcomes(senders.set_subscriptions("news", {"a": True, "b": False})) == {("UNSENT", "CONNECTION_FAILED")}


def test_a_push_after_unsubscribing_is_a_post_and_meets_its_own_trouble(make_senders, fcm):
    senders = make_senders()
    senders.set_subscriptions("news", {"ok-1": False, "flaky-1": False})
    with senders.borrow("fcm") as sender:
        assert outcomes(send(sender, ["ok-1"])) == ACCEPTED
        assert outcomes(send(sender, ["flaky-1"])) == {("SERVER_ERROR", "UNAVAILABLE")}
    assert arrivals(fcm) == {"ok-1": 1, "flaky-1": 1}
