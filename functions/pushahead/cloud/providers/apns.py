"""Apple's provider API, with a signing key or a client certificate."""

import re
import threading
from urllib.parse import quote

import jwt
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import SecretStr

from pushahead.cloud.clock import Clock
from pushahead.cloud.config import PREFIX, Config, Misconfigured
from pushahead.cloud.providers import apns_answers
from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.cloud.providers.protocol import Credential, Envelope
from pushahead.values.addresses import TargetKind, canonical_address
from pushahead.values.errors import Json
from pushahead.values.json_values import wire_json

PRODUCTION = "https://api.push.apple.com"
SANDBOX = "https://api.sandbox.push.apple.com"

# Apple refuses a JWT renewed within 20 minutes, and one older than 60.
EARLIEST_RENEWAL = 20 * 60
USUAL_RENEWAL = 40 * 60

_TOPIC_SUFFIXES = {  # For these push types, Apple wants a suffix on the app's bundle id.
    "complication": ".complication",
    "controls": ".push-type.controls",
    "fileprovider": ".pushkit.fileprovider",
    "liveactivity": ".push-type.liveactivity",
    "location": ".location-query",
    "pushtotalk": ".voip-ptt",
    "voip": ".voip",
    "widgets": ".push-type.widgets",
}
_HEADER_NAME = re.compile(r"apns-[a-z0-9-]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)


class ProviderTokens:
    """Signs and renews the one JWT that all of this process's requests to Apple share."""

    def __init__(self, key: ec.EllipticCurvePrivateKey, key_id: str, team_id: str, clock: Clock) -> None:
        self._key = key
        self._key_id = key_id
        self._team_id = team_id
        self._clock = clock
        self._lock = threading.Lock()
        self._held: Credential | None = None
        self._issued_at = 0

    def current(self, expired: Credential | None = None) -> Credential:
        with self._lock:
            now = int(self._clock.seconds())
            lifetime = EARLIEST_RENEWAL if self._held is expired else USUAL_RENEWAL
            if self._held is None or now - self._issued_at >= lifetime:
                token = jwt.encode({"iss": self._team_id, "iat": now}, self._key, "ES256", {"kid": self._key_id})
                self._held, self._issued_at = Credential((f"authorization: bearer {token}".encode(),)), now
            return self._held


class Apns:
    def __init__(self, config: Config, clock: Clock) -> None:
        self.origin = config.apns_url or (SANDBOX if config.apns_sandbox else PRODUCTION)
        self.client_pem: bytes | None = None
        self._url = f"{self.origin}/3/device/".encode()
        self._topic = (config.apns_topic or "").strip()
        self._proof: ProviderTokens | Credential | Answer
        try:
            if config.apns_key:
                key_id, team_id = (config.apns_key_id or "").strip(), (config.apns_team_id or "").strip()
                self._proof = ProviderTokens(signing_key(config.apns_key), key_id, team_id, clock)
            elif config.apns_certificate:
                self.client_pem = client_pem(config.apns_certificate)
                self._proof = Credential(())
            else:
                raise Misconfigured(f"Sending to APNs needs {PREFIX}APNS_KEY or {PREFIX}APNS_CERTIFICATE")
        except Misconfigured as error:
            self._proof = Answer(Verdict.SETUP, "NO_CREDENTIALS", None, str(error))

    def prepare(self, message: Json, kind: TargetKind, *, validate_only: bool = False) -> Envelope:
        if kind != "apns_token" or validate_only:
            raise ValueError("APNs takes only APNs tokens, and has no dry run")
        headers = {name: str(value).strip(" ") for name, value in message.get("headers", {}).items()}
        suffix = _TOPIC_SUFFIXES.get(headers.get("apns-push-type", ""), "")
        headers["apns-topic"] = headers.get("apns-topic") or self._topic.removesuffix(suffix) + suffix
        if not all(_HEADER_NAME.fullmatch(name) and not _CONTROL.search(value) for name, value in headers.items()):
            detail = "APNs headers must be named apns-*, and hold no control characters"
            fault = Answer(Verdict.BAD_PAYLOAD, "INVALID_ARGUMENT", None, detail)
            return Envelope(kind=kind, headers=(), body=b"", fault=fault)
        lines = [f"{name}: {value}".encode(errors="replace") for name, value in headers.items() if value]
        body = wire_json(message.get("payload", {}))
        return Envelope(kind=kind, headers=(b"content-type: application/json", *lines), body=body)

    def request(self, envelope: Envelope, address: str) -> tuple[bytes, bytes]:
        if not (address.isascii() and address.isalnum()):  # It goes into the URL's path.
            address = quote(canonical_address("apns_token", address), safe="", errors="replace")
        return self._url + address.encode(), envelope.body

    def credential(self) -> Credential | Answer:
        return self._proof.current() if isinstance(self._proof, ProviderTokens) else self._proof

    def renewed(self, used: Credential, answer: Answer) -> Credential | Answer:
        if answer.reason != apns_answers.EXPIRED_JWT or not isinstance(self._proof, ProviderTokens):
            return answer
        fresh = self._proof.current(expired=used)
        return answer if fresh is used else fresh

    def classify(
        self, status: int, body: bytes, retry_after: str | None, now: float, kind: TargetKind, address: str
    ) -> Answer:
        return apns_answers.classify(status, body, retry_after, now, address=address)


def _pem(secret: SecretStr) -> bytes:
    # A PEM text often reaches an environment variable with its line breaks written as \n.
    return secret.get_secret_value().replace("\\n", "\n").strip().encode(errors="replace") + b"\n"


def signing_key(secret: SecretStr) -> ec.EllipticCurvePrivateKey:
    try:
        key = load_pem_private_key(_pem(secret), password=None)
    except _UNREADABLE:
        key = None
    if not (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)):
        raise Misconfigured(f"{PREFIX}APNS_KEY must be the text of a .p8 file from Apple")
    return key


def client_pem(secret: SecretStr) -> bytes:
    pem = _pem(secret)
    try:
        matches = x509.load_pem_x509_certificate(pem).public_key() == load_pem_private_key(pem, None).public_key()
    except _UNREADABLE:
        matches = False
    if not matches:
        raise Misconfigured(f"{PREFIX}APNS_CERTIFICATE must be a PEM certificate followed by its unencrypted key")
    return pem
