"""The routes for the people who may sign in to the console."""

from typing import Any

from flask import Response
from pydantic import TypeAdapter

from pushahead.project import membership
from pushahead.project.members import MemberView
from pushahead.project.membership import MemberInput
from pushahead.values.cursors import Page, decode_cursor, encode_cursor
from pushahead.values.inputs import checked
from pushahead.web.routing import Paging, Routes, answer, caller, cloud, json_body

routes = Routes("members")
MEMBER = "/v1/members/<email>"
BY_EMAIL: TypeAdapter[tuple[Any, ...]] = TypeAdapter(tuple[str])


@routes.on(
    "PUT", MEMBER, "administer", body={"application/json": MemberInput}, answers={201: MemberView, 200: MemberView}
)
def put_member(email: str) -> Response:
    """Let a person sign in to the console, or change their role."""
    member, is_new = membership.put(email, checked(MemberInput, json_body()), cloud(), by=caller())
    return answer(membership.view(member, cloud()), 201 if is_new else 200)


@routes.on("GET", MEMBER, "administer", answers={200: MemberView})
def get_member(email: str) -> Response:
    """Read a member."""
    return answer(membership.view(membership.require_member(email, cloud()), cloud()))


@routes.on("GET", "/v1/members", "administer", query=Paging, answers={200: Page[MemberView]})
def list_members(query: Paging) -> Response:
    """List members by address, with the admins that the deployment names."""
    (after,) = decode_cursor(query.cursor, BY_EMAIL) or ("",)
    rest = [member for member in membership.views(cloud()) if member.email > after]
    cursor = encode_cursor((rest[query.limit - 1].email,)) if len(rest) > query.limit else None
    return answer(Page(items=rest[: query.limit], next_cursor=cursor))


@routes.on("DELETE", MEMBER, "administer", answers={204: None})
def delete_member(email: str) -> Response:
    """Remove a member, which ends their sessions. What they have booked stays."""
    membership.remove(email, cloud(), by=caller())
    return Response(status=204)
