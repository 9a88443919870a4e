"""Reads a file to its end before any of it is sent. Its entries wait on disk, so memory doesn't grow with them."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import typer

from pushahead.cli.calling import MISUSED
from pushahead.cli.terminal import note, progress_bar
from pushahead.client._shapes import Json
from pushahead.client._uploads import batches
from pushahead.people.attributes import turned_off
from pushahead.people.files.answers import Answers
from pushahead.people.files.reading import LeftOut, Reading
from pushahead.values.errors import Invalid, TooLarge

if TYPE_CHECKING:
    from rich.progress import Progress

ROWS_A_LINE = 1_000


class Row(NamedTuple):
    number: int
    value: Any  # An address, alone or with its kept columns, or a device or user as the API takes it.


class CheckedFile:
    def __init__(self, reading: Reading[Any], spool: IO[bytes], refusals: Answers, bar: "Progress") -> None:
        self.reading, self._spool, self._refusals, self._bar = reading, spool, refusals, bar
        self.digest, self.count = sha256(), 0
        self.opted_out = 0  # Known once `rows` has ended.
        self._has_refusals = False

    def check(self, size: int | None, position: Callable[[], int]) -> None:
        checking = self._bar.add_task("Checking", total=size)
        entries = (item for item in self.reading if not isinstance(item, LeftOut))
        for block in batches(
            ((it.row, self._noted(it.value) if it.kept is None else [it.value, it.kept]) for it in entries), ROWS_A_LINE
        ):
            line = json.dumps(block).encode() + b"\n"
            self._spool.write(line)
            self.digest.update(line)
            self.count += len(block)
            self._bar.update(checking, completed=position() if size else 0)
        self._bar.remove_task(checking)

    def rows(self, doing: str) -> Iterator[Row]:
        """Each already has what any other row refuses, so that no batch allows a push, even for a moment."""
        task, self.opted_out = self._bar.add_task(doing, total=self.count), 0
        self._spool.seek(0)
        for block in map(json.loads, self._spool):
            for number, value in block:
                if self._has_refusals:
                    self._apply_refusals(value)
                    self.opted_out += value.get("opted_out") is True
                yield Row(number, value)
            self._bar.advance(task, len(block))

    def _noted(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        entry = value.model_dump(mode="json", exclude_unset=True) | {"imported": True}  # Even a file of the API's JSON.
        refused = turned_off(entry.get("categories"))
        for category in [*refused, *([""] if entry.get("opted_out") else [])]:
            self._has_refusals = True
            for name in () if entry.get("if_user_id") else names_in(entry):
                self._refusals.put(f"{category} {name}", False)
        return entry

    def _apply_refusals(self, entry: Json) -> None:
        for name in names_in(entry):
            if self._refusals.get(f" {name}") is False:
                entry["opted_out"] = True
            for category in entry.get("categories") or ():
                if self._refusals.get(f"{category} {name}") is False:
                    entry["categories"][category] = False


def names_in(entry: Json) -> list[str]:
    """What the API finds the device or the user by."""
    address = entry.get("token") or entry.get("fid") or (entry.get("apns_token") or "").lower()
    names = [f"{kind} {name}" for kind, name in (("address", address), ("id", entry.get("device_id"))) if name]
    return names or [f"user {entry['user_id']}"]


@contextmanager
def checked(file: Path, read: Callable[[IO[bytes]], Reading[Any]]) -> Iterator[CheckedFile]:
    is_stdin = str(file) == "-"
    with (
        nullcontext(sys.stdin.buffer) if is_stdin else file.open("rb") as stream,
        TemporaryFile() as spool,
        closing(Answers()) as refusals,
        progress_bar() as bar,
    ):
        try:
            whole = CheckedFile(read(stream), spool, refusals, bar)
            whole.check(file.stat().st_size if not is_stdin and file.is_file() else None, stream.tell)
        except Invalid as error:
            complaints = [("" if it.field == "body" else f"{it.field}: ") + it.message for it in error.errors]
        except TooLarge as error:
            complaints = [str(error)]
        else:
            yield whole
            return
    for complaint in complaints:
        note(f"Error: {file}: {in_flags(complaint)}")
    note("Nothing was uploaded.")
    raise typer.Exit(MISUSED)


def in_flags(advice: str) -> str:
    """Rewords advice about the API's headers and parameters as advice about the command's options."""
    advice = re.sub(r'"Content-Type: [^"]*charset=([^"]*)"', r"--charset \1", advice)
    advice = re.sub(
        r"\bcolumns=(.+?:\w+)(?= or columns=|\.?$|\. No opt-out)", lambda it: f"--columns {shlex.quote(it[1])}", advice
    )
    advice = re.sub("^columns: ", "--columns: ", advice)
    return re.sub(r"\??other_columns=", "--other-columns ", advice).replace(" kind=", " --kind ")
