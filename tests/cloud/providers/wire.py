"""Senders aimed at a stand-in, and ways to drive them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

from pushahead.cloud.clock import Clock
from pushahead.cloud.providers.answers import Answer
from pushahead.cloud.providers.sender import Sender
from pushahead.local.provider import LocalProvider

ACCEPTED = {("ACCEPTED", "")}
MESSAGE = {"notification": {"title": "Sale", "body": "Today only"}}
PATIENCE = 20.0


class SteppedClock(Clock):
    def __init__(self) -> None:
        self.at = 1_800_000_000.0

    def seconds(self) -> float:
        return self.at


class CountedCredentials:
    """Hands out token-1, token-2 and so on, each good for an hour."""

    def __init__(self, clock):
        self.clock = clock
        self.expiry = None
        self.fetches = 0
        self.error = None

    def refresh(self, request):
        self.fetches += 1
        if self.error:
            raise self.error
        self.expiry = datetime.fromtimestamp(self.clock.seconds() + 3600, UTC).replace(tzinfo=None)

    def apply(self, headers):
        headers["authorization"] = f"Bearer token-{self.fetches}"


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number}" for number in range(count)]


def start(sender: Sender, addresses: Iterable[str], message: Any = MESSAGE, kind: Any = "token") -> None:
    envelope = sender.prepare(message, kind)
    for address in addresses:
        sender.start(address, envelope, address)


def drive(sender: Sender, until: Callable[[], object]) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    deadline = time.monotonic() + PATIENCE
    while not until():
        assert time.monotonic() < deadline
        for address, answer, _ in sender.collect(0.005):
            assert address not in answers
            answers[address] = answer
    return answers


def finish(sender: Sender) -> dict[str, Answer]:
    return drive(sender, until=lambda: not sender.open)


def send(sender: Sender, addresses: Iterable[str], message: Any = MESSAGE, kind: Any = "token") -> dict[str, Answer]:
    start(sender, addresses, message, kind)
    return finish(sender)


def outcomes(answers: dict[str, Answer]) -> set[tuple[str, str]]:
    return {(answer.verdict.name, answer.reason) for answer in answers.values()}


def arrivals(server: LocalProvider) -> Counter[str]:
    return Counter(request.address for request in server.requests)
