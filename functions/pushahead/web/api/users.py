"""The routes for users."""

from flask import Response
from pydantic import Field
from werkzeug.routing import PathConverter

from pushahead.people.device_input import UserId
from pushahead.people.registry import user_changes as users
from pushahead.people.registry.batches import warnings_about
from pushahead.people.users import UserPatch
from pushahead.people.views import DeviceView, UserView
from pushahead.results.messages import SentMessage, messages
from pushahead.values.cursors import Page
from pushahead.values.errors import ApiWarning
from pushahead.values.inputs import Input, checked
from pushahead.values.times import parse_instant
from pushahead.web.routing import Paging, Routes, answer, cloud, json_body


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


@routes.on("PATCH", "/v1/users/<text:id>", "write", body={"application/json": UserPatch}, answers={200: UserView})
def update_user(id: str) -> Response:
    """Opt a user out or in, or change their attributes and categories, by a JSON merge patch."""
    user_id, patch = checked_user_id(id), checked(UserPatch, json_body())
    users.patch_user(user_id, patch, cloud())
    return answer(_shown(user_id, warnings_about([patch], lambda _, fault: fault)))


@routes.on("GET", "/v1/users/<text:id>", "read", answers={200: UserView})
def get_user(id: str) -> Response:
    """Read a user, with their devices."""
    return answer(_shown(checked_user_id(id), []))


@routes.on("GET", "/v1/users/<text:id>/messages", "read", query=Period, answers={200: Page[SentMessage]})
def list_user_messages(id: str, query: Period) -> Response:
    """List what was sent to a user's devices, newest first."""
    start = parse_instant(query.start, "from") if query.start else None
    until = parse_instant(query.until, "until") if query.until else None
    return answer(
        messages(checked_user_id(id), cloud(), start=start, until=until, limit=query.limit, cursor=query.cursor)
    )


def _shown(user_id: str, warnings: list[ApiWarning]) -> UserView:
    user, devices = users.user_and_devices(user_id, cloud())
    shown = [DeviceView.of(device) for device in devices]
    return UserView(
        user_id=user.id,
        opted_out=user.opted_out,
        attributes=user.attributes,
        categories=user.categories,
        devices=shown,
        warnings=warnings,
    )


def checked_user_id(id: str) -> str:
    return checked(Named, {"id": id}).id
