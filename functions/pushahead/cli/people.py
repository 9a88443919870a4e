"""`pushahead users` and `pushahead devices`."""

from typing import Annotated

import typer

from pushahead.cli.calling import AsJson, Limit, calls_api
from pushahead.cli.descriptions import reason_in_words, when, yes_or_no
from pushahead.cli.json_input import json_object
from pushahead.cli.terminal import print_many, print_one
from pushahead.client import Client, Device, User
from pushahead.client._shapes import Json, WaitingPush

users = typer.Typer(no_args_is_help=True, help="Read, change or erase a user.")
devices = typer.Typer(no_args_is_help=True, help="Look up or erase registered devices.")

UserId = Annotated[str, typer.Argument(metavar="USER_ID", show_default=False)]
Address = Annotated[str | None, typer.Option(help="A token, FID or APNs token.")]
DeviceId = Annotated[str | None, typer.Option(help="The app's own id for the installation.")]


@users.command("show")
@calls_api
def show_user(client: Client, user_id: UserId, as_json: AsJson = False) -> None:
    """Show a user. With --json, their devices are shown in full."""
    print_one(client.get_user(user_id), as_json, _user_facts)


@users.command("edit")
@calls_api
def edit_user(
    client: Client,
    user_id: UserId,
    opt_out: Annotated[bool, typer.Option("--opt-out", help="Stop every push to them, on later devices too.")] = False,
    opt_in: Annotated[bool, typer.Option("--opt-in", help="Lift their opt-out. A device's own stays.")] = False,
    attributes: Annotated[str | None, typer.Option(help='JSON to merge, such as {"plan": "gold"}.')] = None,
    off: Annotated[list[str] | None, typer.Option(help="A category to turn off. Can be repeated.")] = None,
    on: Annotated[list[str] | None, typer.Option(help="A category to turn on. Can be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Opt a user out or in, or change their attributes or categories."""
    if not (opt_out or opt_in or attributes or off or on):
        raise ValueError("Give --opt-out, --opt-in, --attributes, --off or --on")
    patch = json_object(attributes.encode(), "--attributes") if attributes else None
    choices = dict.fromkeys(on or (), True) | dict.fromkeys(off or (), False)
    opted_out = opt_out if opt_out or opt_in else None  # As with a category, a no beats a yes.
    user = client.update_user(user_id, opted_out=opted_out, attributes=patch, categories=choices)
    print_one(user, as_json, _user_facts)


@users.command("messages")
@calls_api
def list_messages(
    client: Client,
    user_id: UserId,
    since: Annotated[str | None, typer.Option("--from", help="A time with its zone. By default, 30 days back.")] = None,
    until: Annotated[str | None, typer.Option(help="Only what was sent before this time.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List what was sent to a user's devices, newest first."""
    print_many(client.user_messages(user_id, since=since, until=until), as_json, _message_row, limit)


@users.command("erase")
@calls_api
def erase_user(
    client: Client,
    user_id: UserId,
    everything: Annotated[
        bool, typer.Option("--everything/--registry-only", help="Also from pushes, uploads and schedules.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Erase a user and their devices."""
    client.erase_user(user_id, everything=everything)
    print_one({"erased": user_id}, as_json, dict)


@devices.command("list")
@calls_api
def list_devices(
    client: Client,
    user_id: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    address: Address = None,
    device_id: DeviceId = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List devices."""
    print_many(client.devices(user_id=user_id, address=address, device_id=device_id), as_json, _device_row, limit)


@devices.command("edit")
@calls_api
def edit_device(
    client: Client,
    opt_out: Annotated[bool, typer.Option("--opt-out", help="Stop every push to it.")] = False,
    opt_in: Annotated[bool, typer.Option("--opt-in", help="Lift its own opt-out. Its user's stays.")] = False,
    address: Address = None,
    device_id: DeviceId = None,
    as_json: AsJson = False,
) -> None:
    """Opt one device or address out or back in."""
    if not (opt_out or opt_in):
        raise ValueError("Give --opt-out or --opt-in")
    chosen = client.opt_device(opted_out=opt_out, address=address, device_id=device_id)
    unregistered = {"State": "opted out" if opt_out else "opted in"}
    print_one(chosen, as_json, lambda it: _device_row(it["device"]) if it["device"] else unregistered)


@devices.command("erase")
@calls_api
def erase_device(client: Client, address: Address = None, device_id: DeviceId = None, as_json: AsJson = False) -> None:
    """Erase one device, from everything that is stored."""
    print_one({"deleted": int(client.erase_device(address=address, device_id=device_id))}, as_json, dict)


def _user_facts(user: User) -> Json:
    opted_out = sum(device["opted_out"] for device in user["devices"])
    devices = f"{len(user['devices'])}" + (f" ({opted_out} opted out)" if opted_out else "")
    waiting = "; ".join(map(_waiting_push, user.get("waiting", ())))
    return {**user, "devices": devices, "waiting": waiting, "warnings": None}


def _waiting_push(push: WaitingPush) -> str:
    about = f" ({push['key']})" if push["key"] else ""
    return f"{push['trigger']}{about} at {when(push['due_at'])}"


def _message_row(message: Json) -> Json:
    unknown = message["text_unknown"] and f"(unknown: {message['text_unknown']})"
    return {
        "Sent at": message["sent_at"],
        "Reservation": message["reservation_id"],
        "Trigger": message.get("trigger"),
        "Name": message["name"],
        "Title": message["title"] or unknown,
        "Body": message["body"] or unknown,
        "Address": message["address"],
        "Outcome": message["outcome"],
        "Reason": reason_in_words(message["reason"], message["trigger"]),
        "Opened": yes_or_no(message.get("opened")),
    }


def _device_state(device: Device) -> str:
    if device["opted_out"]:
        return "user opted out" if device["user_opted_out"] else "opted out"
    return "dead" if device["dead"] else "live"


def _device_row(device: Device) -> Json:
    return {
        "Address": device["token"] or device["fid"] or device["apns_token"],
        "Device id": device["device_id"],
        "User": device["user_id"],
        "State": _device_state(device),
        "Last seen": device["last_seen_at"],
    }
