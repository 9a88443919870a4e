"""Sends a checked file's devices or users, several batches at a time."""

import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from pushahead.cli.checked_files import Row, names_in
from pushahead.cli.upload_journal import Journal
from pushahead.client import PushaheadError
from pushahead.client._errors import FieldError
from pushahead.client._shapes import Json
from pushahead.client._uploads import batches

COUNTS = ("count", "created", "updated", "skipped", "outdated")


class BatchUpload:
    def __init__(self, post: Callable[[list[Json]], Mapping[str, Any]], journal: Journal, *, has_rows: bool) -> None:
        """`has_rows` is false for the API's own JSON, whose entries are named by their place in its list."""
        self._post, self._journal, self._has_rows = post, journal, has_rows
        self._may_have_stored = journal.is_resumed
        self.warnings: dict[str, Json] = {}  # The first of each code.

    def send(self, rows: Iterable[Row], *, part_size: int, parallel: int) -> None:
        self._journal.begin()
        try:
            # Leaving the pool waits for the batches under way, so they reach the journal even after a failure.
            with ThreadPoolExecutor(parallel) as pool:
                flying: dict[Future[None], set[str]] = {}
                for batch in filter(None, batches(self._journal.unsent(rows), part_size)):
                    names = {name for _, row in batch for name in names_in(row.value)}
                    # Rows about the same device or user must be stored in the file's order.
                    while len(flying) >= parallel or any(names & others for others in flying.values()):
                        for landed in wait(flying, return_when=FIRST_COMPLETED).done:
                            landed.result()
                            del flying[landed]
                    flying[pool.submit(self._store, batch)] = names
                for future in flying:
                    future.result()
        except PushaheadError:
            if not self._may_have_stored:
                self._journal.discard()
            raise
        self._journal.discard()

    def _store(self, batch: list[tuple[int, Row]]) -> None:
        rows = [row for _, row in batch]
        try:
            stored = self._post([row.value for row in rows])
        except PushaheadError as error:
            if error.idempotency_key:
                self._may_have_stored = True
            error.errors = tuple(FieldError(self._placed(it.field, rows), it.message, it.code) for it in error.errors)
            raise
        self._may_have_stored = True
        self._journal.record(batch[0][0], batch[-1][0] + 1, {it: stored[it] for it in COUNTS if it in stored})
        for warning in stored.get("warnings", ()):
            self.warnings.setdefault(warning["code"], warning | {"message": self._placed(warning["message"], rows)})

    def _placed(self, text: str, rows: list[Row]) -> str:
        """The API names an entry by its place in the batch."""

        def in_file(found: re.Match[str]) -> str:
            if int(found[2]) >= len(rows):
                return found[0]
            number = rows[int(found[2])].number
            return f"row {number}" if self._has_rows else f"{found[1]}.{number}"

        return re.sub(r"\b(devices|users)\.(\d+)", in_file, text)
