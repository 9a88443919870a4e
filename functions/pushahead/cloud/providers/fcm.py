"""FCM's HTTP v1 API."""

from json.encoder import encode_basestring_ascii

from pushahead.cloud.clock import Clock
from pushahead.cloud.config import Config
from pushahead.cloud.providers import fcm_answers
from pushahead.cloud.providers.answers import Answer
from pushahead.cloud.providers.oauth import AccessTokens, CredentialSource, StandInCredentials, default_credentials
from pushahead.cloud.providers.protocol import Credential, Envelope
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json
from pushahead.values.json_values import wire_json

# Without the format version, error bodies lack the details that tell a dead token from a bad payload.
HEADERS = (b"content-type: application/json; charset=UTF-8", b"x-goog-api-format-version: 2")


class Fcm:
    client_pem: bytes | None = None

    def __init__(self, config: Config, clock: Clock, credentials: CredentialSource | None = None) -> None:
        self.origin = config.fcm_url
        self.project_url = f"{config.fcm_url}/v1/projects/{config.fcm_project or config.project}"
        self._url = f"{self.project_url}/messages:send".encode()
        source: CredentialSource = StandInCredentials if config.emulated else default_credentials
        self._tokens = AccessTokens(credentials or source, clock)

    def prepare(self, message: Json, kind: TargetKind, *, validate_only: bool = False) -> Envelope:
        if kind == "apns_token":
            raise ValueError("FCM can't send to an APNs token")
        opening = b'{"validate_only":true,"message":' if validate_only else b'{"message":'
        fields = wire_json(message)[:-1] + (b"," if message else b"")
        return Envelope(kind=kind, headers=HEADERS, body=opening + fields + f'"{kind}":'.encode())

    def request(self, envelope: Envelope, address: str) -> tuple[bytes, bytes]:
        # Escaping every address with json's C code is quicker than first checking whether it needs escaping.
        return self._url, b"%b%b}}" % (envelope.body, encode_basestring_ascii(address).encode())

    def credential(self) -> Credential | Answer:
        return self._tokens.current()

    def renewed(self, used: Credential, answer: Answer) -> Credential | Answer:
        return self._tokens.replace(used) if answer.reason == "UNAUTHENTICATED" else answer

    def classify(
        self, status: int, body: bytes, retry_after: str | None, now: float, kind: TargetKind, address: str
    ) -> Answer:
        return fcm_answers.classify(status, body, retry_after, now, kind=kind, address=address)
