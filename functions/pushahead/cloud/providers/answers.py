"""The result of one request, in terms that are the same for FCM and APNs."""

from enum import Enum, auto
from typing import NamedTuple


class Verdict(Enum):
    ACCEPTED = auto()
    DEAD = auto()  # The provider proved that the address is gone or malformed.
    REJECTED = auto()  # Final for this recipient, and no evidence against the address or the message.
    BAD_PAYLOAD = auto()  # A 400 that doesn't name the address.
    SETUP = auto()  # Our credentials, permissions or project are wrong.
    THROTTLED = auto()  # A 429 for this device or topic.
    QUOTA = auto()  # A 429 for the whole project.
    SERVER_ERROR = auto()  # A 5xx: it may have arrived.
    UNANSWERED = auto()  # A timeout or broken connection after sending: it may have arrived.
    UNSENT = auto()  # It provably never left.
    RECALLED = auto()  # We took it back before it left. Not an attempt.


class Answer(NamedTuple):
    verdict: Verdict
    reason: str = ""  # A short stable code, such as UNREGISTERED. Never holds an address.
    retry_after: float | None = None  # Seconds that the provider asked us to wait.
    detail: str = ""  # For people, in status reasons and logs. Never holds an address.


ACCEPTED = Answer(Verdict.ACCEPTED)
