"""What the local FCM and APNs share: an inbox, a record of requests, and scripted trouble."""

import threading
import time
from abc import ABC, abstractmethod
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pushahead.cloud.clock import Clock
from pushahead.local.certificates import server_certificate, server_identity
from pushahead.local.http2 import Action, Http2Server, Reply, Request
from pushahead.local.topics import Reach
from pushahead.values.addresses import Provider

INBOX_SIZE = 10_000  # Older messages are dropped, so that a large send can't fill the memory.
# Attempts are counted for at least this many addresses, so that a large send doesn't make `flaky` fail again.
COUNTED_ADDRESSES = 200_000
FIRST_TIME_ONLY = frozenset({"flaky", "quota", "throttled", "hang"})

# Given an address and its attempt (from 1), returns "ok", an answer's name, a reply, or None for the usual answer.
Script = Callable[[str, int], str | Reply | None]


@dataclass(frozen=True, kw_only=True, slots=True)
class Arrival:
    at: float  # By the local cloud's clock.
    real: float  # By time.monotonic().
    address: str
    status: int  # 0 if it got no answer.


class Push(NamedTuple):
    """A request, as the provider understood it."""

    address: str
    message: Any = None
    error: Reply | None = None  # Set if the real provider would refuse it, whatever the script says.
    dry_run: bool = False
    reach: Reach | None = None  # For a topic or a condition.


class LocalProvider(ABC):
    provider: ClassVar[Provider]
    replies: ClassVar[Mapping[str, Reply]]  # By name; "ok" is the acceptance.

    def __init__(self, folder: Path, clock: Clock, remember: int | None, trusted_client: Path | None = None) -> None:
        self.certificate = server_certificate(folder)
        self.latency = 0.0
        self.goaway_every: int | None = None
        self.reset_every: int | None = None
        self.script: Script | None = None
        self._clock = clock
        self._lock = threading.Lock()
        self._arrivals: deque[Arrival] = deque(maxlen=remember)
        self._accepted: deque[tuple[float, Push]] = deque(maxlen=INBOX_SIZE)
        self._attempts: OrderedDict[str, int] = OrderedDict()
        self._counted = None if remember is None else max(remember, COUNTED_ADDRESSES)
        self._count = 0
        self._server = Http2Server(self._handle, server_identity(folder), trusted_client)

    def start(self) -> str:
        """Returns the origin, which stays the same after a stop."""
        return self._server.start()

    def stop(self) -> None:
        self._server.stop()

    @property
    def requests(self) -> list[Arrival]:
        with self._lock:
            return list(self._arrivals)

    @property
    def peak_open(self) -> int:
        return self._server.peak_open

    @property
    def connections(self) -> int:
        """How many were ever made."""
        return self._server.connections

    def inbox(self) -> list[dict[str, Any]]:
        """The latest accepted messages, oldest first."""
        with self._lock:
            accepted = list(self._accepted)
        return [
            {"at": _rfc3339(at), "provider": self.provider, "address": push.address, "message": push.message}
            | ({"reaches": push.reach.addresses, "reaches_count": push.reach.total} if push.reach else {})
            for at, push in accepted
        ]

    @abstractmethod
    def _read(self, request: Request, now: float) -> Push: ...

    def _handle(self, request: Request) -> Action:
        now = self._clock.seconds()
        push = self._read(request, now)
        reply = push.error or self._scripted(push, self.script, self._attempts, self.replies)
        self._count += 1
        reset = bool(self.reset_every and self._count % self.reset_every == 0)
        goaway = bool(self.goaway_every and self._count % self.goaway_every == 0)
        status = reply.status if reply and not reset else 0
        with self._lock:
            self._arrivals.append(Arrival(at=now, real=time.monotonic(), address=push.address, status=status))
            if status == 200 and not push.dry_run:
                self._accepted.append((now, push))
        return Action(reply, self.latency, goaway, reset)

    def _scripted(
        self, push: Push, script: Script | None, attempts: OrderedDict[str, int], replies: Mapping[str, Reply]
    ) -> Reply | None:
        attempt = attempts.get(push.address, 0) + 1
        if not push.dry_run:  # A check at booking must not use up the trouble that was meant for the send.
            attempts[push.address] = attempt
            if self._counted and len(attempts) > self._counted:
                attempts.popitem(last=False)
        chosen = script(push.address, attempt) if script else None
        if chosen is None:
            chosen = push.address.partition("-")[0]
            passed = chosen in FIRST_TIME_ONLY and (attempt > 1 or push.dry_run)
            if passed or (chosen != "hang" and chosen not in replies):
                chosen = "ok"
        if isinstance(chosen, str):
            return None if chosen == "hang" else replies[chosen]
        return Reply(*chosen)


def _rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
