"""A stand-in for Apple's provider API. An address can choose its answer by naming it before its first "-"."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, cast
from urllib.parse import unquote

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from pushahead.cloud.clock import Clock
from pushahead.cloud.providers.error_replies import json_object
from pushahead.local.certificates import apns_client_identity, apns_key
from pushahead.local.http2 import Peer, Reply, Request
from pushahead.local.provider import LocalProvider, Push

KEY_ID = "LOCALKEY01"
TEAM_ID = "LOCALTEAM1"
TOPIC = "com.example.pushahead"

JWT_LIFETIME = 60 * 60  # Apple's limits: these two in seconds, and the next two in bytes.
EARLIEST_RENEWAL = 20 * 60
LARGEST_PAYLOAD = 4096
LARGEST_VOIP_PAYLOAD = 5120

_PATH = "/3/device/"
_TOPIC_SUFFIXES = {
    "alert": "",
    "background": "",
    "mdm": "",
    "complication": ".complication",
    "controls": ".push-type.controls",
    "fileprovider": ".pushkit.fileprovider",
    "liveactivity": ".push-type.liveactivity",
    "location": ".location-query",
    "pushtotalk": ".voip-ptt",
    "voip": ".voip",
    "widgets": ".push-type.widgets",
}


def _error(status: int, reason: str) -> Reply:
    return Reply(status, {}, json.dumps({"reason": reason}).encode())


def _path_error(method: str | None, path: str) -> Reply | None:
    if method != "POST":
        return _error(405, "MethodNotAllowed")
    if not path.startswith(_PATH) or path.count("/") != _PATH.count("/"):
        return _error(404, "BadPath")
    if path == _PATH:
        return _error(400, "MissingDeviceToken")
    return None


class LocalApns(LocalProvider):
    provider = "apns"
    replies: ClassVar[Mapping[str, Reply]] = {
        "ok": Reply(200),
        "unregistered": _error(410, "Unregistered"),
        "malformed": _error(400, "BadDeviceToken"),
        "badpayload": _error(400, "BadPriority"),
        "mismatch": _error(400, "DeviceTokenNotForTopic"),
        "forbidden": _error(403, "Forbidden"),
        "notfound": _error(404, "BadPath"),
        "unauthenticated": _error(403, "InvalidProviderToken"),
        "expired": _error(403, "ExpiredProviderToken"),
        "internal": _error(500, "InternalServerError"),
        "unavailable": _error(503, "ServiceUnavailable"),
        "flaky": _error(503, "ServiceUnavailable"),
        "quota": _error(429, "TooManyProviderTokenUpdates"),
        "throttled": _error(429, "TooManyRequests"),
    }

    def __init__(self, folder: Path, clock: Clock, *, remember: int | None = 10_000) -> None:
        client_identity = apns_client_identity(folder)
        super().__init__(folder, clock, remember, trusted_client=client_identity)
        self.key = apns_key(folder)  # The text of a .p8 file.
        self.key_id = KEY_ID
        self.team_id = TEAM_ID
        self.topic = TOPIC
        self.client_certificate = client_identity.read_text()  # With its key: the alternative to a JWT.
        self.jwts_issued_at: list[int] = []  # One for each JWT accepted in turn.
        self._public_key = cast(ec.EllipticCurvePrivateKey, load_pem_private_key(self.key.encode(), None)).public_key()

    def _read(self, request: Request, now: float) -> Push:
        headers = {name.decode("latin-1"): value.decode(errors="replace") for name, value in request.headers.items()}
        path = headers.get(":path", "")
        address = unquote(path.removeprefix(_PATH))
        apns_headers = {name: value for name, value in headers.items() if name.startswith("apns-")}
        payload = json_object(request.body)
        error = (
            _path_error(headers.get(":method"), path)
            or self._authorization_error(request.peer, headers.get("authorization", ""), now)
            or self._message_error(apns_headers, len(request.body))
            or (None if payload else _error(400, "PayloadEmpty"))
        )
        return Push(address, {"headers": apns_headers, "payload": payload}, error)

    def _authorization_error(self, peer: Peer, authorization: str, now: float) -> Reply | None:
        scheme, _, token = authorization.partition(" ")
        if peer.certified:
            return None
        if scheme.lower() != "bearer" or not token:
            return _error(403, "MissingProviderToken")
        known = peer.notes  # As at Apple, renewals are counted for each connection.
        issued_at = known.get(token) or self._verified(token, now)
        if issued_at is None:
            return _error(403, "InvalidProviderToken")
        if now - issued_at > JWT_LIFETIME:
            return _error(403, "ExpiredProviderToken")
        if token not in known:
            if any(abs(issued_at - other) < EARLIEST_RENEWAL for other in known.values()):
                return _error(429, "TooManyProviderTokenUpdates")
            known[token] = issued_at
            if issued_at not in self.jwts_issued_at:
                self.jwts_issued_at.append(issued_at)
        return None

    def _verified(self, token: str, now: float) -> int | None:
        """When the JWT was issued, if it is good."""
        try:
            # PyJWT would hold `iat` against real time, and the local clock may be months ahead.
            claims = jwt.decode(token, self._public_key, ["ES256"], {"verify_iat": False}, issuer=self.team_id)
            key_id = jwt.get_unverified_header(token).get("kid")
        except jwt.InvalidTokenError:
            return None
        issued_at = claims.get("iat")
        return issued_at if key_id == self.key_id and isinstance(issued_at, int) and issued_at <= now + 60 else None

    def _message_error(self, headers: dict[str, str], size: int) -> Reply | None:
        push_type = headers.get("apns-push-type", "alert")
        if push_type not in _TOPIC_SUFFIXES:
            return _error(400, "InvalidPushType")
        if "apns-topic" not in headers:
            return _error(400, "MissingTopic")
        if headers["apns-topic"] != self.topic + _TOPIC_SUFFIXES[push_type]:
            return _error(400, "TopicDisallowed")
        if headers.get("apns-priority", "10") not in ("1", "5", "10"):
            return _error(400, "BadPriority")
        if not headers.get("apns-expiration", "0").isdecimal():
            return _error(400, "BadExpirationDate")
        if len(headers.get("apns-collapse-id", "").encode()) > 64:
            return _error(400, "BadCollapseId")
        if size > (LARGEST_VOIP_PAYLOAD if push_type == "voip" else LARGEST_PAYLOAD):
            return _error(413, "PayloadTooLarge")
        return None
