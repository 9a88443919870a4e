"""The routes for users."""

from flask import Response
from pydantic import Field
from werkzeug.routing import PathConverter

from pushahead.people.device_input import UserId
from pushahead.people.erasure import requests
from pushahead.people.registry import user_changes as users
from pushahead.people.registry.batches import warnings_about
from pushahead.people.registry.choices import patch_for_user
from pushahead.people.registry.user_batches import update_users
from pushahead.people.users import UserBatch, UserPatch
from pushahead.people.views import DeviceView, Erased, UserView
from pushahead.results.messages import SentMessage, messages
from pushahead.triggers.waiting import waiting_for
from pushahead.values.cursors import Page
from pushahead.values.errors import ApiWarning
from pushahead.values.inputs import Input, checked
from pushahead.values.times import parse_instant
from pushahead.web.api.files import FILE_TYPES, FileOptions, Loaded, placing, reported, the_file
from pushahead.web.routing import Paging, Routes, account, answer, caller, cloud, json_body


class AnyText(PathConverter):
    """`path` takes no leading slash, so Flask would redirect the erasure of "/ann" to the user "ann"."""

    regex = r"[\s\S]+"
    part_isolating = False


routes = Routes("users")
routes.blueprint.record_once(lambda state: state.app.url_map.converters.update(text=AnyText))


class Named(Input, frozen=True):
    id: UserId


class Period(Paging, frozen=True):
    start: str | None = Field(None, alias="from", description="By default, 30 days before until.")
    until: str | None = Field(None, description="sent_at is before this.")


class Extent(Input, frozen=True):
    everything: bool = Field(True, description="False leaves them in pushes, results, uploads and schedules.")


@routes.on(
    "POST",
    "/v1/users",
    "feed",
    query=FileOptions,
    body={"application/json": UserBatch, **FILE_TYPES},
    answers={200: Loaded},
)
def update_many_users(query: FileOptions) -> Response:
    """Add or update users, from JSON or a file."""
    from pushahead.people.files.users import read_users

    reading = read_users(**the_file(), columns=query.columns)
    entries = reading.entries()
    updates = [entry.value for entry in entries]
    place = placing(reading, entries, "users")
    done = update_users(updates, cloud(), by=caller(), place=place, dry_run=query.dry_run)
    return answer(reported(done, reading, warnings_about(updates, place)))


@routes.on("PATCH", "/v1/users/<text:id>", "opt_out", body={"application/json": UserPatch}, answers={200: UserView})
def update_user(id: str) -> Response:
    """Opt a user out or in, or change their attributes and categories, by a JSON merge patch."""
    user_id = _checked_id(id)
    patch = checked(UserPatch, json_body())
    if "attributes" in patch.model_fields_set:
        account().require("feed")
    # A backend passes on every tap of a switch, which would bury the rest of the history.
    save = users.patch_user if account().may("feed") else patch_for_user
    save(user_id, patch, cloud(), by=caller())
    return answer(_shown(user_id, warnings_about([patch], lambda _, error: error)))


@routes.on("GET", "/v1/users/<text:id>", "look_up", answers={200: UserView})
def get_user(id: str) -> Response:
    """Read a user, with their devices."""
    return answer(_shown(_checked_id(id), []))


@routes.on("GET", "/v1/users/<text:id>/messages", "look_up", query=Period, answers={200: Page[SentMessage]})
def list_user_messages(id: str, query: Period) -> Response:
    """List what was sent to a user's devices, newest first."""
    start = parse_instant(query.start, "from") if query.start else None
    until = parse_instant(query.until, "until") if query.until else None
    return answer(messages(_checked_id(id), cloud(), start=start, until=until, limit=query.limit, cursor=query.cursor))


@routes.on("DELETE", "/v1/users/<text:id>", "opt_out", query=Extent, answers={200: Erased})
def erase_user(id: str, query: Extent) -> Response:
    """Erase a user and their devices, from everything that is stored."""
    deleted = requests.erase_user(_checked_id(id), cloud(), by=caller(), everything=query.everything)
    return answer(Erased(deleted=deleted))


def _shown(user_id: str, warnings: list[ApiWarning]) -> UserView:
    waiting = waiting_for(user_id, cloud())
    user, devices = users.user_and_devices(user_id, cloud(), is_known=bool(waiting))
    shown = [DeviceView.of(device) for device in devices]
    return UserView(
        user_id=user.id,
        opted_out=user.opted_out,
        attributes=user.attributes,
        categories=user.categories,
        devices=shown,
        waiting=waiting,
        warnings=warnings,
    )


def _checked_id(id: str) -> str:
    return checked(Named, {"id": id}).id
