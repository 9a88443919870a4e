"""Subscribing devices to a topic and unsubscribing them, which FCM takes as one request for each device."""

from urllib.parse import quote

from pushahead.cloud.providers import fcm_answers
from pushahead.cloud.providers.answers import Answer
from pushahead.cloud.providers.fcm import HEADERS, Fcm
from pushahead.cloud.providers.protocol import Credential, Envelope
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json


class SubscriptionChange:
    """The protocol by which a sender adds addresses to one topic, or removes them. It shares FCM's credential."""

    client_pem: bytes | None = None

    def __init__(self, fcm: Fcm, topic: str, *, subscribe: bool) -> None:
        self.origin = fcm.origin
        self.method = "POST" if subscribe else "DELETE"
        self._fcm = fcm
        self._subscribe = subscribe
        name = quote(topic, safe="")
        self._ending = f"?topic_name={name}" if subscribe else f"/{name}?allow_missing=true"

    def prepare(self, message: Json, kind: TargetKind, *, validate_only: bool = False) -> Envelope:
        """There is no message to encode, since the URL says everything."""
        return Envelope(kind=kind, headers=HEADERS, body=b"{}" if self._subscribe else b"")

    def request(self, envelope: Envelope, address: str) -> tuple[bytes, bytes]:
        registration = f"{self._fcm.project_url}/registrations/{quote(address, safe='', errors='replace')}"
        return f"{registration}/topicSubscriptions{self._ending}".encode(), envelope.body

    def credential(self) -> Credential | Answer:
        return self._fcm.credential()

    def renewed(self, used: Credential, answer: Answer) -> Credential | Answer:
        return self._fcm.renewed(used, answer)

    def classify(
        self, status: int, body: bytes, retry_after: str | None, now: float, kind: TargetKind, address: str
    ) -> Answer:
        return fcm_answers.classify_subscription(
            status, body, retry_after, now, subscribe=self._subscribe, address=address
        )
