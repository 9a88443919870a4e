"""`pushahead schedules`."""

from typing import Annotated

import typer

from pushahead.cli.calling import (
    AsJson,
    Comment,
    Id,
    IdempotencyKey,
    IfRevision,
    Limit,
    SeenRevision,
    advising_repeat,
    calls_api,
)
from pushahead.cli.descriptions import schedule_facts, schedule_row
from pushahead.cli.fields import given, require, require_change, takes_fields
from pushahead.cli.terminal import print_many, print_one
from pushahead.client import Client
from pushahead.client._shapes import Json

app = typer.Typer(no_args_is_help=True, help="Recurring pushes.")

Cron = Annotated[str | None, typer.Option(help='Five fields, such as "0 9 * * MON".')]
Until = Annotated[str | None, typer.Option(help="No run is planned later than this.")]


@app.command()
@calls_api
@takes_fields
def create(
    client: Client,
    fields: Json,
    cron: Cron = None,
    until: Until = None,
    idempotency_key: IdempotencyKey = None,
    as_json: AsJson = False,
) -> None:
    """Book a recurring push, from flags or a JSON file."""
    fields |= given(cron=cron, until=until)
    require(fields, cron="--cron", time_zone="--time-zone")
    with advising_repeat():
        print_one(client.create_schedule(**fields, idempotency_key=idempotency_key), as_json, schedule_facts)


@app.command("list")
@calls_api
def list_schedules(client: Client, limit: Limit = None, as_json: AsJson = False) -> None:
    """List schedules, newest first."""
    print_many(client.schedules(), as_json, schedule_row, limit)


@app.command()
@calls_api
def show(client: Client, id: Id, as_json: AsJson = False) -> None:
    """Show a schedule."""
    print_one(client.get_schedule(id), as_json, schedule_facts)


@app.command()
@calls_api
@takes_fields
def edit(
    client: Client,
    fields: Json,
    id: Id,
    cron: Cron = None,
    until: Until = None,
    if_revision: IfRevision = None,
    as_json: AsJson = False,
) -> None:
    """Change a schedule, and so every run that has not started."""
    changes = require_change(fields | given(cron=cron, until=until))
    print_one(client.edit_schedule(id, **changes, if_revision=if_revision), as_json, schedule_facts)


@app.command()
@calls_api
def pause(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Make no more runs until it is resumed."""
    print_one(client.pause_schedule(id, if_revision=if_revision), as_json, schedule_facts)


@app.command()
@calls_api
def resume(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Carry on with the next run. Missed ones are not made up."""
    print_one(client.resume_schedule(id, if_revision=if_revision), as_json, schedule_facts)


@app.command()
@calls_api
def approve(client: Client, id: Id, revision: SeenRevision, as_json: AsJson = False) -> None:
    """Release someone else's schedule that waits for approval. Its runs then need nothing."""
    print_one(client.approve_schedule(id, revision=revision), as_json, schedule_facts)


@app.command()
@calls_api
def reject(
    client: Client, id: Id, comment: Comment = None, if_revision: IfRevision = None, as_json: AsJson = False
) -> None:
    """Turn a schedule that waits for approval into a draft."""
    print_one(client.reject_schedule(id, comment=comment, if_revision=if_revision), as_json, schedule_facts)


@app.command()
@calls_api
def delete(client: Client, id: Id, if_revision: IfRevision = None, as_json: AsJson = False) -> None:
    """Delete a schedule. Runs that have started carry on."""
    client.delete_schedule(id, if_revision=if_revision)
    print_one({"deleted": id}, as_json, dict)
