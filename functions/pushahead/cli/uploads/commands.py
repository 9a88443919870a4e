"""`pushahead upload` and `pushahead audiences`. A file is checked to its end before any of it is sent."""

import os
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Literal, cast

import typer

from pushahead.cli.calling import AsJson, Id, Limit, calls_api
from pushahead.cli.descriptions import describe_to, when
from pushahead.cli.terminal import print_many, print_one
from pushahead.client import Audience, Client
from pushahead.client._shapes import Json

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
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the file and count its rows, but upload nothing.")]
Parallel = Annotated[int, typer.Option(min=1, max=8, help="Requests under way at once.")]
StartOver = Annotated[bool, typer.Option("--start-over", help="Send every row, even if an earlier run stored some.")]

PARALLEL = 3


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
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Upload a list of addresses, a table with a column of them, or another service's export."""
    from pushahead.audiences.uploads import MAX_ADDRESSES, MAX_PARTS
    from pushahead.cli.uploads.checked_file import checked
    from pushahead.cli.uploads.summary import left_out, summarise, summarise_dry_run
    from pushahead.people.files.addresses import kept_names, read_audience
    from pushahead.people.files.reading import Reading
    from pushahead.values.addresses import AddressKind

    is_csv = file.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    address_kind = cast(AddressKind, kind.removesuffix("s"))
    meanings = ",".join(columns or ())
    most = min(MAX_ADDRESSES, MAX_PARTS * part_size)
    if name is None and file.name != "-":
        name = os.fsencode(file.name).decode(errors="replace")

    def read(stream: IO[bytes]) -> Reading[str]:
        kept = kept_names(keep, meanings)  # In here, so that a bad name is explained like any error in the file.
        return read_audience(stream, address_kind, charset=charset, is_csv=is_csv, keep=kept, columns=meanings)

    with checked(file, read) as whole:
        if whole.count > most:
            limit = f"an audience holds {most:,} in parts of {part_size:,}"
            raise ValueError(f"{file} has {whole.count:,} addresses; {limit}")
        if not (whole.count or dry_run):
            raise ValueError(f"{file}: no audience was made, since every row was left out: {left_out(whole)}")
        if not dry_run:
            kept = kept_names(keep, meanings)
            # The kept columns have been read for consent here, so the API is only to keep them.
            as_values = dict.fromkeys(kept, "ignore") | {address_kind: address_kind} if kept else None
            addresses = (row.value for row in whole.rows("Uploading"))
            made = client.upload_audience(
                addresses, kind=kind, name=name, keep=kept, columns=as_values, part_size=part_size
            )
    if dry_run:
        summarise_dry_run(whole, as_json)
    else:
        summarise(whole, dict(made), _audience_row(made), as_json)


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
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add or update registered devices, from a table, another service's export or the API's JSON."""
    from pushahead.cli.uploads import people
    from pushahead.people.files.devices import read_devices

    read = partial(read_devices, charset=charset, columns=",".join(columns or ()), other_columns=other_columns)
    if dry_run:
        people.dry_run(file, read, as_json)
    else:
        people.upload(file, read, client.register_devices, client.url, part_size, parallel, start_over, as_json)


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
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add or update users' attributes and consent, from a table or the API's JSON."""
    from pushahead.cli.uploads import people
    from pushahead.people.files.users import read_users

    read = partial(read_users, charset=charset, columns=",".join(columns or ()))
    if dry_run:
        people.dry_run(file, read, as_json)
    else:
        people.upload(file, read, client.update_users, client.url, part_size, parallel, start_over, as_json)


@audiences.command("list")
@calls_api
def list_audiences(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List audiences, newest first."""
    print_many(client.audiences(), as_json, _audience_row, limit)


@audiences.command("delete")
@calls_api
def delete_audience(client: Client, id: Id, as_json: AsJson = False) -> None:
    """Delete an audience that nothing unfinished uses."""
    client.delete_audience(id)
    print_one({"deleted": id}, as_json, dict)


def _audience_row(audience: Audience) -> Json:
    return {
        "ID": audience["id"],
        "Addresses": describe_to({audience["kind"]: audience["count"]}),
        "Created": when(audience["created_at"]),
        "Name": audience["name"],
        "Upload": "incomplete" if audience.get("incomplete") else "complete",
    }
