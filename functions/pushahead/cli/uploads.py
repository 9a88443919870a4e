"""`pushahead upload` and `pushahead audiences`. A file is checked to its end before any of it is sent."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from pushahead.cli.calling import AsJson, Id, Limit, calls_api
from pushahead.cli.descriptions import audience_row
from pushahead.cli.terminal import note, print_many, print_one
from pushahead.client import Client, PushaheadError
from pushahead.client._shapes import Json

if TYPE_CHECKING:
    from pushahead.cli.checked_files import CheckedFile
    from pushahead.people.files.reading import Reading

upload = typer.Typer(no_args_is_help=True, help="Upload an audience, devices or users from a file of any size.")
audiences = typer.Typer(no_args_is_help=True, help="List or delete uploaded audiences.")

File = Annotated[Path, typer.Argument(metavar="FILE", help="- for stdin.", show_default=False)]
Charset = Annotated[str | None, typer.Option(help="The file's encoding, such as shift_jis, if our guess is wrong.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="HEADER:MEANING,…",
        help="What columns are. A meaning is a field such as token, or subscribed, unsubscribed, attribute or ignore.",
    ),
]
CheckOnly = Annotated[bool, typer.Option("--dry-run", help="Check the file and count its rows, but upload nothing.")]
Parallel = Annotated[int, typer.Option(min=1, max=8, help="Requests under way at once.")]
StartOver = Annotated[bool, typer.Option("--start-over", help="Send every row, even if an earlier run stored some.")]

PARALLEL = 3
WHY_LEFT_OUT = {
    "no_address": "with no address",
    "no_user_id": "with no user id",
    "opted_out": "opted out, unsubscribed or inactive",
    "other_channel": "of another kind, such as email, SMS, Web Push or another provider's token",
    "bad_address": "with an address that can't be right",
    "placeholder": 'with a word such as "undefined" in place of an address or id',
    "unclear_consent": "whose consent is neither a yes nor a no",
}


@upload.command("audience")
@calls_api
def upload_audience(
    client: Client,
    file: File,
    kind: Annotated[Literal["tokens", "fids", "apns_tokens"], typer.Option(help="What the addresses are.")] = "tokens",
    name: Annotated[str | None, typer.Option(help="For people. The file's name unless told.")] = None,
    keep: Annotated[str | None, typer.Option(help="Columns to store for templates, such as name,coupon.")] = None,
    columns: Columns = None,
    charset: Charset = None,
    part_size: Annotated[int, typer.Option(min=1, help="Addresses in each request.")] = 100_000,
    dry_run: CheckOnly = False,
    as_json: AsJson = False,
) -> None:
    """Upload a list of addresses, a table with a column of them, or another service's export."""
    from pushahead.audiences.uploads import MAX_ADDRESSES, MAX_PARTS
    from pushahead.cli.checked_files import checked
    from pushahead.people.files.addresses import kept_names, read_audience
    from pushahead.values.addresses import AddressKind

    is_csv = file.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    address_kind = cast(AddressKind, kind.removesuffix("s"))
    meanings = ",".join(columns or ())

    def read(stream: IO[bytes]) -> "Reading[str]":
        return read_audience(
            stream, address_kind, charset=charset, is_csv=is_csv, keep=kept_names(keep, meanings), columns=meanings
        )

    with checked(file, read) as whole:
        count = whole.count
        if count > (most := min(MAX_ADDRESSES, MAX_PARTS * part_size)):
            raise ValueError(f"{file} has {count:,} addresses; an audience holds {most:,} in parts of {part_size:,}")
        if not dry_run:
            if not count:
                raise ValueError(f"{file}: no audience was made, since every row was left out: {_left_out(whole)}")
            name = os.fsencode(file.name).decode(errors="replace") if name is None and file.name != "-" else name
            addresses = (row.value for row in whole.rows("Uploading"))
            kept = kept_names(keep, meanings)
            # The kept columns have been read for consent here, so the API is only to keep them.
            as_values = dict.fromkeys(kept, "ignore") | {address_kind: address_kind} if kept else None
            made = client.upload_audience(
                addresses, kind=kind, name=name, keep=kept, columns=as_values, part_size=part_size
            )
    if dry_run:
        _summarise_dry_run(whole, as_json)
    else:
        _summarise(whole, dict(made), audience_row(made), as_json)


@upload.command("devices")
@calls_api
def upload_devices(
    client: Client,
    file: File,
    columns: Columns = None,
    charset: Charset = None,
    other_columns: Annotated[
        Literal["refuse", "attributes", "ignore"], typer.Option(help="What to do with columns that aren't fields.")
    ] = "refuse",
    part_size: Annotated[int, typer.Option(min=1, max=10_000, help="Devices in each request.")] = 1_000,
    parallel: Parallel = PARALLEL,
    start_over: StartOver = False,
    dry_run: CheckOnly = False,
    as_json: AsJson = False,
) -> None:
    """Add or update registered devices, from a table, another service's export or the API's JSON."""
    from pushahead.people.files.devices import read_devices

    read = partial(read_devices, charset=charset, columns=",".join(columns or ()), other_columns=other_columns)
    if dry_run:
        _count(file, read, as_json)
        return
    post = partial(client.register_devices, part_size=part_size)
    _load(file, read, post, client.url, part_size=part_size, parallel=parallel, start_over=start_over, as_json=as_json)


