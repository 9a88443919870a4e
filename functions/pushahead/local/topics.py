"""Who is subscribed to each of the local FCM's topics."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Set
from contextlib import closing
from heapq import nsmallest
from pathlib import Path
from typing import NamedTuple

from pushahead.local.conditions import matching
from pushahead.local.sqlite_file import open_sqlite

FORMAT = 1
SCHEMA = "CREATE TABLE subscriptions (topic TEXT, address TEXT, PRIMARY KEY (topic, address)) WITHOUT ROWID"
MOST_LISTED = 100  # The inbox keeps a list for each of 10,000 messages, so a large topic's must be cut short.


class Reach(NamedTuple):
    addresses: list[str]  # The first few, in order.
    total: int


class Topics:
    """Held in memory and written through to a file, which the first subscription creates. Thread-safe."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "topics.sqlite"
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._members: defaultdict[str, set[str]] = defaultdict(set)
        if self._path.exists():
            with closing(self._open()) as db:
                for topic, address in db.execute("SELECT topic, address FROM subscriptions"):
                    self._members[topic].add(address)

    def subscribers(self, topic: str) -> set[str]:
        with self._lock:
            return set(self._members.get(topic, ()))

    def change(self, topic: str, address: str, *, subscribe: bool) -> bool:
        """Returns False if it was already so."""
        with self._lock:
            if (address in self._members[topic]) == subscribe:
                return False
            self._db = self._db or self._open()
            if subscribe:
                self._db.execute("INSERT OR IGNORE INTO subscriptions VALUES (?, ?)", (topic, address))
                self._members[topic].add(address)
            else:
                self._db.execute("DELETE FROM subscriptions WHERE topic = ? AND address = ?", (topic, address))
                self._members[topic].remove(address)
            return True

    def reach(self, condition: str) -> Reach:
        """Raises BadCondition. The only devices that are known here are those with a subscription."""
        with self._lock:
            everyone: Set[str] = set().union(*self._members.values())
            reached = matching(condition, lambda topic: self._members.get(topic, set()), everyone)
            return Reach(nsmallest(MOST_LISTED, reached), len(reached))

    def close(self) -> None:
        """The next change opens the file again."""
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _open(self) -> sqlite3.Connection:
        return open_sqlite(self._path, version=FORMAT, schema=SCHEMA)
