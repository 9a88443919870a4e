import json
import threading

import pytest
from firebase_admin import messaging
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError

from pushahead.local.http2 import Reply
from tests.cloud.providers.wire import (
    ACCEPTED,
    MESSAGE,
    CountedCredentials,
    arrivals,
    drive,
    finish,
    numbered,
    outcomes,
    send,
    start,
)


@pytest.fixture
def google(clock):
    return CountedCredentials(clock)


@pytest.fixture
def sender(make_sender, google):
    return make_sender(credentials=lambda: google)


def test_each_named_answer_of_the_stand_in(sender):
    first = {
        "anything": ("ACCEPTED", ""),
        "unregistered-1": ("DEAD", "UNREGISTERED"),
        "malformed-1": ("DEAD", "INVALID_ARGUMENT"),
        "badpayload-1": ("BAD_PAYLOAD", "INVALID_ARGUMENT"),
        "mismatch-1": ("REJECTED", "SENDER_ID_MISMATCH"),
        "thirdparty-1": ("REJECTED", "THIRD_PARTY_AUTH_ERROR"),
        "forbidden-1": ("SETUP", "PERMISSION_DENIED"),
        "notfound-1": ("SETUP", "NOT_FOUND"),
        "unauthenticated-1": ("SETUP", "UNAUTHENTICATED"),
        "internal-1": ("SERVER_ERROR", "INTERNAL"),
        "unavailable-1": ("SERVER_ERROR", "UNAVAILABLE"),
        "flaky-1": ("SERVER_ERROR", "UNAVAILABLE"),
        "quota-1": ("QUOTA", "QUOTA_EXCEEDED"),
        "throttled-1": ("THROTTLED", "QUOTA_EXCEEDED"),
    }
    second = first | dict.fromkeys(["flaky-1", "quota-1", "throttled-1"], ("ACCEPTED", ""))
    for expected in (first, second):
        answers = send(sender, expected)
        assert {address: (answer.verdict.name, answer.reason) for address, answer in answers.items()} == expected


def test_the_body_is_what_firebase_admin_would_send(fcm, sender):
    message = {"notification": {"title": "Ünï 🎉", "body": 'A "b"\n'}, "data": {"id": "7"}}
    send(sender, ["abc"], message, "fid")
    theirs = messaging.Message(
        notification=messaging.Notification(**message["notification"]), data={"id": "7"}, fid="abc"
    )
    assert fcm.inbox() == [
        {"at": "2027-01-15T08:00:00.000Z", "provider": "fcm", "address": "abc", "message": json.loads(str(theirs))}
    ]


@pytest.mark.parametrize("message", [{}, {"data": {"odd": "\ud800 %b"}}])
def test_an_address_is_opaque_text(fcm, sender, message):
    addresses = ['x","topic":"all', "back\\slash", "new\nline\0", "日本🎉", "\udfff", "%s", "x" * 4096]
    assert outcomes(send(sender, addresses, message)) == ACCEPTED
    assert [push["message"] for push in fcm.inbox()] == [{**message, "token": address} for address in addresses]


def test_messages_can_alternate_on_one_sender(fcm, sender):
    start(sender, ["news"], {"data": {"n": "1"}}, "topic")
    start(sender, ["'a' in topics"], {"data": {"n": "2"}}, "condition")
    finish(sender)
    assert [push["message"] for push in fcm.inbox()] == [
        {"data": {"n": "1"}, "topic": "news"},
        {"data": {"n": "2"}, "condition": "'a' in topics"},
    ]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ({"data": {"id": 7}}, "token"),
        ({"android": {"data": {"id": True}}}, "token"),
        ({"data": {"from": "x"}}, "token"),
        ({"data": {"google.x": "x"}}, "token"),
        ({"android": {}, "androidV2": {}}, "token"),
        ({"topic": "second"}, "token"),
        ({"colour": "red"}, "token"),
        ({"notification": "text"}, "token"),
        ({"data": {"k": "é" * 2048}}, "token"),
        ({"data": {"k": "x" * 2048}}, "topic"),
    ],
)
def test_the_stand_in_refuses_what_google_does(fcm, sender, message, kind):
    assert outcomes(send(sender, ["a"], message, kind)) == {("BAD_PAYLOAD", "INVALID_ARGUMENT")}
    assert not fcm.inbox()


def test_validate_delivers_nothing_and_leaves_the_first_attempt_to_the_send(fcm, make_senders):
    senders = make_senders()
    assert senders.validate(MESSAGE, "token", "flaky-1").verdict.name == "ACCEPTED"
    assert senders.validate(MESSAGE, "token", "unregistered-1").verdict.name == "DEAD"
    assert senders.validate({"data": {"from": "x"}}, "topic", "news").verdict.name == "BAD_PAYLOAD"
    assert not fcm.inbox()
    with senders.borrow("fcm") as sender:
        assert outcomes(send(sender, ["flaky-1"])) == {("SERVER_ERROR", "UNAVAILABLE")}


