"""Reads a file to its end before any of it is sent. Its entries wait on disk, so memory doesn't grow with them."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import typer
from rich.progress import Progress

from pushahead.cli.calling import MISUSED
from pushahead.cli.terminal import note, progress_bar
from pushahead.client._shapes import Json
from pushahead.client._uploads import batches
from pushahead.people.attributes import turned_off
from pushahead.people.files.answers import Answers
from pushahead.people.files.reading import Entry, LeftOut, Reading
from pushahead.values.errors import Invalid, TooLarge
from pushahead.values.explanations import Rewording

Reader = Callable[[IO[bytes]], Reading[Any]]

ROWS_A_LINE = 1_000
EVERYTHING = ""  # Stands for the category, in an opt-out from all pushes.


class _ForTheShell(Rewording):
    def format_field(self, value: Any, format_spec: str) -> str:
        return super().format_field(list(map(shlex.quote, value)) if isinstance(value, list) else value, format_spec)


# Advice about the API's headers and parameters, as advice about the command's flags.
in_flags = _ForTheShell(
    {
        "choose_kind": "upload with --kind {kind}s",
        "choose_other_columns": (
            "keep such columns with --other-columns attributes, drop them with --other-columns ignore"
        ),
        "name_address_column": "with --columns HEADER:{kind}",
        "name_column": "with --columns {choices: or --columns }",
        "name_encoding": "save it as UTF-8, or name its encoding, as in --charset shift_jis or windows-1252",
    }
)
_FIELDS = {"body": "", "columns": "--columns: "}


class Row(NamedTuple):
    number: int
    value: Any  # An address, alone or with its kept columns, or a device or user as the API takes it.


class CheckedFile:
    def __init__(self, reading: Reading[Any], spool: IO[bytes], opt_outs: Answers, bar: Progress) -> None:
        self.reading = reading
        self.digest = sha256()
        self.count = 0
        self.opted_out = 0  # Known once `rows` has ended.
        self._spool, self._opt_outs, self._bar = spool, opt_outs, bar
        self._has_opt_outs = False

    def check(self, size: int | None, position: Callable[[], int]) -> None:
        task = self._bar.add_task("Checking", total=size)
        rows = ((it.row, self._as_json(it)) for it in self.reading if not isinstance(it, LeftOut))
        for block in batches(rows, ROWS_A_LINE):
            line = json.dumps(block).encode() + b"\n"
            self._spool.write(line)
            self.digest.update(line)
            self.count += len(block)
            self._bar.update(task, completed=position() if size else 0)
        self._bar.remove_task(task)

    def rows(self, doing: str) -> Iterator[Row]:
        """Each already has the opt-outs of every other row, so that no batch allows a push, even for a moment."""
        task = self._bar.add_task(doing, total=self.count)
        self._spool.seek(0)
        for block in map(json.loads, self._spool):
            for number, value in block:
                if self._has_opt_outs:
                    self._apply_opt_outs(value)
                    self.opted_out += value.get("opted_out") is True
                yield Row(number, value)
            self._bar.advance(task, len(block))

    def _as_json(self, entry: Entry[Any]) -> Any:
        if isinstance(entry.value, str):
            return entry.value if entry.kept is None else [entry.value, entry.kept]
        person = entry.value.model_dump(mode="json", exclude_unset=True)
        self._remember_opt_outs(person)
        return person | {"imported": True}  # Even from a file of the API's JSON.

    def _remember_opt_outs(self, person: Json) -> None:
        categories = list(turned_off(person.get("categories")))
        if person.get("opted_out"):
            categories.append(EVERYTHING)
        for category in categories:
            self._has_opt_outs = True
            if not person.get("if_user_id"):  # Such a row may turn out not to apply.
                for name in names_in(person):
                    self._opt_outs.put(f"{category} {name}", False)

    def _apply_opt_outs(self, person: Json) -> None:
        for name in names_in(person):
            if self._opt_outs.get(f"{EVERYTHING} {name}") is False:
                person["opted_out"] = True
            for category in person.get("categories") or ():
                if self._opt_outs.get(f"{category} {name}") is False:
                    person["categories"][category] = False


def names_in(entry: Json) -> list[str]:
    """What the API finds the device or the user by."""
    address = entry.get("token") or entry.get("fid") or (entry.get("apns_token") or "").lower()
    names = [f"{kind} {name}" for kind, name in (("address", address), ("id", entry.get("device_id"))) if name]
    return names or [f"user {entry['user_id']}"]


@contextmanager
def checked(file: Path, read: Reader) -> Iterator[CheckedFile]:
    is_stdin = str(file) == "-"
    with (
        nullcontext(sys.stdin.buffer) if is_stdin else file.open("rb") as stream,
        TemporaryFile() as spool,
        closing(Answers()) as opt_outs,
        progress_bar() as bar,
    ):
        try:
            whole = CheckedFile(read(stream), spool, opt_outs, bar)
            whole.check(file.stat().st_size if not is_stdin and file.is_file() else None, stream.tell)
        except Invalid as error:
            messages = [_FIELDS.get(it.field, f"{it.field}: ") + in_flags(it.message) for it in error.errors]
        except TooLarge as error:
            messages = [str(error)]
        else:
            yield whole
            return
    for message in messages:
        note(f"Error: {file}: {message}")
    note("Nothing was uploaded.")
    raise typer.Exit(MISUSED)
