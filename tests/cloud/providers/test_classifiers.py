import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.cloud.providers import apns_answers, fcm_answers
from pushahead.cloud.providers.answers import Verdict

NOW = 784111740.0  # Sun, 06 Nov 1994 08:49:00 GMT
BAD_TOKEN = "The registration token is not a valid FCM registration token"


def detail(name, **fields):
    return {"@type": f"type.googleapis.com/google.{name}", **fields}


def fcm_error(code):
    return detail("firebase.fcm.v1.FcmError", errorCode=code)


def apns_error(reason):
    return detail("firebase.fcm.v1.ApnsError", statusCode=400, reason=reason)


def violation(field):
    return detail("rpc.BadRequest", fieldViolations=[{"field": field}])


def body(*details, message="Request failed."):
    return json.dumps({"error": {"message": message, "details": details}}).encode()


INVALID = fcm_error("INVALID_ARGUMENT")


@pytest.mark.parametrize(
    ("status", "reply", "verdict", "reason"),
    [
        (200, b"garbage", "ACCEPTED", ""),
        (400, body(INVALID, violation("message.token")), "DEAD", "INVALID_ARGUMENT"),
        (400, body(violation("message.fid"), INVALID), "DEAD", "INVALID_ARGUMENT"),
        (400, body(INVALID, message=BAD_TOKEN), "DEAD", "INVALID_ARGUMENT"),
        (400, body(INVALID, message="Message is too large"), "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (400, body(violation("message.android.ttl")), "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (400, body(violation("message.data.token"), message=BAD_TOKEN), "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (400, body(INVALID, message=f"Invalid data payload key: {BAD_TOKEN}"), "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (400, body(INVALID, apns_error("BadDeviceToken")), "REJECTED", "INVALID_ARGUMENT"),
        (400, body(INVALID, apns_error("TopicDisallowed")), "REJECTED", "INVALID_ARGUMENT"),
        (400, body(INVALID, apns_error("BadPriority")), "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (400, body(INVALID, apns_error("IdleTimeout")), "UNSENT", "IdleTimeout"),
        (400, body(INVALID, apns_error("Shutdown")), "SERVER_ERROR", "Shutdown"),
        (400, body(INVALID, apns_error("TooManyProviderTokenUpdates")), "THROTTLED", "TooManyProviderTokenUpdates"),
        (400, b"<html>", "BAD_PAYLOAD", "INVALID_ARGUMENT"),
        (404, body(detail("rpc.Help"), fcm_error("UNREGISTERED")), "DEAD", "UNREGISTERED"),
        (404, body(detail("rpc.Help", errorCode="UNREGISTERED")), "SETUP", "NOT_FOUND"),
        (404, body(), "SETUP", "NOT_FOUND"),
        (401, body(fcm_error("THIRD_PARTY_AUTH_ERROR")), "REJECTED", "THIRD_PARTY_AUTH_ERROR"),
        (401, body(fcm_error("APNS_AUTH_ERROR")), "REJECTED", "THIRD_PARTY_AUTH_ERROR"),
        (401, body(), "SETUP", "UNAUTHENTICATED"),
        (403, body(fcm_error("SENDER_ID_MISMATCH")), "REJECTED", "SENDER_ID_MISMATCH"),
        (403, body(detail("rpc.ErrorInfo", reason="SERVICE_DISABLED")), "SETUP", "PERMISSION_DENIED"),
        (429, body(detail("rpc.ErrorInfo", reason="RATE_LIMIT_EXCEEDED")), "QUOTA", "QUOTA_EXCEEDED"),
        (429, b"", "QUOTA", "QUOTA_EXCEEDED"),
        (429, body(fcm_error("QUOTA_EXCEEDED")), "THROTTLED", "QUOTA_EXCEEDED"),
        (500, body(), "SERVER_ERROR", "INTERNAL"),
        (500, body(fcm_error("UNREGISTERED")), "SERVER_ERROR", "INTERNAL"),
        (502, b"<html>Bad Gateway</html>", "SERVER_ERROR", "HTTP_502"),
        (503, body(fcm_error("UNAVAILABLE")), "SERVER_ERROR", "UNAVAILABLE"),
        (503, b"[" * 16_000, "SERVER_ERROR", "UNAVAILABLE"),
        (204, b"", "UNANSWERED", "HTTP_204"),
        (302, b"", "SETUP", "HTTP_302"),
        (408, b"", "SERVER_ERROR", "HTTP_408"),
        (413, b"", "BAD_PAYLOAD", "HTTP_413"),
        (421, b"", "UNSENT", "HTTP_421"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_an_fcm_reply_means(status, reply, verdict, reason):
    assert fcm_answers.classify(status, reply, None, NOW)[:2] == (Verdict[verdict], reason)


@pytest.mark.parametrize("kind", ["topic", "condition"])
def test_a_topic_or_condition_is_never_dead(kind):
    for status, reply in [(404, body(fcm_error("UNREGISTERED"))), (400, body(violation(f"message.{kind}")))]:
        assert fcm_answers.classify(status, reply, None, NOW, kind=kind).verdict is Verdict.REJECTED


@pytest.mark.parametrize(
    ("status", "reason", "verdict"),
    [
        (410, "Unregistered", "DEAD"),
        (410, "ExpiredToken", "DEAD"),
        (400, "BadDeviceToken", "REJECTED"),
        (400, "DeviceTokenNotForTopic", "REJECTED"),
        (404, "BadPath", "REJECTED"),
        (400, "BadTopic", "SETUP"),
        (400, "MissingTopic", "SETUP"),
        (400, "TopicDisallowed", "SETUP"),
        (403, "BadCertificate", "SETUP"),
        (403, "BadCertificateEnvironment", "SETUP"),
        (403, "ExpiredProviderToken", "SETUP"),
        (403, "SomethingNew", "SETUP"),
        (405, "MethodNotAllowed", "SETUP"),
        (400, "BadCollapseId", "BAD_PAYLOAD"),
        (413, "PayloadTooLarge", "BAD_PAYLOAD"),
        (429, "TooManyRequests", "THROTTLED"),
        (429, "TooManyProviderTokenUpdates", "QUOTA"),
        (500, "InternalServerError", "SERVER_ERROR"),
        (503, "Shutdown", "SERVER_ERROR"),
        (503, "ServiceUnavailable", "SERVER_ERROR"),
        (400, "Shutdown", "SERVER_ERROR"),
        (400, "IdleTimeout", "UNSENT"),
        (400, "MissingDeviceToken", "REJECTED"),
        *((400, reason, "BAD_PAYLOAD") for reason in ("BadExpirationDate", "BadMessageId", "BadPriority")),
        *((400, reason, "BAD_PAYLOAD") for reason in ("DuplicateHeaders", "InvalidPushType", "PayloadEmpty")),
        *((403, reason, "SETUP") for reason in ("Forbidden", "InvalidProviderToken", "MissingProviderToken")),
        *((403, reason, "SETUP") for reason in ("UnrelatedKeyIdInToken", "BadEnvironmentKeyIdInToken")),
    ],
)
def test_what_an_apns_reply_means(status, reason, verdict):
    reply = json.dumps({"reason": reason}).encode()
    assert apns_answers.classify(status, reply, None, NOW)[:2] == (Verdict[verdict], reason)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("1.5", 1.5),
        ("9" * 5000, 3600),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3600),
        *((garbage, None) for garbage in (None, "", "soon", "-5", "nan", "inf", "1e9", "²", "1 Nov 99999999999 1:1")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after(header, seconds):
    for classify in (fcm_answers.classify, apns_answers.classify):
        assert classify(429, b"", header, NOW).retry_after == classify(503, b"", header, NOW).retry_after == seconds


@pytest.mark.parametrize("address", ["abc:APA91b-secret", 'se"cret token', "secret" * 600], ids=len)
def test_a_detail_is_short_and_holds_no_address_or_bearer(address):
    message = f"No such {address}, {json.dumps(address)} for Bearer ya29.secret-secret-secret\n\ud800" + "and " * 200
    text = fcm_answers.classify(400, body(message=message), None, NOW, address=address).detail
    assert text.startswith("No such …")
    assert "cret" not in text
    assert len(text) <= 200
    assert text.isprintable()


JSON = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2), max_leaves=3)


@settings(max_examples=40, deadline=None, database=None)
@given(status=st.integers(201, 599), junk=JSON, raw=st.binary(), header=st.text())
def test_garbage_gets_an_answer_and_kills_no_address(status, junk, raw, header):
    nested = body(junk, {"@type": junk}, fcm_error(junk), apns_error(junk), violation(junk), message=junk)
    for reply in (raw, nested, json.dumps({"error": junk, "reason": junk}).encode()):
        answer = fcm_answers.classify(status, reply, header, NOW)
        assert answer.reason
        assert answer.verdict not in (Verdict.ACCEPTED, Verdict.DEAD)
        assert apns_answers.classify(status, reply, header, NOW).reason
