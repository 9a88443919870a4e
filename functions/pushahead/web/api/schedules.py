"""The routes for schedules."""

from flask import Response

from pushahead.booking.inputs import ScheduleInput
from pushahead.project.current import current_settings
from pushahead.schedules import edit
from pushahead.schedules.schedule import Schedule, Schedules, ScheduleView
from pushahead.values.cursors import Page
from pushahead.web.api.reservations import REJECTION, rejection_comment
from pushahead.web.routing import (
    GUARDS,
    Paging,
    Routes,
    account,
    answer,
    caller,
    cloud,
    guards,
    idempotency_key,
    if_match,
    json_body,
)

routes = Routes("schedules")
ONE = {200: ScheduleView}


def _shown(schedule: Schedule, created: bool = False) -> Response:
    shown = ScheduleView.of(schedule, current_settings(cloud()), cloud().clock.now()).seen_by(account())
    return answer(shown, 201 if created else 200, revision=schedule.revision, location=f"/v1/schedules/{schedule.id}")


@routes.on(
    "POST",
    "/v1/schedules",
    "book",
    body={"application/json": ScheduleInput},
    answers={201: ScheduleView} | ONE,
    headers=("Idempotency-Key",),
)
def create_schedule() -> Response:
    """Book a recurring push."""
    return _shown(*edit.create(json_body(), cloud(), key=idempotency_key(), by=caller()))


@routes.on("GET", "/v1/schedules/<id>", "view", answers=ONE)
def get_schedule(id: str) -> Response:
    """Read a schedule, with its next runs."""
    return _shown(cloud().store.require(Schedule, id))


@routes.on("GET", "/v1/schedules", "view", query=Paging, answers={200: Page[ScheduleView]})
def list_schedules(query: Paging) -> Response:
    """List schedules, newest first."""
    found, cursor = Schedules(cloud().store).newest().page(query.limit, query.cursor)
    settings = current_settings(cloud())
    now = cloud().clock.now()
    items = [ScheduleView.of(schedule, settings, now).seen_by(account()) for schedule in found]
    return answer(Page(items=items, next_cursor=cursor))


@routes.on(
    "PATCH",
    "/v1/schedules/<id>",
    "book",
    body={"application/merge-patch+json": ScheduleInput},
    answers=ONE,
    headers=("If-Match",),
)
def patch_schedule(id: str) -> Response:
    """Edit a schedule, and so every run that has not started."""
    return _shown(edit.patch(id, json_body(), cloud(), if_match=if_match(), by=caller()))


@routes.on("POST", "/v1/schedules/<id>/pause", "book", answers=ONE, headers=GUARDS)
def pause_schedule(id: str) -> Response:
    """Make no more runs until it is resumed."""
    return _shown(edit.pause(id, cloud(), **guards()))


@routes.on("POST", "/v1/schedules/<id>/resume", "book", answers=ONE, headers=GUARDS)
def resume_schedule(id: str) -> Response:
    """Carry on with the next run. Missed ones are not made up."""
    return _shown(edit.resume(id, cloud(), **guards()))


@routes.on("POST", "/v1/schedules/<id>/approve", "book", answers=ONE, headers=("If-Match",))
def approve_schedule(id: str) -> Response:
    """Release someone else's schedule, whose runs then need nothing. If-Match must give the revision that you saw."""
    return _shown(edit.approve(id, cloud(), by=caller(), if_match=if_match()))


@routes.on("POST", "/v1/schedules/<id>/reject", "book", answers=ONE, **REJECTION)
def reject_schedule(id: str) -> Response:
    """Turn a schedule that waits for approval into a draft."""
    return _shown(edit.reject(id, rejection_comment(), cloud(), **guards()))


@routes.on("DELETE", "/v1/schedules/<id>", "book", answers={204: None}, headers=("If-Match",))
def delete_schedule(id: str) -> Response:
    """Delete a schedule. Runs that have started carry on."""
    edit.delete(id, cloud(), by=caller(), if_match=if_match())
    return Response(status=204)
