"""`pushahead events`."""

from pathlib import Path
from typing import Annotated
from uuid import uuid4

import typer

from pushahead.cli.calling import AsJson, calls_api
from pushahead.cli.event_files import Placed, read_events
from pushahead.cli.fields import Values, given, values_of
from pushahead.cli.terminal import note, print_many, print_one
from pushahead.client import Client, EventSeen, FieldError, PushaheadError, Received
from pushahead.client._events import INDEX
from pushahead.client._shapes import Json

app = typer.Typer(no_args_is_help=True, help="Say what happened, for triggers to turn into pushes.")


@app.command()
@calls_api
def send(
    client: Client,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Any number of events as JSON or NDJSON, or - for stdin.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What happened, such as item_sold.")] = None,
    user: Annotated[str | None, typer.Option(help="The user whom it would be pushed to.")] = None,
    value: Values = None,
    id: Annotated[str | None, typer.Option(help="Your own id. A repeat with it is ignored for 7 days.")] = None,
    at: Annotated[str | None, typer.Option(help="When it happened, with its zone. By default, now.")] = None,
    event_key: Annotated[str | None, typer.Option(help="Its key: what it is about, such as an item.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Running it again with the same key repeats no event, even one with no id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send one event from flags, or many from a file."""
    event = given(name=name, user_id=user, id=id, at=at, key=event_key, values=values_of(value))
    if file and event:
        raise ValueError("Give either a file, or one event by flags")
    if not file and (name is None or user is None):
        raise ValueError("Give --name and --user, or a file")
    received = _tell(client, read_events(file) if file else [Placed("", event)], idempotency_key)
    print_one(received, as_json, _received_facts)
    if received["unheard"]:
        note("Warning: No trigger names the unheard events, so they were dropped. See `pushahead triggers list`.")


def _tell(client: Client, events: list[Placed], idempotency_key: str | None) -> Received:
    key = str(uuid4()) if idempotency_key is None else idempotency_key  # Made here, to be known after a Ctrl-C too.
    try:
        return client.send_events((it.event for it in events), idempotency_key=key)
    except (PushaheadError, KeyboardInterrupt) as error:
        if isinstance(error, PushaheadError):
            error.errors = tuple(_by_place(it, events) for it in error.errors)
        if isinstance(error, KeyboardInterrupt) or error.idempotency_key:
            error.add_note(f"So that no event counts twice, run it again with --idempotency-key {key}")
        raise


def _by_place(error: FieldError, events: list[Placed]) -> FieldError:
    if not (found := INDEX.match(error.field)):
        return error
    parts = events[int(found[1])].place, error.field[found.end() + 1 :]
    return FieldError(": ".join(filter(None, parts)), error.message)


def _received_facts(received: Received) -> Json:
    return {name.capitalize(): f"{count:,}" for name, count in received.items()}


@app.command()
@calls_api
def seen(client: Client, as_json: AsJson = False) -> None:
    """List the names of the events and values that have come in the last 30 days, heard or not."""
    found = client.events_seen()
    print_many(found, as_json, _seen_row, len(found))


def _seen_row(event: EventSeen) -> Json:
    values = ", ".join(f"{name} ({kind})" for name, kind in event["values"].items())
    return {"Event": event["name"], "Last seen": event["last_seen_on"], "Values": values}
