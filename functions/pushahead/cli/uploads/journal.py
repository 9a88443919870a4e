"""Remembers which entries of a file a deployment has stored, so that an upload that was cut short can carry on."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TypeVar

from pushahead.cli.terminal import note

Item = TypeVar("Item")


class Journal:
    """A line for each stored batch, with its places in the file and its counts. It holds no address."""

    def __init__(self, url: str, digest: str, *, start_over: bool) -> None:
        folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
        self._path = folder / "pushahead" / "uploads" / sha256(f"{url} {digest}".encode()).hexdigest()
        self._lock = Lock()
        self._spans: list[tuple[int, int]] = []
        self._is_writable = True
        self.counts = Counter[str]()
        if start_over:
            self.discard()
        for line in self._path.read_bytes().splitlines() if os.path.exists(self._path) else ():
            with suppress(ValueError):  # A crash can leave half a line.
                start, end, counts = json.loads(line)
                self._spans.append((start, end))
                self.counts.update(counts)

    def unsent(self, items: Iterable[Item]) -> Iterator[tuple[int, Item]]:
        """Each with its place among all the items."""
        spans = sorted(self._spans, reverse=True)
        for place, item in enumerate(items):
            while spans and spans[-1][1] <= place:
                spans.pop()
            if not spans or place < spans[-1][0]:
                yield place, item

    def record(self, start: int, end: int, counts: Mapping[str, int]) -> None:
        with self._lock:
            self.counts.update(counts)
            self._append(json.dumps([start, end, counts]))

    def discard(self) -> None:
        if os.path.exists(self._path):
            self._path.unlink(missing_ok=True)

    def _append(self, line: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write("\n" + line)  # It starts a line of its own, even after half of one.
        except OSError as error:
            if self._is_writable:
                note(f"Warning: progress can't be saved, so a second run would start over. Set XDG_STATE_HOME. {error}")
            self._is_writable = False
