"""Storage calls that run beside the sending thread.

A call gets values that don't change, and its result is applied by the sending thread. So no part needs a lock.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from pushahead.cloud.logs import trace

Result = TypeVar("Result")
THREADS = 8  # More than a worker has background calls, so that none waits for another.


class Background:
    """All of one worker's."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREADS, "background", initializer=trace.set, initargs=(trace.get(),))
        self._one_ended = threading.Event()

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future = self._pool.submit(call)
        future.add_done_callback(lambda _: self._one_ended.set())
        return future

    def sleep(self, seconds: float) -> None:
        """Returns early when a background call ends."""
        self._one_ended.wait(seconds)
        self._one_ended.clear()

    def close(self) -> None:
        self._pool.shutdown(wait=False)


class BackgroundCall(Generic[Result]):
    """One call at a time."""

    def __init__(self, background: Background, on_result: Callable[[Result], Any] = id) -> None:
        self._background, self._on_result = background, on_result
        self._future: Future[Result] | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None

    def start(self, call: Callable[[], Result]) -> None:
        self._future = self._background.submit(call)

    def poll(self) -> None:
        """Applies the result if it has come. Raises what the call raised."""
        if self._future and self._future.done():
            future, self._future = self._future, None
            self._on_result(future.result())

    def finish(self) -> None:
        """Blocks, so it is only for when no request is open."""
        if self._future:
            wait([self._future])
            self.poll()
