"""`pushahead sync` and `pushahead hooks`."""

from pathlib import Path
from typing import Annotated

import typer

from pushahead.cli.calling import FAILED, AsJson, Id, IfRevision, Limit, calls_api
from pushahead.cli.descriptions import delivery_row, hook_facts, hook_row, hook_test_facts, sync_facts
from pushahead.cli.fields import around_booking, given, require, takes_fields
from pushahead.cli.json_input import read_json
from pushahead.cli.terminal import note, print_json, print_many, print_one, say
from pushahead.client import Client, Hook, PushaheadError
from pushahead.client._shapes import Json
from pushahead.cms.hooks import secret as hook_secret

app = typer.Typer()
hooks = typer.Typer(no_args_is_help=True, help="Let a CMS book pushes, with no code in between.")

CMS_NAMES = "wordpress, ghost, contentful, sanity, strapi, microcms or generic"

HookName = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


@app.command()
@calls_api
@takes_fields
def sync(
    client: Client,
    fields: Json,
    id: Id,
    version: Annotated[str | None, typer.Option(help="A number that grows with each save, or the save's time.")] = None,
    at: Annotated[str | None, typer.Option(help="When the post went live, or will.")] = None,
    no_push: Annotated[bool, typer.Option("--no-push", help="The post wants none, so cancel any that it has.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what a post wants now. Whatever the order and the repeats, its push follows the highest version."""
    body = around_booking(fields) | given(version=version)
    if "version" not in body:
        raise ValueError('It needs "version" (--version)')
    synced = client.sync(id, version=body.pop("version"), booking=_wanted(body, at, no_push))
    print_one(synced, as_json, sync_facts, warnings_of=synced["reservation"])


def _wanted(body: Json, at: str | None, no_push: bool) -> Json | None:
    """None only if that is said outright and nothing contradicts it, since it cancels the push."""
    others = [name for name in body if name != "booking"]
    booking: Json = (body["booking"] or {}) | given(send_at=at)
    if no_push or body["booking"] is None:
        if booking or others:
            raise ValueError("Give either a booking or --no-push, which in a file is a booking of null")
        return None
    if others:
        raise ValueError(f"{others[0]}: is not a known field")
    if not booking:
        raise ValueError("Give the booking that the post wants, or --no-push")
    require(booking, send_at="--at")
    return booking


@hooks.command()
@calls_api
@takes_fields
def add(
    client: Client,
    fields: Json,
    hook_name: HookName,
    cms: Annotated[str | None, typer.Option(help=f"One of {CMS_NAMES}.")] = None,
    only_if: Annotated[str | None, typer.Option(help="Push only if this Liquid holds, as in entry.featured.")] = None,
    delay_seconds: Annotated[int | None, typer.Option(help="From publishing to the push; 60 unless told.")] = None,
    secret: Annotated[
        str | None, typer.Option(envvar="PUSHAHEAD_HOOK_SECRET", help="What the CMS signs with. A new hook makes one.")
    ] = None,
    new_secret: Annotated[bool, typer.Option("--new-secret", help="Replace its secret with a new one.")] = False,
    if_revision: IfRevision = None,
    as_json: AsJson = False,
) -> None:
    """Add a hook, or replace all of one but its secret. Its texts are Liquid, as in --title "{{ title }}"."""
    body = around_booking(fields) | given(cms=cms, only_if=only_if, delay_seconds=delay_seconds, secret=secret)
    if "cms" not in body:
        raise ValueError(f'It needs "cms" (--cms), which is one of {CMS_NAMES}')
    require(body["booking"] or {})
    has_secret, is_new = body.get("secret") is not None, not _exists(hook_name, client)
    if has_secret and new_secret:
        raise ValueError("Give either a secret or --new-secret")
    made: Json = {"secret": _new_secret(str(body["cms"]))} if new_secret or (is_new and not has_secret) else {}
    try:
        hook = client.put_hook(hook_name, **body | made, if_revision=if_revision)
    except PushaheadError as error:
        if made and error.may_have_landed:
            error.add_note("It may have been saved, with a secret that nobody has. Run it again with --new-secret")
        raise
    if as_json:
        print_json(dict(hook) | made)
        return
    print_one(hook, False, lambda it: hook_facts(it) | {"Secret": made.get("secret")})
    if made:
        note("Copy the secret now. It is never shown again.")
    _print_steps(hook)
    if hook["cms"] == "wordpress":
        say(f"The plugin is on the hook's page, {client.url}/console/hooks/{hook['name']}")


def _exists(name: str, client: Client) -> bool:
    try:
        client.get_hook(name)
    except PushaheadError as error:
        if error.code != "not_found":
            raise
        return False
    return True


def _new_secret(cms: str) -> str:
    if cms.strip().lower() in hook_secret.MAKE_THEIR_OWN:
        where = "In Contentful, open Settings, then Webhooks, and enable request verification"
        raise ValueError(f"Contentful makes its own secret. {where}. Give that by --secret")
    return hook_secret.new_secret()


def _print_steps(hook: Hook) -> None:
    from pushahead.cms.vendors import VENDORS

    steps = next((cms.steps for name, cms in VENDORS.items() if name == hook["cms"]), ())  # The server may be newer.
    if steps:
        typer.echo("\nTo connect the CMS:")
    for number, step in enumerate(steps, 1):
        say(f"{number}. {step}")


@hooks.command("list")
@calls_api
def list_hooks(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List hooks by name."""
    print_many(client.hooks(), as_json, hook_row, limit)


@hooks.command()
@calls_api
def show(client: Client, name: HookName, as_json: AsJson = False) -> None:
    """Show a hook. Its secret is never shown."""
    print_one(client.get_hook(name), as_json, hook_facts)


@hooks.command()
@calls_api
def deliveries(client: Client, name: HookName, limit: Limit = None, as_json: AsJson = False) -> None:
    """List the last week's calls, newest first, each with what it led to."""
    print_many(client.hook_deliveries(name), as_json, delivery_row, limit)


@hooks.command()
@calls_api
def test(
    client: Client,
    name: HookName,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A webhook's body, or - for stdin. By default, a made-up one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the push that an entry would make, and book nothing. Exits 1 if the call would fail."""
    tested = client.test_hook(name, read_json(file) if file else None)
    print_one(tested, as_json, hook_test_facts)
    raise typer.Exit(FAILED if tested["action"] == "failed" else 0)


@hooks.command()
@calls_api
def delete(client: Client, name: HookName, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Delete a hook. The pushes that it has booked stay."""
    client.delete_hook(name, if_revision=if_revision)
    print_one({"deleted": name}, as_json, dict)
