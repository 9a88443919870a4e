"""The search, a person's page, and its buttons."""

from datetime import UTC, datetime

from flask import Response, request
from pydantic_core import to_json

from pushahead.people.views import DeviceView
from pushahead.results.messages import SentMessage
from pushahead.values.addresses import mark_of
from pushahead.values.errors import NotFound
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.people.persons import Person, matching, referred_to
from pushahead.web.console.people.pushes import pushes_to
from pushahead.web.console.sealing import seal, unseal
from pushahead.web.routing import caller, cloud

MESSAGES_A_READ = 1_000
EVER = datetime(2000, 1, 1, tzinfo=UTC)


@page("GET", "/people", "read")
def people() -> Response:
    text = unseal(request.args.get("search"))
    found = [(it, seal(it.reference)) for it in matching(text, cloud())] if text else []
    if text and len(found) == 1:
        return go(link("person", who=found[0][1], found=_mark_of_match(found[0][0], text)))
    return render("people/search.html", text=text, found=found, old="old" in request.args)


@page("POST", "/people", "read")
def find_person() -> Response:
    text = request.form.get("text", "").strip()
    return go(link("people", search=text and seal(text)))


@page("GET", "/people/person", "read")
def person() -> Response:
    if not (found := _asked_for()):
        return go(link("people", old=1))
    pushes, cursor = pushes_to(found, cloud(), request.args.get("cursor"))
    return render(
        "people/person.html",
        person=found,
        who=request.args["who"],
        marks={device.id: mark_of(device.id) for device in found.devices},
        found=request.args.get("found"),
        consent=found.consent(cloud().settings(fresh=True).values.categories),
        pushes=pushes,
        cursor=cursor,
    )


@page("GET", "/people/export", "read")
def export_person() -> Response:
    found, sent, cursor = _required(), list[SentMessage](), None
    while True:
        some = found.messages(cloud(), start=EVER, limit=MESSAGES_A_READ, cursor=cursor)
        sent += some.items
        if not (cursor := some.next_cursor):
            break
    user = found.user
    record = {"user_id": user.id, "attributes": user.attributes, "categories": user.categories} if user else {}
    export = record | {"devices": list(map(DeviceView.of, found.devices)), "messages": sent}
    response = Response(to_json(export, indent=2), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename="personal-data.json")
    return response


@page("POST", "/people/opt-out", "write")
def opt_out() -> Response:
    found, mark = _required(), request.args.get("device")
    if not (devices := [device for device in found.devices if mark in (None, mark_of(device.id))]):
        raise NotFound("not_found", "That device has a new address or owner, so nothing was changed. Search again.")
    found.opt_out(devices, cloud(), by=caller().name)
    return go(link("person", who=request.args["who"], done="opted_out"))


@page("POST", "/people/turn-off", "write")
def turn_category_off() -> Response:
    _required().turn_off(request.args.get("category", ""), cloud(), by=caller().name)
    return go(link("person", who=request.args["who"], done="turned_off"))


@page("POST", "/people/erase", "write")
def erase_person() -> Response:
    _required().erase(cloud(), by=caller().name)
    return go(link("people", done="erased"))


def _asked_for() -> Person | None:
    return referred_to(unseal(request.args.get("who")), cloud())


def _required() -> Person:
    if found := _asked_for():
        return found
    raise NotFound("not_found", "That page was out of date, so nothing was done. Search for the person again.")


def _mark_of_match(found: Person, text: str) -> str | None:
    return next((mark_of(device.id) for device in found.devices if text in (device.id, device.device_id)), None)
