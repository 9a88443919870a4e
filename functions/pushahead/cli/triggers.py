"""`pushahead triggers`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from pushahead.cli.calling import FAILED, AsJson, Id, IfRevision, Limit, calls_api, providing
from pushahead.cli.fields import Values, given, require_change, require_content, takes_trigger_fields, values_of
from pushahead.cli.terminal import print_many, print_one
from pushahead.cli.trigger_descriptions import day_row, trigger_facts, trigger_row, trigger_test_facts
from pushahead.client import Client
from pushahead.client._shapes import Json

app = typer.Typer(no_args_is_help=True, help="Turn events into pushes: at once, after a wait, or as a digest.")


def _when(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="When it goes")


@contextmanager
def _timing(
    on: Annotated[str | None, _when("The event's name.")] = None,
    after_seconds: Annotated[int | None, _when("Wait this long. A newer event restarts it. 0 is no wait.")] = None,
    unless: Annotated[list[str] | None, _when("An event that calls off the wait. Repeatable.")] = None,
    digest_seconds: Annotated[int | None, _when("Events this soon after a push become one. 0 is off.")] = None,
    once: Annotated[bool | None, _when("Whether a user gets it at most once.", "--once/--no-once")] = None,
) -> Iterator[Json]:
    names = [name for some in unless for name in some.split(",")] if unless else None
    yield given(on=on, after_seconds=after_seconds, unless=names, digest_seconds=digest_seconds, once=once)


takes_timing = providing("timing", _timing)


@app.command()
@calls_api
@takes_trigger_fields
@takes_timing
def put(
    client: Client, fields: Json, timing: Json, id: Id, if_revision: IfRevision = None, as_json: AsJson = False
) -> None:
    """Make or replace a trigger. Its texts are Liquid, as in --title "{{ event.buyer }} bought it"."""
    fields |= timing
    require_content(fields, on="--on")
    print_one(client.put_trigger(id, **fields, if_revision=if_revision), as_json, trigger_facts)


@app.command("list")
@calls_api
def list_triggers(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List triggers by id."""
    print_many(client.triggers(), as_json, trigger_row, limit)


@app.command()
@calls_api
def show(client: Client, id: Id, as_json: AsJson = False) -> None:
    """Show a trigger, with its counts."""
    print_one(client.get_trigger(id), as_json, trigger_facts)


@app.command()
@calls_api
@takes_trigger_fields
@takes_timing
def edit(
    client: Client, fields: Json, timing: Json, id: Id, if_revision: IfRevision = None, as_json: AsJson = False
) -> None:
    """Change a trigger. Pushes that are waiting get its new text, and keep their times."""
    changes = require_change(fields | timing)
    print_one(client.edit_trigger(id, **changes, if_revision=if_revision), as_json, trigger_facts)


@app.command()
@calls_api
def pause(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Drop every push that falls due until it is resumed."""
    print_one(client.pause_trigger(id, if_revision=if_revision), as_json, trigger_facts)


@app.command()
@calls_api
def resume(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Send the pushes that fall due from now on."""
    print_one(client.resume_trigger(id, if_revision=if_revision), as_json, trigger_facts)


@app.command()
@calls_api
def delete(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Delete a trigger. The pushes that are waiting are dropped."""
    client.delete_trigger(id, if_revision=if_revision)
    print_one({"deleted": id}, as_json, dict)


@app.command()
@calls_api
def test(
    client: Client,
    id: Id,
    user: Annotated[str | None, typer.Option(help="Whose devices and attributes to use.")] = None,
    value: Values = None,
    event_count: Annotated[int, typer.Option(min=1, help="As in a digest of so many events.")] = 1,
    send: Annotated[bool, typer.Option("--send", help="Also send it to that user now. It is not counted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a trigger would send. Exits 1 if it would send nothing."""
    if send and user is None:
        raise ValueError("--send needs --user")
    tested = client.test_trigger(id, user_id=user, values=values_of(value), event_count=event_count, send=send)
    print_one(tested, as_json, trigger_test_facts)
    is_sent = tested["reservation_id"] or any(it["reason"] is None for it in tested["messages"])
    raise typer.Exit(0 if is_sent else FAILED)


@app.command()
@calls_api
def counts(
    client: Client,
    id: Id,
    days: Annotated[int | None, typer.Option(help="How far back, up to 92. It is 30 unless told.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a trigger's counts by day, newest first."""
    print_many(client.trigger_counts(id, days=days), as_json, day_row)
