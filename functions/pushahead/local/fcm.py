"""A stand-in for FCM's HTTP v1 API. An address can choose its answer by naming it first, as in "flaky-1"."""

import json
import re
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote

from pushahead.cloud.clock import Clock
from pushahead.cloud.providers.error_replies import json_object
from pushahead.local.conditions import TOPIC, BadCondition
from pushahead.local.http2 import Action, Reply, Request
from pushahead.local.provider import LocalProvider, Push, Script
from pushahead.local.topics import Topics

LARGEST_PAYLOAD = 4096  # FCM's limits, in bytes.
LARGEST_TOPIC_PAYLOAD = 2048

_PATH = re.compile(rb"/v1/projects/[^/]+/messages:send")
_SUBSCRIPTION_PATH = re.compile(
    rb"/v1/projects/[^/]+/registrations/(?P<address>[^/?]+)/topicSubscriptions(?:/(?P<topic>[^/?]+))?(?:\?(?P<query>.*))?"
)
_TARGETS = ("token", "fid", "topic", "condition")
_BLOCKS = {"notification", "data", "android", "androidV2", "android_v2", "apns", "webpush", "fcmOptions", "fcm_options"}
_JSON = {"content-type": "application/json; charset=UTF-8"}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}


def _error(status: int, message: str, *, code: str = "", field: str = "", info: str = "") -> Reply:
    details: list[dict[str, Any]] = []
    if code:
        details.append({"@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", "errorCode": code})
    if field:
        violations = [{"field": field, "description": message}]
        details.append({"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": violations})
    if info:
        details.append({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": info})
    error = {"code": status, "message": message, "status": _STATUSES[status], "details": details}
    return Reply(status, _JSON, json.dumps({"error": error}).encode())


_UNAVAILABLE = _error(503, "The service is currently unavailable.", code="UNAVAILABLE")


class LocalFcm(LocalProvider):
    provider = "fcm"
    replies: ClassVar[Mapping[str, Reply]] = {
        "ok": Reply(200, _JSON, b'{"name":"projects/local/messages/1"}'),
        "unregistered": _error(404, "Requested entity was not found.", code="UNREGISTERED"),
        "malformed": _error(
            400,
            "The registration token is not a valid FCM registration token",
            code="INVALID_ARGUMENT",
            field="message.token",
        ),
        "badpayload": _error(400, "Invalid value for a color", field="message.android.notification.color"),
        "mismatch": _error(403, "SenderId mismatch", code="SENDER_ID_MISMATCH"),
        "thirdparty": _error(401, "Auth error from APNS or Web Push Service", code="THIRD_PARTY_AUTH_ERROR"),
        "forbidden": _error(403, "Permission 'cloudmessaging.messages.create' denied", info="IAM_PERMISSION_DENIED"),
        "notfound": _error(404, "Requested entity was not found."),
        "unauthenticated": _error(401, "Request had invalid authentication credentials."),
        "internal": _error(500, "Internal error encountered.", code="INTERNAL"),
        "unavailable": _UNAVAILABLE,
        "flaky": _UNAVAILABLE,
        "quota": _error(429, "Quota exceeded for 'Send requests per minute'", info="RATE_LIMIT_EXCEEDED"),
        "throttled": _error(429, "Sending limit exceeded for the message target.", code="QUOTA_EXCEEDED"),
    }
    # A subscription has no payload and goes to no platform, so an address that asks for trouble with those gets none.
    subscription_replies: ClassVar[Mapping[str, Reply]] = {
        **replies,
        **dict.fromkeys(("ok", "badpayload", "thirdparty"), Reply(200, _JSON, b"{}")),
        "forbidden": _error(
            403, "Permission on 'cloudmessaging.topicSubscriptions' denied", info="IAM_PERMISSION_DENIED"
        ),
    }

    def __init__(self, folder: Path, clock: Clock, *, remember: int | None = 10_000) -> None:
        super().__init__(folder, clock, remember)
        self.revoked: set[str] = set()  # Bearer tokens that get a 401.
        self.topics = Topics(folder)
        self.subscription_script: Script | None = None  # As `script`, for subscribing and unsubscribing.
        self._subscription_attempts: OrderedDict[str, int] = OrderedDict()

    def stop(self) -> None:
        super().stop()
        self.topics.close()

    def subscribers(self, topic: str) -> set[str]:
        return self.topics.subscribers(topic)

    def _handle(self, request: Request) -> Action:
        if path := _SUBSCRIPTION_PATH.fullmatch(request.headers.get(b":path", b"")):
            return Action(self._change_subscription(request, path), self.latency)
        return super()._handle(request)

    def _change_subscription(self, request: Request, path: re.Match[bytes]) -> Reply | None:
        address, query = unquote(path["address"]), dict(parse_qsl((path["query"] or b"").decode("latin-1")))
        subscribe = path["topic"] is None
        topic = query.pop("topic_name", "") if subscribe else unquote(path["topic"])
        may_be_missing = not subscribe and query.pop("allow_missing", "") == "true"

        if request.headers.get(b":method") != (b"POST" if subscribe else b"DELETE"):
            return self.replies["notfound"]
        if not self._authenticated(request):
            return self.replies["unauthenticated"]
        if query or b"".join(request.body.split()) not in ((b"", b"{}") if subscribe else (b"",)):
            return _error(400, "Invalid JSON payload received. Unknown name.")
        if not TOPIC.fullmatch(topic):
            return _error(400, "Invalid topic name.", field="topic_name" if subscribe else "name")

        script, attempts = self.subscription_script, self._subscription_attempts
        reply = self._scripted(Push(address), script, attempts, self.subscription_replies)
        if reply is None or reply.status != 200:
            return reply
        if self.topics.change(topic, address, subscribe=subscribe) or may_be_missing:
            return reply
        return _error(409, "Requested entity already exists") if subscribe else self.replies["notfound"]

    def _authenticated(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        return scheme.lower() == "bearer" and bool(bearer) and bearer not in self.revoked

    def _read(self, request: Request, now: float) -> Push:
        body = json_object(request.body)
        message = body.get("message")
        message = message if isinstance(message, dict) else {}
        targets = [name for name in _TARGETS if name in message]
        address = str(message[targets[0]]) if targets else ""
        dry_run = bool(body.get("validate_only") or body.get("validateOnly"))
        error = self._request_error(request, body) or _message_error(message, targets)
        if error or targets[0] in ("token", "fid"):
            return Push(address, message, error, dry_run)
        try:
            reach = self.topics.reach(address if targets[0] == "condition" else f"'{address}' in topics")
        except BadCondition as problem:
            error = _error(400, str(problem), code="INVALID_ARGUMENT", field="message.condition")
            return Push(address, message, error, dry_run)
        return Push(address, message, None, dry_run, reach)

    def _request_error(self, request: Request, body: dict[str, Any]) -> Reply | None:
        if request.headers.get(b":method") != b"POST" or not _PATH.fullmatch(request.headers.get(b":path", b"")):
            return self.replies["notfound"]
        if not self._authenticated(request):
            return self.replies["unauthenticated"]
        if body.keys() - {"message", "validate_only", "validateOnly"}:
            return _error(400, "Invalid JSON payload received. Unknown name.")
        return None


def _message_error(message: dict[str, Any], targets: list[str]) -> Reply | None:
    target = targets[0] if len(targets) == 1 else None
    if not (target and message[target] and isinstance(message[target], str)):
        return _error(400, "Exactly one of fid, token, topic or condition must be set.", field="message")
    for name, block in message.items():
        if name not in _BLOCKS and name not in (target, "name"):
            return _error(400, f'Invalid JSON payload received. Unknown name "{name}".', field="message")
        if name in _BLOCKS and not isinstance(block, dict):
            return _error(400, "Invalid value: an object is expected.", field=f"message.{name}")
    if target == "topic" and not TOPIC.fullmatch(message["topic"]):
        return _error(400, "Invalid topic name.", code="INVALID_ARGUMENT", field="message.topic")
    if "android" in message and ("androidV2" in message or "android_v2" in message):
        return _error(400, "Only one of android and android_v2 may be set.", field="message.android_v2")
    return _data_error(message, LARGEST_TOPIC_PAYLOAD if target in ("topic", "condition") else LARGEST_PAYLOAD)


def _data_error(message: dict[str, Any], largest: int) -> Reply | None:
    shown = _size(message.get("notification", {}))
    for block in ("", "android", "androidV2", "android_v2", "webpush"):
        if block and block not in message:
            continue
        data = (message[block] if block else message).get("data", {})
        field = f"message.{block}.data" if block else "message.data"
        if not isinstance(data, dict) or not all(isinstance(value, str) for value in data.values()):
            return _error(400, f"Invalid value at '{field}' (TYPE_STRING)", field=field)
        for key in data:
            if key in ("from", "message_type") or key.startswith(("google.", "gcm.notification.")):
                return _error(400, f"Invalid data payload key: {key}", code="INVALID_ARGUMENT", field=field)
        if shown + _size(data) > largest:
            return _error(400, "Message is too large.", code="INVALID_ARGUMENT")
    return None


def _size(block: dict[str, Any]) -> int:
    return sum(len(f"{key}{value}".encode(errors="replace")) for key, value in block.items())