@upload.command("users")
@calls_api
def upload_users(
    client: Client,
    file: File,
    columns: Columns = None,
    charset: Charset = None,
    part_size: Annotated[int, typer.Option(min=1, max=10_000, help="Users in each request.")] = 1_000,
    parallel: Parallel = PARALLEL,
    start_over: StartOver = False,
    dry_run: CheckOnly = False,
    as_json: AsJson = False,
) -> None:
    """Add or update users' attributes and consent, from a table or the API's JSON."""
    from pushahead.people.files.users import read_users

    read = partial(read_users, charset=charset, columns=",".join(columns or ()))
    if dry_run:
        _count(file, read, as_json)
        return
    post = partial(client.update_users, part_size=part_size)
    _load(file, read, post, client.url, part_size=part_size, parallel=parallel, start_over=start_over, as_json=as_json)


def _count(file: Path, read: Callable[[IO[bytes]], "Reading[Any]"], as_json: bool) -> None:
    from pushahead.cli.checked_files import checked

    with checked(file, read) as whole:
        deque(whole.rows("Counting"), maxlen=0)
    _summarise_dry_run(whole, as_json)


def _load(
    file: Path,
    read: Callable[[IO[bytes]], "Reading[Any]"],
    post: Callable[[list[Json]], Mapping[str, Any]],
    url: str,
    *,
    part_size: int,
    parallel: int,
    start_over: bool,
    as_json: bool,
) -> None:
    from pushahead.cli.checked_files import checked
    from pushahead.cli.upload_batches import BatchUpload
    from pushahead.cli.upload_journal import Journal

    with checked(file, read) as whole:
        journal = Journal(url, whole.digest.hexdigest(), start_over=start_over)
        if journal.is_resumed:
            earlier = journal.counts["count"]
            note(f"Carrying on after the {earlier:,} that an earlier run stored. Every opt-out stays in force.")
        sender = BatchUpload(post, journal, has_rows=not whole.reading.is_batch)
        try:
            sender.send(whole.rows("Uploading"), part_size=part_size, parallel=parallel)
        except (PushaheadError, KeyboardInterrupt) as error:
            stored, skipped = f"{journal.counts['count']:,} of {whole.count:,}", journal.counts["skipped"]
            others = f" Another {skipped:,} were skipped." if skipped else ""
            error.add_note(f"{stored} were stored, and are kept.{others} Upload the file again to carry on.")
            raise
    counts = {"count": 0, "created": 0, "updated": 0} | journal.counts
    created, updated = counts["created"], counts["updated"]
    skipped, outdated = counts.get("skipped", 0), counts.get("outdated", 0)
    whole.reading.note_skipped(skipped)
    facts = {
        "Loaded": f"{created + updated:,} ({created:,} created, {updated:,} updated)",
        "Skipped": f"{skipped:,}, whose address was erased, or which matched no device" if skipped else None,
        "Out of date": f"{outdated:,}, which could not undo a newer no, sign-in or erasure" if outdated else None,
    }
    _summarise(whole, counts, facts, as_json, sender.warnings.values())


def _summarise_dry_run(whole: "CheckedFile", as_json: bool) -> None:
    _summarise(whole, {"count": whole.count}, {"Would load": f"{whole.count:,}"}, as_json)
    note("This was a dry run, so nothing was stored.")


def _summarise(whole: "CheckedFile", answer: Json, facts: Json, as_json: bool, warned: Iterable[Json] = ()) -> None:
    from pushahead.cli.checked_files import in_flags

    reading = whole.reading
    warnings = [{"code": it.code, "message": in_flags(it.message)} for it in reading.warnings]
    warnings += [it for it in warned if it["code"] not in {known["code"] for known in warnings}]
    found = {
        "export": reading.export,
        "columns": reading.columns,
        "encoding": None if reading.is_batch else reading.encoding,
        "opted_out": whole.opted_out,
        "left_out": dict(reading.left_out),
        "warnings": warnings,
    }
    facts = facts | {
        "Opted out": f"{whole.opted_out:,} of the rows, which get no pushes" if whole.opted_out else None,
        "Left out": _left_out(whole),
        "Read as": reading.export and f"an export from {reading.export}",
        "Columns": ", ".join(f"{header}:{meaning}" for header, meaning in reading.columns.items()),
        "Encoding": found["encoding"],
    }
    print_one(answer | {name: value for name, value in found.items() if value}, as_json, lambda _: facts)


def _left_out(whole: "CheckedFile") -> str:
    counts = whole.reading.left_out
    reasons = (f"{count:,} {WHY_LEFT_OUT.get(why, why.replace('_', ' '))}" for why, count in counts.most_common())
    return f"{counts.total():,} ({'; '.join(reasons)})" if counts else "0"


@audiences.command("list")
@calls_api
def list_audiences(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List audiences, newest first."""
    print_many(client.audiences(), as_json, audience_row, limit)


@audiences.command("delete")
@calls_api
def delete_audience(client: Client, id: Id, as_json: AsJson = False) -> None:
    """Delete an audience that nothing unfinished uses."""
    client.delete_audience(id)
    print_one({"deleted": id}, as_json, dict)
