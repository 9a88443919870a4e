"""`pushahead members`."""

from typing import Annotated

import typer

from pushahead.cli.calling import AsJson, Limit, calls_api
from pushahead.cli.descriptions import when
from pushahead.cli.terminal import print_many, print_one
from pushahead.client import Client, Member
from pushahead.client._shapes import Json

app = typer.Typer(no_args_is_help=True, help="Say who may sign in to the console, and with which role.")

Email = Annotated[str, typer.Argument(metavar="EMAIL", show_default=False)]


@app.command()
@calls_api
def add(
    client: Client,
    email: Email,
    role: Annotated[str, typer.Option(help="One of viewer, editor, support or admin.", show_default=False)],
    reset_sign_in: Annotated[
        bool, typer.Option("--reset-sign-in", help="Let in the next account that has this address, and no other.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a member, or change their role."""
    print_one(client.put_member(email, role=role, reset_sign_in=reset_sign_in), as_json, _facts)


@app.command("list")
@calls_api
def list_members(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List members by address."""
    print_many(client.members(), as_json, _facts, limit)


@app.command()
@calls_api
def show(client: Client, email: Email, as_json: AsJson = False) -> None:
    """Show a member."""
    print_one(client.get_member(email), as_json, _facts)


@app.command()
@calls_api
def delete(client: Client, email: Email, as_json: AsJson = False) -> None:
    """Remove a member, which ends their sessions. What they have booked stays."""
    client.delete_member(email)
    print_one({"deleted": email}, as_json, dict)


def _facts(member: Member) -> Json:
    note = "named by PUSHAHEAD_ADMINS" if member["configured"] else None
    return {
        "Email": member["email"],
        "Role": member["role"],
        "Last signed in": when(member["last_signed_in_at"]) or "never",
        "Note": "suspended after a restore, until added again" if member["suspended"] else note,
    }
