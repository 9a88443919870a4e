"""Documents and their index entries in SQLite."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.cloud.firestore_v1 import types

from pushahead.local.firestore.indexes import Indexes
from pushahead.local.firestore.limits import MOST_INDEX_ENTRIES
from pushahead.local.grpc_server import invalid
from pushahead.local.sqlite_file import open_sqlite

Document = types.Document.pb()

FORMAT = 1
# Bodies are stored apart from the indexes, so a large document slows only the queries that return it.
SCHEMA = """
    CREATE TABLE documents (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE entries (key BLOB PRIMARY KEY, document INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE state (last_commit INTEGER NOT NULL, indexes_digest TEXT NOT NULL);
    INSERT INTO state VALUES (0, '')
"""
# A query over several indexes walks the shortest. To find it, we count up to this many entries of each.
PROBE = 1000
ENTRIES_PER_STATEMENT = 200


@dataclass(frozen=True)
class Stored:
    row: int
    body: bytes  # The serialised Document, with its name and times.


@dataclass(frozen=True, kw_only=True)
class Scan:
    """The documents that have, under every one of the prefixes, an entry whose remainder is in [low, high)."""

    prefixes: list[bytes]
    low: bytes
    high: bytes
    backwards: bool


class Storage:
    """Hold `lock` around every use."""

    def __init__(self, folder: Path, indexes: Indexes) -> None:
        self.lock = threading.Lock()
        self._indexes = indexes
        self._db = open_sqlite(folder / "firestore.sqlite", version=FORMAT, schema=SCHEMA)
        self._changed_entries: dict[bytes, int | None] = {}  # In this commit: each key's row, or None to remove it.
        self._last_time: int
        self._last_time, digest = self._db.execute("SELECT last_commit, indexes_digest FROM state").fetchone()
        if digest != indexes.digest:
            self._reindex()

    def close(self) -> None:
        self._db.close()

    def read_time(self) -> int:
        """In microseconds: not before any past commit, and before every future one."""
        self._last_time = max(self._last_time, time.time_ns() // 1000)
        return self._last_time

    @contextmanager
    def commit(self) -> Iterator[int]:
        """Keeps all the writes made inside, or none. Yields their time, in microseconds."""
        self._last_time = self.read_time() + 1
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._changed_entries.clear()
            yield self._last_time
            self._write_entries()
            self._db.execute("UPDATE state SET last_commit = ?", (self._last_time,))

    def get(self, name: str) -> Stored | None:
        found = self._db.execute("SELECT id, body FROM documents WHERE name = ?", (name,)).fetchone()
        return Stored(*found) if found else None

    def put(self, document: Any, old: Stored | None) -> None:
        entries = self._indexes.entries(document)
        if len(entries) > MOST_INDEX_ENTRIES:
            raise invalid(f"Too many index entries for {document.name}")
        body = document.SerializeToString(deterministic=True)
        if old:
            self._db.execute("UPDATE documents SET body = ? WHERE id = ?", (body, old.row))
            old_entries = self._indexes.entries(Document.FromString(old.body))
            self._point_entries(old_entries - entries, None)
            self._point_entries(entries - old_entries, old.row)
        else:
            added = self._db.execute("INSERT INTO documents (name, body) VALUES (?, ?)", (document.name, body))
            self._point_entries(entries, added.lastrowid)

    def delete(self, old: Stored) -> None:
        self._db.execute("DELETE FROM documents WHERE id = ?", (old.row,))
        self._point_entries(self._indexes.entries(Document.FromString(old.body)), None)

    def rename_database(self, name: str) -> bool:
        """Gives the project's only database this name. Returns whether it had another."""
        prefix = name.rpartition("/")[0] + "/"
        # By the index of names, the first and the last document are in one database only if all are.
        ends = [
            self._db.execute(f"SELECT {end}(name) FROM documents WHERE name > ? AND name < ?", (prefix, prefix + "~"))
            for end in ("min", "max")
        ]
        held = {found.partition("/documents/")[0] for (found,) in map(next, ends) if found}
        if len(held) != 1 or (old := held.pop()) == name:
            return False
        with self.commit():
            rows = self._db.execute("SELECT id FROM documents WHERE name GLOB ?", (f"{old}/*",)).fetchall()
            for (row,) in rows:
                stored = Stored(row, *self._db.execute("SELECT body FROM documents WHERE id = ?", (row,)).fetchone())
                document = Document.FromString(stored.body)
                document.name = name + document.name.removeprefix(old)
                self.delete(stored)
                self.put(document, None)
                self._write_entries()
        return True

    def walk(self, scan: Scan) -> sqlite3.Cursor:
        """Rows of (the key's remainder, body), in the scan's order and read on demand. Close it after use."""
        condition, parameters = self._condition(scan)
        return self._db.execute(
            "SELECT substr(e.key, :remainder), body FROM entries e CROSS JOIN documents ON id = e.document "
            f"WHERE {condition} ORDER BY e.key {'DESC' if scan.backwards else 'ASC'}",
            parameters,
        )

    def count(self, scan: Scan, limit: int = -1) -> int:
        """A negative limit is none."""
        condition, parameters = self._condition(scan)
        counted = self._db.execute(
            f"SELECT count(*) FROM (SELECT 1 FROM entries e WHERE {condition} LIMIT :limit)",
            {**parameters, "limit": limit},
        )
        return int(counted.fetchone()[0])

    def _condition(self, scan: Scan) -> tuple[str, dict[str, Any]]:
        def length(prefix: bytes) -> int:
            return self.count(Scan(prefixes=[prefix], low=scan.low, high=scan.high, backwards=False), PROBE)

        walked, *others = sorted(scan.prefixes, key=length) if len(scan.prefixes) > 1 else scan.prefixes
        condition = "e.key >= :low AND e.key < :high"
        parameters = {"low": walked + scan.low, "high": walked + scan.high, "remainder": len(walked) + 1}
        for number, prefix in enumerate(others):
            key = f"CAST(:prefix{number} || substr(e.key, :remainder) AS BLOB)"
            condition += f" AND EXISTS (SELECT 1 FROM entries WHERE key = {key})"
            parameters[f"prefix{number}"] = prefix
        return condition, parameters

    def _point_entries(self, keys: set[bytes], row: int | None) -> None:
        """At the document in this row. None removes them."""
        self._changed_entries.update(dict.fromkeys(keys, row))

    def _write_entries(self) -> None:
        """In key order and many to a statement, which is cheaper than a document at a time."""
        keys, rows = sorted(self._changed_entries), self._changed_entries
        for start in range(0, len(keys), ENTRIES_PER_STATEMENT):
            batch = keys[start : start + ENTRIES_PER_STATEMENT]
            if removed := [key for key in batch if rows[key] is None]:
                self._db.execute(f"DELETE FROM entries WHERE key IN ({','.join('?' * len(removed))})", removed)
            if added := [part for key in batch if rows[key] is not None for part in (key, rows[key])]:
                values = ",".join(["(?, ?)"] * (len(added) // 2))
                self._db.execute(f"INSERT OR REPLACE INTO entries VALUES {values}", added)
        rows.clear()

    def _reindex(self) -> None:
        with self.commit():
            self._db.execute("DELETE FROM entries")
            for row, body in self._db.execute("SELECT id, body FROM documents"):
                self._point_entries(self._indexes.entries(Document.FromString(body)), row)
                self._write_entries()
            self._db.execute("UPDATE state SET indexes_digest = ?", (self._indexes.digest,))
