"""What a worker sends through: start requests, then collect their answers. It never decides on a retry."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from pushahead.cloud.clock import Clock
from pushahead.cloud.config import Config
from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.cloud.providers.error_replies import http_date
from pushahead.cloud.providers.fcm import Fcm
from pushahead.cloud.providers.oauth import CredentialSource
from pushahead.cloud.providers.protocol import Credential, Envelope, ProviderProtocol
from pushahead.cloud.providers.subscriptions import SubscriptionChange
from pushahead.cloud.providers.transport import RECALLED, Reply, Transport
from pushahead.values.addresses import Provider, TargetKind
from pushahead.values.errors import Json

# An idle sender keeps its connections open, so only this many are kept after a busy period.
IDLE_SENDERS = 8
OPEN_SUBSCRIPTION_CHANGES = 25  # FCM allows a project 3,000 changes a second, and the apps' own count too.

_NOT_STARTED = Answer(Verdict.UNSENT, "TIMEOUT", None, "Earlier requests took all the time")
_ABANDONED = Answer(Verdict.UNANSWERED, "TIMEOUT", None, "No answer came in time")

# The caller's ticket, envelope, address, credential, and how many recalls preceded it (None on a second try).
_Request = tuple[Any, Envelope, str, Credential, int | None]


class Sender:
    """For one thread at a time. Requests leave during `collect`, not during `start`."""

    def __init__(self, protocol: ProviderProtocol, transport: Transport) -> None:
        self.open = 0  # Started and not yet collected.
        self._protocol = protocol
        self._transport = transport
        self._unsendable: list[tuple[Any, Answer, float]] = []
        self._recalls = 0
        self._credential: Credential | Answer | None = None  # Looked up once between collects.
        self._headers: tuple[tuple[bytes, ...] | None, Credential | None, list[bytes]] = (None, None, [])

    def prepare(self, message: Json, kind: TargetKind, *, validate_only: bool = False) -> Envelope:
        return self._protocol.prepare(message, kind, validate_only=validate_only)

    def start(self, ticket: Any, envelope: Envelope, address: str) -> None:
        if self._credential is None:
            self._credential = self._protocol.credential()
        if isinstance(self._credential, Answer):
            self._unsendable.append((ticket, self._credential, 0.0))
        elif envelope.fault:
            self._unsendable.append((ticket, envelope.fault, 0.0))
        else:
            self._post((ticket, envelope, address, self._credential, self._recalls))
        self.open += 1

    def collect(self, wait: float) -> list[tuple[Any, Answer, float]]:
        """Waits up to `wait` seconds for requests to end, and returns the ticket, answer and latency of each."""
        self._credential = None
        if not self.open:
            time.sleep(max(wait, 0))
            return []
        deadline = time.monotonic() + wait
        answers, self._unsendable = self._unsendable, []
        while True:
            for request, outcome, latency in self._transport.collect(0 if answers else deadline - time.monotonic()):
                answer = self._read(request, outcome) if isinstance(outcome, Reply) else outcome
                if answer is not None:
                    answers.append((request[0], answer, latency))
            if answers or time.monotonic() >= deadline:
                self.open -= len(answers)
                return answers

    def recall(self) -> None:
        """Takes back the requests that have not left yet. `collect` returns them as RECALLED."""
        self._recalls += 1
        self._transport.recall()

    def close(self) -> None:
        self._transport.close()

    def _post(self, request: _Request) -> None:
        _, envelope, address, credential, _ = request
        if self._headers[0] != envelope.headers or self._headers[1] is not credential:
            self._headers = (envelope.headers, credential, [*envelope.headers, *credential.headers])
        url, body = self._protocol.request(envelope, address)
        self._transport.start(request, url, self._headers[2], body)

    def _read(self, request: _Request, reply: Reply) -> Answer | None:
        """The answer, or None if the request has gone again with a fresh credential."""
        ticket, envelope, address, credential, recalls = request
        now = (http_date(reply.date) if reply.retry_after else None) or time.time()
        answer = self._protocol.classify(reply.status, reply.body, reply.retry_after, now, envelope.kind, address)
        if answer.verdict is not Verdict.SETUP or recalls is None:
            return answer
        fresh = self._protocol.renewed(credential, answer)
        if isinstance(fresh, Answer):
            return fresh
        if recalls != self._recalls:
            return RECALLED
        self._post((ticket, envelope, address, fresh, None))
        return None


class Senders:
    """The process's pool of senders. It is thread-safe, and connects on first use, so it can be made before a fork."""

    def __init__(
        self, config: Config, clock: Clock, *, timeout: float = 15.0, credentials: CredentialSource | None = None
    ) -> None:
        self._config = config
        self._clock = clock
        self._timeout = timeout
        self._lock = threading.Lock()
        self._fcm = Fcm(config, clock, credentials)
        self._protocols: dict[Provider, ProviderProtocol] = {"fcm": self._fcm}
        self._idle: defaultdict[Provider, list[Sender]] = defaultdict(list)
        self._closed = False

    @contextmanager
    def borrow(self, provider: Provider) -> Iterator[Sender]:
        with self._lock:
            idle = self._idle[provider]
            sender = idle.pop() if idle else self._new_sender(provider)  # The latest has the warmest connections.
        try:
            yield sender
        finally:
            with self._lock:
                # A sender with open requests is not reused, or the next borrower would get their answers.
                keep = not sender.open and not self._closed and len(idle) < IDLE_SENDERS
                if keep:
                    idle.append(sender)
            if not keep:
                sender.close()

    def validate(self, message: Json, kind: TargetKind, address: str) -> Answer:
        """Ask FCM whether it would accept the message, delivering nothing."""
        with self.borrow("fcm") as sender:
            sender.start(None, sender.prepare(message, kind, validate_only=True), address)
            while not (answers := sender.collect(1.0)):
                pass
            return answers[0][1]

    def set_subscriptions(self, topic: str, wanted: Mapping[str, bool]) -> dict[str, Answer]:
        """Subscribe (True) or unsubscribe (False) each FCM token or FID, and return an answer for every one.

        It takes at most twice a request's timeout. What is left by then is UNANSWERED or UNSENT.
        """
        deadline = time.monotonic() + 2 * self._timeout
        answers = dict.fromkeys(wanted, _NOT_STARTED)
        for subscribe in (True, False):  # In this order, because a subscription can be what keeps a push away.
            if addresses := [address for address in wanted if wanted[address] == subscribe]:
                change = SubscriptionChange(self._fcm, topic, subscribe=subscribe)
                with closing(self._sender_for(change, change.method)) as sender:
                    answers |= _change_each(sender, addresses, deadline)
        return answers

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for idle in self._idle.values():
                while idle:
                    idle.pop().close()

    def _new_sender(self, provider: Provider) -> Sender:
        if provider not in self._protocols:
            from pushahead.cloud.providers.apns import Apns

            self._protocols[provider] = Apns(self._config, self._clock)
        return self._sender_for(self._protocols[provider], "POST")

    def _sender_for(self, protocol: ProviderProtocol, method: str) -> Sender:
        transport = Transport(
            protocol.origin,
            timeout=self._timeout,
            ca_file=self._config.ca_file,
            client_pem=protocol.client_pem,
            method=method,
        )
        return Sender(protocol, transport)


def _change_each(sender: Sender, addresses: list[str], deadline: float) -> dict[str, Answer]:
    """The answers for the addresses that were started before the deadline."""
    envelope = sender.prepare({}, "token")
    answers: dict[str, Answer] = {}
    waiting = deque(addresses)
    while (waiting or sender.open) and time.monotonic() < deadline:
        while waiting and sender.open < OPEN_SUBSCRIPTION_CHANGES:
            address = waiting.popleft()
            answers[address] = _ABANDONED
            sender.start(address, envelope, address)
        answers |= {address: answer for address, answer, _ in sender.collect(deadline - time.monotonic())}
    return answers
