"""Uploads a file of devices or users, several batches at a time."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from pushahead.cli.terminal import note
from pushahead.cli.uploads.checked_file import CheckedFile, Reader, Row, checked, names_in
from pushahead.cli.uploads.journal import Journal
from pushahead.cli.uploads.summary import summarise, summarise_dry_run
from pushahead.client import FieldError, PushaheadError, Registered
from pushahead.client._shapes import Json
from pushahead.client._uploads import batches, counts_in

Post = Callable[..., Registered]  # The client's method for devices, or for users.
Batch = list[tuple[int, Row]]  # Each row with its place among all that are to be stored.


def dry_run(path: Path, read: Reader, as_json: bool) -> None:
    with checked(path, read) as file:
        deque(file.rows("Counting"), maxlen=0)
    summarise_dry_run(file, as_json)


def upload(
    path: Path, read: Reader, post: Post, url: str, part_size: int, parallel: int, start_over: bool, as_json: bool
) -> None:
    with checked(path, read) as file:
        journal = Journal(url, file.digest.hexdigest(), start_over=start_over)
        counts = journal.counts
        if counts:
            note(f"Carrying on after the {counts['count']:,} that an earlier run stored. Every opt-out stays in force.")
        sender = _Sender(file, post, journal)
        try:
            sender.send(batches(journal.unsent(file.rows("Uploading")), part_size), parallel)
        except (PushaheadError, KeyboardInterrupt) as error:
            stored = f"{counts['count']:,} of {file.count:,} were stored, and are kept."
            skipped = f" Another {counts['skipped']:,} were skipped." if counts["skipped"] else ""
            error.add_note(f"{stored}{skipped} Upload the file again to carry on.")
            raise
        journal.discard()
    file.reading.note_skipped(counts["skipped"])
    answer = {"count": 0, "created": 0, "updated": 0} | counts
    summarise(file, answer, _facts(counts), as_json, sender.warnings.values())


def _facts(counts: Counter[str]) -> Json:
    created, updated = counts["created"], counts["updated"]
    skipped, outdated = counts["skipped"], counts["outdated"]
    return {
        "Loaded": f"{created + updated:,} ({created:,} created, {updated:,} updated)",
        "Skipped": f"{skipped:,}, whose address was erased, or which matched no device" if skipped else None,
        "Out of date": f"{outdated:,}, which could not undo a newer no, sign-in or erasure" if outdated else None,
    }


class _Sender:
    def __init__(self, file: CheckedFile, post: Post, journal: Journal) -> None:
        self._file, self._post, self._journal = file, post, journal
        self.warnings: dict[str, Json] = {}  # The first of each code.

    def send(self, unsent: Iterator[Batch], parallel: int) -> None:
        # Leaving the pool waits for the batches in flight, so they reach the journal even after a failure.
        with ThreadPoolExecutor(parallel) as pool:
            in_flight: dict[Future[None], set[str]] = {}
            for batch in filter(None, unsent):
                names = {name for _, row in batch for name in names_in(row.value)}
                # Rows about the same device or user must be stored in the file's order.
                while len(in_flight) >= parallel or any(names & others for others in in_flight.values()):
                    for finished in wait(in_flight, return_when=FIRST_COMPLETED).done:
                        finished.result()
                        del in_flight[finished]
                in_flight[pool.submit(self._store, batch)] = names
            for future in in_flight:
                future.result()

    def _store(self, batch: Batch) -> None:
        rows = [row for _, row in batch]
        try:
            stored = self._post([row.value for row in rows], part_size=len(rows))
        except PushaheadError as error:
            error.errors = tuple(FieldError(self._in_file(it.field, rows), it.message, it.code) for it in error.errors)
            raise
        self._journal.record(batch[0][0], batch[-1][0] + 1, counts_in(stored))
        for warning in stored.get("warnings", ()):
            self.warnings.setdefault(warning["code"], self._about_file(warning, rows))

    def _about_file(self, warning: Mapping[str, Any], rows: list[Row]) -> dict[str, Any]:
        params = warning.get("params") or {}
        if warning.get("reason") != "about_value":
            return dict(warning)
        field = self._in_file(params["field"], rows)
        message = warning["message"].replace(params["field"], field, 1)
        return {**warning, "message": message, "params": params | {"field": field}}

    def _in_file(self, field: str, rows: list[Row]) -> str:
        """Turns a place in the batch, such as devices.3, into a place in the file."""

        def renumber(found: re.Match[str]) -> str:
            if int(found[2]) >= len(rows):
                return found[0]
            number = rows[int(found[2])].number
            return f"{found[1]}.{number}" if self._file.reading.is_batch else f"row {number}"

        return re.sub(r"\b(devices|users)\.(\d+)", renumber, field)
