"""Builds a request's body from a JSON file and from flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from pushahead.cli.calling import providing
from pushahead.cli.json_input import json_object, json_or_text, read_json
from pushahead.client._shapes import Json

# These are arguments of the client's methods, so a field with one of these names would set the argument instead.
NOT_FIELDS = ("idempotency_key", "if_revision", "rebook", "undo_cancel", "validate")
# A trigger goes to its event's user, whose devices only a segment can narrow. Its text is always a template.
_NOT_FOR_TRIGGERS = (
    *("token", "fid", "apns_token", "topic", "condition", "audience", "user", "all_devices", "unsent_of"),
    "template",
)
# The value can't start with a sign, so that a slip such as => is refused and not compared as text.
_CONDITION = re.compile(
    r"(?P<name>[^=!<>]+?)(?:\s*(?P<sign>[<>!=]=|[<>=])\s*|\s+(?P<word>in(?=\s+\[)|contains|exists)(?:\s+|$))"
    r"(?P<value>(?![=<>\s]|!=).+)?",
    re.IGNORECASE | re.DOTALL,
)

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Any field, by its dotted path. Repeatable. null removes it."),
]
Values = Annotated[
    list[str] | None, typer.Option("--value", metavar="NAME=VALUE", help="One of the event's values. Repeatable.")
]


def _who(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Who gets it")


def _what(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="The message", **more)


@contextmanager
def _booking_fields(
    has_to: bool,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The API's JSON, or - for stdin. Flags override it.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="For people: shown in lists and summaries.")] = None,
    time_zone: Annotated[str | None, typer.Option(help="An IANA name, such as Asia/Tokyo.")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Keep it as a draft until it is resumed.")] = False,
    token: Annotated[list[str] | None, _who("An FCM token. Repeatable.")] = None,
    fid: Annotated[list[str] | None, _who("A Firebase installation id. Repeatable.")] = None,
    apns_token: Annotated[list[str] | None, _who("An APNs token. Repeatable.")] = None,
    topic: Annotated[list[str] | None, _who("An FCM topic.")] = None,
    condition: Annotated[list[str] | None, _who("An FCM condition on topics.")] = None,
    audience: Annotated[list[str] | None, _who("An uploaded audience's id.")] = None,
    user: Annotated[list[str] | None, _who("A user's registered devices. Repeatable.")] = None,
    tag: Annotated[list[str] | None, _who("Registered devices with every tag given.")] = None,
    any_tag: Annotated[list[str] | None, _who("Registered devices with at least one of these tags.")] = None,
    where: Annotated[list[str] | None, _who('Those whose attribute passes, as in "points >= 100". Repeatable.')] = None,
    seen_within_days: Annotated[int | None, _who("Those last seen at most this many days ago.")] = None,
    not_seen_for_days: Annotated[int | None, _who("Those last seen longer ago than this.")] = None,
    all_devices: Annotated[bool, _who("Every registered device.", "--all-devices")] = False,
    unsent_of: Annotated[list[str] | None, _who("A finished reservation's failed and skipped recipients.")] = None,
    title: Annotated[str | None, _what("The notification's title.")] = None,
    body: Annotated[str | None, _what("The notification's text.")] = None,
    data: Annotated[list[str] | None, _what("For the app, as text. Repeatable.", metavar="KEY=VALUE")] = None,
    category: Annotated[str | None, _what("One of the settings' categories. Its consent and cap apply.")] = None,
    template: Annotated[bool, _what("Fill in the text for each recipient, as Liquid.", "--template")] = False,
    track: Annotated[bool, _what("Add a receipt, so that opens can be counted.", "--track")] = False,
    assignments: Assignments = None,
) -> Iterator[Json]:
    whole = read_json(file) if file else {}
    fields = whole["booking"] if isinstance(whole.get("booking"), dict) else whole  # As in a sync or a hook.
    segment = given(
        tags=tag or None,
        any_tags=any_tag or None,
        where=[_condition(text) for text in where] if where else None,
        seen_within_days=seen_within_days,
        not_seen_for_days=not_seen_for_days,
    )
    to = {
        "tokens": token,
        "fids": fid,
        "apns_tokens": apns_token,
        "topic": _only(topic, "--topic"),
        "condition": _only(condition, "--condition"),
        "audience": _only(audience, "--audience"),
        "users": user,
        "segment": segment or None,
        "all": all_devices or None,
        "unsent_of": _only(unsent_of, "--unsent-of"),
    }
    fields |= given(name=name, category=category, time_zone=time_zone)
    fields |= given(to=given(**to) or None) if has_to else given(**to)
    fields |= given(template=template or None, paused=paused or None, track=track or None)
    for part, text in given(title=title, body=body).items():
        _put(fields, ["message", "notification", part], text)
    for pair in data or ():
        key, text = _split(pair, "--data")
        _put(fields, ["message", "data", key], text)
    assign(fields, assignments)
    for reserved in NOT_FIELDS:
        if reserved in whole:
            raise ValueError(f"{reserved}: is not a known field")
    yield whole


takes_fields = providing("fields", _booking_fields, has_to=True)
takes_trigger_fields = providing("fields", _booking_fields, has_to=False, **dict.fromkeys(_NOT_FOR_TRIGGERS))


def around_booking(fields: Json) -> Json:
    """The body of a sync or a hook, whose file may hold either that or only the booking."""
    if not isinstance(fields.get("booking"), dict | None):
        raise ValueError("booking: must be an object")
    return fields if "booking" in fields else {"booking": fields}


def given(**flags: Any) -> Json:
    """The flags that were given. Empty ones count, so that an unset shell variable is refused and not ignored."""
    return {name: value for name, value in flags.items() if value is not None}


def require(fields: Json, **flags: str) -> None:
    """For a booking that has `to`."""
    require_content(fields, **flags, to="--token, --topic, --audience or the like")


def require_content(fields: Json, **flags: str) -> None:
    flags |= {"message": "--title, --body or --data"}
    if missing := [f'"{name}" ({flag})' for name, flag in flags.items() if name not in fields]:
        raise ValueError(f"It needs {' and '.join(missing)}")


def require_change(fields: Json) -> Json:
    if not fields:
        raise ValueError("Say what to change, by flags or in a JSON file")
    return fields


def assign(fields: Json, assignments: list[str] | None) -> Json:
    for assignment in assignments or ():
        dotted, text = _split(assignment, "--set")
        path = dotted.split(".")
        is_data = path[-2:-1] == ["data"] and text != "null"  # FCM's data is text, in which 1.10 must not become 1.1.
        _put(fields, path, text if is_data else json_or_text(text, f"--set {dotted}", ("{", "[")))
    return fields


def values_of(pairs: list[str] | None) -> Json | None:
    return {name: _value(text) for name, text in (_split(it, "--value") for it in pairs)} if pairs else None


def _value(text: str) -> Any:
    """JSON if it reads as that. A number that would be pushed in another spelling, such as 1.10, stays text."""
    value = json_or_text(text, "--value", ('["',))
    return text if type(value) in (int, float) and str(value) != text else value


def _condition(text: str) -> Json:
    """NAME OP VALUE, or a condition's own JSON. The value is JSON if it reads as that, and otherwise text."""
    if text.lstrip().startswith("{"):
        return json_object(text.encode(), "--where")
    found = _CONDITION.fullmatch(text.strip())
    if not found:
        raise ValueError(f'--where takes NAME OP VALUE, as in points >= 100 or plan in ["gold"], not {text[:80]!r}')
    condition = {"attribute": found["name"], "op": (found["sign"] or found["word"]).replace("==", "=")}
    if found["value"] is not None:
        condition["value"] = json_or_text(found["value"], f"--where {found['name']}", ("[", '"'))
    return condition


def _only(values: list[str] | None, flag: str) -> str | None:
    # The option is declared as a list so that a repeat can be refused. Otherwise the last would silently win.
    if values and len(values) > 1:
        raise ValueError(f"{flag} can be given only once")
    return values[0] if values else None


def _split(pair: str, flag: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not (name.strip() and equals):
        raise ValueError(f"{flag} takes NAME=VALUE, not {pair[:80]!r}")
    return name.strip(), value


def _put(fields: Json, path: list[str], value: object) -> None:
    for name in path[:-1]:
        if fields.get(name) is None:
            fields[name] = {}
        fields = fields[name]
        if not isinstance(fields, dict):
            raise ValueError(f"{'.'.join(path)} can't be set, since {name} is not an object")
    fields[path[-1]] = value
