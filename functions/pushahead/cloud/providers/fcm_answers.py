"""What each of FCM's replies means. An address is called dead only on positive evidence."""

import re
from typing import Any

from pushahead.cloud.providers.answers import ACCEPTED, Answer, Verdict
from pushahead.cloud.providers.apns_answers import PASSING_REASONS, PAYLOAD_REASONS
from pushahead.cloud.providers.error_replies import by_status, code, json_object, safe_detail, seconds_to_wait
from pushahead.values.addresses import TOPIC_KINDS, TargetKind

_TARGET_FIELDS = {"message.token", "message.fid", "message.topic", "message.condition"}
# Matched only at the start of the text, because other errors quote the payload, which can say anything.
_NAMES_THE_TOKEN = re.compile(
    r"(the )?registration token is (not (a )?valid|invalid|malformed)|invalid registration token", re.IGNORECASE
)
_NOT_THE_PAYLOAD = {"SENDER_ID_MISMATCH", "THIRD_PARTY_AUTH_ERROR"}
_RENAMED = {"APNS_AUTH_ERROR": "THIRD_PARTY_AUTH_ERROR"}
_SETUP_REASONS = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


def classify(
    status: int, body: bytes, retry_after: str | None, now: float, *, kind: TargetKind = "token", address: str = ""
) -> Answer:
    """`now` is in epoch seconds by the provider's clock: a Retry-After date counts from it."""
    if status == 200:
        return ACCEPTED
    error = _error_in(body)
    fcm_error = _detail(error, "firebase.fcm.v1.FcmError")
    apns_reason = code((_detail(error, "firebase.fcm.v1.ApnsError") or {}).get("reason"), address)
    violations = _objects((_detail(error, "rpc.BadRequest") or {}).get("fieldViolations"))
    fields = [field for violation in violations if (field := _text(violation.get("field")))]
    message = _text(error.get("message"))

    reason = code((fcm_error or {}).get("errorCode"), address)
    reason = _RENAMED.get(reason, reason)
    named = [*fields[:3], f"APNs: {apns_reason}"] if apns_reason else fields[:3]
    detail = safe_detail(f"({', '.join(named)}) {message}" if named else message, address) or f"HTTP {status}"
    wait = seconds_to_wait(retry_after, now)
    # A topic with no subscribers today may have some tomorrow.
    gone = Verdict.REJECTED if kind in TOPIC_KINDS else Verdict.DEAD

    if status == 429:
        return Answer(Verdict.QUOTA if fcm_error is None else Verdict.THROTTLED, "QUOTA_EXCEEDED", wait, detail)
    if reason == "UNREGISTERED" and 400 <= status < 500:
        return Answer(gone, reason, None, detail)
    if 400 <= status < 500 and (passing := PASSING_REASONS.get(apns_reason)):
        # Apple's limit on FCM's connection is no reason to hold the pushes to other platforms.
        return Answer(Verdict.THROTTLED if passing is Verdict.QUOTA else passing, apns_reason, wait, detail)
    if status == 400:
        if apns_reason:
            # Even BadDeviceToken may only mean that the app was built for the other APNs environment.
            verdict = Verdict.BAD_PAYLOAD if apns_reason in PAYLOAD_REASONS else Verdict.REJECTED
        elif reason in _NOT_THE_PAYLOAD:
            verdict = Verdict.REJECTED
        elif _TARGET_FIELDS.intersection(fields) or (not fields and _NAMES_THE_TOKEN.match(message)):
            verdict = gone
        else:
            verdict = Verdict.BAD_PAYLOAD
        return Answer(verdict, reason or "INVALID_ARGUMENT", None, detail)
    if status in _SETUP_REASONS:
        verdict = Verdict.SETUP if fcm_error is None else Verdict.REJECTED
        return Answer(verdict, reason or _SETUP_REASONS[status], None, detail)
    return by_status(status, "" if reason == "UNREGISTERED" else reason, wait, detail)


def classify_subscription(
    status: int, body: bytes, retry_after: str | None, now: float, *, subscribe: bool, address: str
) -> Answer:
    """For a change to a topic's subscribers. As for a push, a bare 404 is no evidence about the address."""
    answer = classify(status, body, retry_after, now, address=address)
    error = _error_in(body)
    if status == 409:
        # It means "already subscribed", except that Google also answers 409 to a write that lost a race.
        done = subscribe and error.get("status") != "ABORTED"
        return ACCEPTED if done else answer._replace(verdict=Verdict.SERVER_ERROR)
    if status == 400 and _NAMES_THE_TOKEN.match(_text(error.get("message"))):
        return answer._replace(verdict=Verdict.DEAD)  # Whichever field it names, since there is no payload to blame.
    return answer


def _error_in(body: bytes) -> dict[str, Any]:
    error = json_object(body).get("error")
    return error if isinstance(error, dict) else {}


def _detail(error: dict[str, Any], name: str) -> dict[str, Any] | None:
    wanted = f"type.googleapis.com/google.{name}"
    return next((detail for detail in _objects(error.get("details")) if detail.get("@type") == wanted), None)


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
