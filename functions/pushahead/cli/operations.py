"""`pushahead settings`, `pushahead check-restore` and `pushahead doctor`."""

from typing import Annotated

import typer

from pushahead.cli.calling import FAILED, AsJson, calls_api
from pushahead.cli.fields import Assignments, assign
from pushahead.cli.terminal import print_json, print_one, progress_bar, say
from pushahead.client import Client
from pushahead.client._shapes import Json

app = typer.Typer()


@app.command()
@calls_api
def settings(
    client: Client,
    assignments: Assignments = None,
    start_plan: Annotated[bool, typer.Option("--start-traffic-plan", help="Start the recommended plan.")] = False,
    clear_plan: Annotated[bool, typer.Option("--clear-traffic-plan", help="End the plan, and its limit.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or change the project-wide settings. --set paused=true stops all sending."""
    if start_plan and clear_plan:
        raise ValueError("Give --start-traffic-plan or --clear-traffic-plan, not both")
    changes: Json = {}
    if start_plan or clear_plan:
        changes["traffic_plan"] = {"preset": "recommended"} if start_plan else None
    assign(changes, assignments)
    print_one(client.edit_settings(**changes) if changes else client.settings(), as_json, _settings_facts)


@app.command()
@calls_api
def check_restore(client: Client, as_json: AsJson = False) -> None:
    """Treat the database as restored: stop all sending, and pause what is overdue."""
    print_one(client.check_restore(), as_json, _settings_facts)


@app.command()
@calls_api
def doctor(client: Client, as_json: AsJson = False) -> None:
    """Have a deployment check itself, and print each fault with its remedy."""
    with progress_bar() as bar:
        bar.add_task("Checking, for up to half a minute", total=None)
        diagnosis = client.doctor()
    if as_json:
        print_json(diagnosis)
    else:
        for finding in diagnosis["findings"]:
            passed = "NOTE" if finding["remedy"] else "ok"
            say(f"{passed if finding['ok'] else 'FAULT':<6} {finding['check']}: {finding['detail']}")
            if finding["remedy"]:
                say(f"{'':<6} Remedy: {finding['remedy']}")
    raise typer.Exit(0 if diagnosis["ok"] else FAILED)


def _category(name: str, rule: Json) -> str:
    cap = ", at most {max} in {per_seconds:,} s".format_map(rule["cap"]) if rule["cap"] else ""
    quiet = ", quiet from {from} to {to}".format_map(rule["quiet_hours"]) if rule.get("quiet_hours") else ""
    return f"{name} ({'on' if rule['default'] else 'off'} by default{cap}{quiet})"


def _settings_facts(settings: Json) -> Json:
    facts = {name: "null" if value is None else value for name, value in settings.items()}
    del facts["warnings"], facts["traffic"]
    facts["categories"] = "; ".join(_category(*it) for it in settings.get("categories", {}).items())
    facts["app_attributes"] = ", ".join(settings.get("app_attributes", ()))
    facts.pop("restore", None)
    if restore := settings.get("restore"):
        facts["restore"] = "{summary} Pushes that are paused for a review: {paused:,}.".format_map(restore)
    if stage := settings["traffic"]:
        rates = ", ".join(str(step["max_per_second"]) for step in settings["traffic_plan"]["steps"])
        facts["traffic_plan"] = f"steps of {rates} a second"
        facts["traffic"] = "step {step} of {steps}, {phase}, at {max_per_second:,} a second. {reason}".format_map(stage)
    return facts
