import pytest

from pushahead.local.certificates import apns_client_identity, apns_key
from pushahead.local.http2 import Reply
from tests.cloud.providers import wire
from tests.cloud.providers.wire import ACCEPTED, arrivals, numbered, outcomes

PAYLOAD = {"aps": {"alert": "Sale 🎉"}}


def send(sender, addresses, headers=None, payload=PAYLOAD):
    message = {"headers": {"apns-push-type": "alert"} | (headers or {}), "payload": payload}
    return wire.send(sender, addresses, message, "apns_token")


@pytest.fixture
def settings(apns):
    return {
        "apns_url": apns.start(),
        "apns_topic": apns.topic,
        "apns_key": apns.key,
        "apns_key_id": apns.key_id,
        "apns_team_id": apns.team_id,
    }


@pytest.fixture
def sender_with(make_sender, settings):
    return lambda **changes: make_sender("apns", **settings | changes)


@pytest.fixture
def sender(sender_with):
    return sender_with()


def test_a_push_arrives_with_its_headers_and_topic(apns, sender):
    assert outcomes(send(sender, ["ab12"], {"apns-priority": 5})) == ACCEPTED
    [push] = apns.inbox()
    headers = {"apns-push-type": "alert", "apns-priority": "5", "apns-topic": apns.topic}
    assert (push["provider"], push["address"]) == ("apns", "ab12")
    assert push["message"] == {"headers": headers, "payload": PAYLOAD}


def test_each_named_answer_of_the_stand_in(apns, sender):
    expected = {
        "unregistered-1": ("DEAD", "Unregistered"),
        "malformed-1": ("REJECTED", "BadDeviceToken"),
        "mismatch-1": ("REJECTED", "DeviceTokenNotForTopic"),
        "badpayload-1": ("BAD_PAYLOAD", "BadPriority"),
        "forbidden-1": ("SETUP", "Forbidden"),
        "unauthenticated-1": ("SETUP", "InvalidProviderToken"),
        "throttled-1": ("THROTTLED", "TooManyRequests"),
        "quota-1": ("QUOTA", "TooManyProviderTokenUpdates"),
        "internal-1": ("SERVER_ERROR", "InternalServerError"),
        "flaky-1": ("SERVER_ERROR", "ServiceUnavailable"),
    }
    answers = send(sender, expected)
    assert {address: (answer.verdict.name, answer.reason) for address, answer in answers.items()} == expected
    assert arrivals(apns) == dict.fromkeys(expected, 1)


def test_retry_after_is_passed_on(apns, sender):
    apns.script = lambda *_: Reply(429, {"retry-after": "30"}, '{"reason":"TooManyRequests"}')
    assert send(sender, ["a"])["a"].retry_after == 30


@pytest.mark.parametrize(("push_type", "suffix"), [("voip", ".voip"), ("liveactivity", ".push-type.liveactivity")])
def test_the_topic_gets_the_suffix_of_the_push_type(apns, sender, push_type, suffix):
    assert outcomes(send(sender, ["a"], {"apns-push-type": push_type})) == ACCEPTED
    assert apns.inbox()[0]["message"]["headers"]["apns-topic"] == apns.topic + suffix


def test_a_given_topic_is_used_as_it_is(sender):
    assert outcomes(send(sender, ["a"], {"apns-topic": "com.example.other"})) == {("SETUP", "TopicDisallowed")}


def test_payload_size_is_counted_in_raw_utf8(sender):
    assert outcomes(send(sender, ["a"], payload={"k": "é" * 2044})) == ACCEPTED
    assert outcomes(send(sender, ["a"], payload={"k": "é" * 2045})) == {("BAD_PAYLOAD", "PayloadTooLarge")}


def test_an_address_cannot_change_the_path(apns, sender):
    addresses = ["..", "../../x", "a?b#c", "a b\r\n", "%2F", "日本"]
    assert outcomes(send(sender, addresses)) == ACCEPTED
    assert arrivals(apns) == dict.fromkeys(addresses, 1)


