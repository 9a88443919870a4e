"""The time that calls to Firestore and Cloud Tasks take, and the queue of commits at each document."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import Field

from pushahead.values.inputs import Input, checked

Kind = Literal["read_ms", "commit_ms", "task_ms"]
# A minute outlasts every deadline that Pushahead sets.
Milliseconds = Annotated[float, Field(strict=True, ge=0, le=60_000)]

# Assumptions, not measurements of Google. Pass one as `network.set(**TYPICAL)`.
INSTANT = {"read_ms": 0, "commit_ms": 0, "task_ms": 0}
TYPICAL = {"read_ms": 20, "commit_ms": 60, "task_ms": 50}
SLOW = {kind: 3 * milliseconds for kind, milliseconds in TYPICAL.items()}
ENTRY_SECONDS = 2e-6  # What each index entry adds to a count or a sum, whatever the latency.


class Latency(Input, frozen=True):
    read_ms: Milliseconds = 0
    commit_ms: Milliseconds = 0
    task_ms: Milliseconds = 0


class Abandoned(Exception):
    """The call ended before it reached the service, so nothing was done."""


class Network:
    """Waits are in real time: a jump of the clock doesn't shorten them."""

    def __init__(self) -> None:
        self.latency = Latency()
        self.entry_seconds = ENTRY_SECONDS
        self._lock = threading.Lock()
        self._last_in_line: dict[str, threading.Event] = {}  # By document. Set when that commit has finished.
        self._closed = threading.Event()

    def set(self, **milliseconds: float) -> None:
        """Change the named latencies and keep the rest. A call that is already under way keeps its own."""
        with self._lock:
            self.latency = checked(Latency, self.latency.model_dump() | milliseconds)

    def scan(self, entries: int) -> None:
        """The wait while Firestore goes through so many index entries."""
        self._closed.wait(entries * self.entry_seconds)

    def close(self) -> None:
        """Ends every wait, so that none holds up the end of the process."""
        self._closed.set()

    @contextmanager
    def round_trip(
        self, kind: Kind, documents: Callable[[], Collection[str]], wanted: Callable[[], bool]
    ) -> Iterator[None]:
        """The body runs halfway through the wait, and an error takes as long as a success.

        So what a read returns is already old, others can see a commit before its author has the reply, and a
        caller that runs out of time can't tell whether its commit was made.
        """
        if not getattr(self.latency, kind):
            yield
            return
        with self._queued_at(documents()):
            if not wanted():
                raise Abandoned
            seconds = getattr(self.latency, kind) / 1000
            end = time.monotonic() + seconds
            if self._closed.wait(seconds / 2):
                raise Abandoned
            try:
                yield
            finally:
                self._closed.wait(end - time.monotonic())

    @contextmanager
    def _queued_at(self, documents: Collection[str]) -> Iterator[None]:
        # A commit joins all its lines at once, so two commits can never be waiting for each other.
        finished = threading.Event()
        with self._lock:
            ahead = {self._last_in_line[name] for name in documents if name in self._last_in_line}
            self._last_in_line.update(dict.fromkeys(documents, finished))
        try:
            for earlier in ahead:
                earlier.wait()
            yield
        finally:
            with self._lock:
                for name in documents:
                    if self._last_in_line.get(name) is finished:
                        del self._last_in_line[name]
            finished.set()
