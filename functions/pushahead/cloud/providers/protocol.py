"""What a sender needs to know about a provider: how to word a request, prove who we are and read the reply."""

from dataclasses import dataclass
from typing import Protocol

from pushahead.cloud.providers.answers import Answer
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Envelope:
    """A message, encoded once for all its recipients."""

    kind: TargetKind
    headers: tuple[bytes, ...]
    body: bytes  # For FCM, everything before the address.
    fault: Answer | None = None  # Set if it can't be sent: every recipient gets this answer.


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Credential:
    """Header lines that prove who we are. Compared by identity: a renewal may well return the same text."""

    headers: tuple[bytes, ...]


class ProviderProtocol(Protocol):
    """One instance is shared by all of a provider's senders, so it must be thread-safe."""

    origin: str
    client_pem: bytes | None

    def prepare(self, message: Json, kind: TargetKind, *, validate_only: bool = False) -> Envelope: ...

    def request(self, envelope: Envelope, address: str) -> tuple[bytes, bytes]:
        """The URL and the body."""

    def credential(self) -> Credential | Answer:
        """The current credential or, if there is none, the answer that each request gets without being sent."""

    def renewed(self, used: Credential, answer: Answer) -> Credential | Answer:
        """After a SETUP answer: a fresh credential to try once more with, or else the final answer."""

    def classify(
        self, status: int, body: bytes, retry_after: str | None, now: float, kind: TargetKind, address: str
    ) -> Answer: ...