@pytest.mark.parametrize(
    "headers", [{"apns-collapse-id": "a\r\nx-extra: 1"}, {"apns-id": "a\0"}, {"authorization": "x"}, {"apns-a: b": "c"}]
)
def test_headers_cannot_inject(apns, sender, headers):
    assert outcomes(send(sender, ["a", "b"], headers)) == {("BAD_PAYLOAD", "INVALID_ARGUMENT")}
    assert not apns.requests


def test_a_header_that_reads_like_a_refused_stream_unlocks_no_resend(apns, sender):
    send(sender, ["warm"])
    apns.reset_every = 1
    answers = send(sender, ["a"], {"apns-collapse-id": "HTTP/2 stream 3 refused by server"})
    assert outcomes(answers) == {("UNANSWERED", "CONNECTION_LOST")}
    assert arrivals(apns)["a"] == 1


def test_goaway_loses_and_doubles_nothing(apns, sender):
    apns.goaway_every = 40
    assert outcomes(send(sender, numbered("a", 200))) == ACCEPTED
    assert arrivals(apns) == dict.fromkeys(numbered("a", 200), 1)


def test_senders_share_one_jwt_renewed_within_apples_limits(apns, make_senders, settings, clock):
    senders = make_senders(**settings)
    began = clock.at
    with senders.borrow("apns") as first, senders.borrow("apns") as second:
        for minute in range(0, 130, 10):
            clock.at = began + minute * 60
            assert outcomes(send(second if minute % 30 else first, ["a"])) == ACCEPTED
    assert [(at - began) / 60 for at in apns.jwts_issued_at] == [0, 40, 80, 120]


def test_an_expired_jwt_is_renewed_once_and_each_request_resent_once(apns, sender, clock):
    wire.start(sender, numbered("a", 20), {"headers": {}, "payload": PAYLOAD}, "apns_token")
    clock.at += 3601
    assert outcomes(wire.finish(sender)) == ACCEPTED
    assert set(arrivals(apns).values()) == {2}
    assert apns.jwts_issued_at == [clock.at]


@pytest.mark.parametrize(("age", "requests", "jwts"), [(1199, 1, 1), (1200, 2, 2)])
def test_a_jwt_is_never_renewed_within_twenty_minutes(apns, sender, clock, age, requests, jwts):
    send(sender, ["warm"])
    clock.at += age
    assert outcomes(send(sender, ["expired-1"])) == {("SETUP", "ExpiredProviderToken")}
    assert (arrivals(apns)["expired-1"], len(apns.jwts_issued_at)) == (requests, jwts)


def test_the_stand_in_checks_the_jwt(sender_with, tmp_path):
    for wrong in ({"apns_key": apns_key(tmp_path)}, {"apns_key_id": "OTHER"}, {"apns_team_id": "OTHER"}):
        assert outcomes(send(sender_with(**wrong), ["a"])) == {("SETUP", "InvalidProviderToken")}


def test_a_key_with_escaped_line_breaks_works(apns, sender_with):
    assert outcomes(send(sender_with(apns_key=apns.key.replace("\n", "\\n")), ["a"])) == ACCEPTED


def test_a_client_certificate_replaces_the_jwt(apns, sender_with):
    sender = sender_with(apns_key=None, apns_certificate=apns.client_certificate)
    assert outcomes(send(sender, numbered("a", 150))) == ACCEPTED
    assert not apns.jwts_issued_at


def test_a_strangers_certificate_delivers_nothing(apns, sender_with, tmp_path):
    sender = sender_with(apns_key=None, apns_certificate=apns_client_identity(tmp_path).read_text())
    assert send(sender, ["a"])["a"].verdict.name != "ACCEPTED"
    assert not apns.requests


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"apns_key": None}, "PUSHAHEAD_APNS_KEY"),
        ({"apns_key": "secret junk"}, "PUSHAHEAD_APNS_KEY"),
        ({"apns_key": None, "apns_certificate": "secret junk"}, "PUSHAHEAD_APNS_CERTIFICATE"),
    ],
)
def test_unusable_keys_name_their_setting(apns, sender_with, changes, setting):
    answers = send(sender_with(**changes), ["a", "b"])
    assert outcomes(answers) == {("SETUP", "NO_CREDENTIALS")}
    assert setting in answers["a"].detail
    assert "junk" not in answers["a"].detail
    assert not apns.connections