def test_retry_after_counts_from_the_date_header_and_is_not_carried_over(fcm, sender):
    headers = {
        "seconds": {"Retry-After": "45"},
        "date": {"Retry-After": "Sun, 06 Nov 1994 08:51:00 GMT", "Date": "Sun, 06 Nov 1994 08:49:00 GMT"},
        "undated": {"Retry-After": "Sun, 06 Nov 1994 08:51:00 GMT"},
        "none": {},
    }
    fcm.script = lambda address, _: Reply(503, headers[address])
    assert [send(sender, [address])[address].retry_after for address in headers] == [45, 120, 0, None]


def test_a_revoked_token_is_replaced_once_for_everyone(fcm, sender, google):
    fcm.revoked = {"token-1"}
    addresses = numbered("a", 150)
    assert outcomes(send(sender, addresses)) == ACCEPTED
    assert google.fetches == 2
    assert arrivals(fcm) == dict.fromkeys(addresses, 2)


def test_a_second_401_is_our_setup_and_causes_no_storm_of_fetches(fcm, sender, google):
    fcm.script = lambda *_: "unauthenticated"
    for prefix in "abc":
        assert outcomes(send(sender, numbered(prefix, 10))) == {("SETUP", "UNAUTHENTICATED")}
    assert google.fetches == 2
    assert set(arrivals(fcm).values()) == {2}


def test_other_errors_neither_refresh_nor_resend(fcm, sender, google):
    send(sender, ["thirdparty-1", "forbidden-1", "notfound-1"])
    assert (google.fetches, len(fcm.requests)) == (1, 3)


def test_recall_stops_the_resend_after_a_401(fcm, sender):
    fcm.revoked, fcm.latency = {"token-1"}, 0.3
    start(sender, ["a"])
    drive(sender, until=lambda: fcm.requests)
    sender.recall()
    assert outcomes(finish(sender)) == {("RECALLED", "")}
    assert len(fcm.requests) == 1


def test_the_token_is_renewed_ahead_of_expiry_and_outlives_a_failed_renewal(sender, google, clock):
    def after(minutes):
        clock.at += minutes * 60
        return outcomes(send(sender, ["a", "b"])), google.fetches

    assert after(0) == after(56) == (ACCEPTED, 1)
    google.error = TransportError("down")
    assert after(2) == (ACCEPTED, 2)
    assert after(2) == ({("UNSENT", "OAUTH_UNAVAILABLE")}, 3)
    google.error = None
    assert after(0.2) == (ACCEPTED, 4)


def test_a_slow_renewal_holds_up_no_request(sender, google, clock):
    send(sender, ["a"])
    released, refresh, waits = threading.Event(), google.refresh, []
    google.refresh = lambda request: (waits.append(released.wait(10)), refresh(request))
    clock.at += 58 * 60
    assert (outcomes(send(sender, ["b"])), waits) == (ACCEPTED, [])
    released.set()
    for thread in threading.enumerate():
        if thread.name == "oauth":
            thread.join()
    clock.at += 10 * 60
    assert (outcomes(send(sender, ["c"])), google.fetches) == (ACCEPTED, 2)


def metadata_outage():
    error = RefreshError("secret")
    error.__cause__ = TransportError("secret")
    return error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (DefaultCredentialsError("secret"), ("SETUP", "NO_CREDENTIALS")),
        (RefreshError("invalid_grant: secret"), ("SETUP", "NO_CREDENTIALS")),
        (RefreshError("secret", retryable=True), ("UNSENT", "OAUTH_UNAVAILABLE")),
        (metadata_outage(), ("UNSENT", "OAUTH_UNAVAILABLE")),
        (TimeoutError("secret"), ("UNSENT", "OAUTH_UNAVAILABLE")),
    ],
)
def test_without_a_token_each_request_is_answered_and_none_leaves(fcm, sender, google, error, expected):
    google.error = error
    answers = send(sender, numbered("a", 5)) | send(sender, numbered("b", 5))
    assert (len(answers), outcomes(answers), google.fetches) == (10, {expected}, 1)
    assert "secret" not in repr(answers)
    assert not fcm.requests


def test_emulation_never_looks_for_google_credentials(make_sender, monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda **_: pytest.fail("looked for credentials"))
    assert outcomes(send(make_sender(), ["a"])) == ACCEPTED
