"""The search, a person's page, and its buttons."""

from datetime import UTC, datetime

from flask import Response, request
from pydantic_core import to_json

from pushahead.people.device_input import could_be_user_id
from pushahead.people.registry.choices import Choice, as_address, choices_made, choose_for_device, choose_for_user
from pushahead.people.users import User
from pushahead.people.views import DeviceView
from pushahead.project.current import current_settings
from pushahead.results.messages import SentMessage
from pushahead.values.addresses import short_hash
from pushahead.values.errors import NotFound
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.people.address_pages import trace_of
from pushahead.web.console.people.persons import OUT_OF_DATE, Person, matching, referred_to
from pushahead.web.console.people.pushes import pushes_to
from pushahead.web.console.sealing import seal, unseal
from pushahead.web.routing import caller, cloud

MESSAGES_A_READ = 1_000
EVER = datetime(2000, 1, 1, tzinfo=UTC)


@page("GET", "/people", "read")
def people() -> Response:
    text = unseal(request.args.get("search"))
    found = [(it, seal(it.reference)) for it in matching(text, cloud())] if text else []
    search, trace = request.args.get("search"), trace_of(text)
    if trace and not found:
        return go(link("address", search=search))
    if len(found) == 1 and not trace:
        return go(link("person", who=found[0][1], found=_mark_of_match(found[0][0], text)))
    return render(
        "people/search.html",
        text=text,
        search=search,
        found=found,
        trace=trace,
        could_be_user=could_be_user_id(text),
        could_be_address=as_address(text),
        old="old" in request.args,
    )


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
        marks={device.id: short_hash(device.id) for device in found.devices},
        found=request.args.get("found"),
        as_an_address=found.user and not found.devices and as_address(found.user.id) and seal(found.user.id),
        choices=choices_made(found.marks, cloud()),
        devices={mark: it for it in found.devices for mark in it.hashes} if len(found.devices) > 1 else {},
        consent=found.consent(current_settings(cloud(), fresh=True).values.categories),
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
    record = {"user_id": user.id} | user.model_dump(include={"opted_out", "attributes", "categories"}) if user else {}
    export = record | {"devices": list(map(DeviceView.of, found.devices)), "messages": sent}
    response = Response(to_json(export, indent=2), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename="personal-data.json")
    return response


@page("POST", "/people/opt-<any(out, in):way>", "write")
def opt_person(way: str) -> Response:
    found, choice = _required(), Choice(yes=way == "in")
    if mark := request.args.get("device"):
        if not (device := next((it for it in found.devices if mark in it.hashes), None)):
            raise NotFound("not_found", OUT_OF_DATE)
        choose_for_device(device, choice, cloud(), by=caller())
    else:
        found.choose(choice, cloud(), by=caller())
    return go(link("person", who=request.args["who"], done=f"opted_{way}"))


@page("POST", "/people/unknown/opt-out", "write")
def opt_out_unknown_user() -> Response:
    if not (user_id := unseal(request.args.get("search"))):
        raise NotFound("not_found", OUT_OF_DATE)
    choose_for_user(user_id, Choice(yes=False), cloud(), by=caller())
    return go(link("person", who=seal(Person(User(id=user_id), []).reference), done="opted_out"))


@page("POST", "/people/turn-<any(off, on):to>", "write")
def turn_category(to: str) -> Response:
    _required().choose(Choice(to == "on", request.args.get("category", "")), cloud(), by=caller())
    return go(link("person", who=request.args["who"], done=f"turned_{to}"))


@page("POST", "/people/erase", "write")
def erase_person() -> Response:
    _required().erase(cloud(), by=caller())
    return go(link("people", done="erased"))


def _asked_for() -> Person | None:
    return referred_to(unseal(request.args.get("who")), cloud())


def _required() -> Person:
    if found := _asked_for():
        return found
    raise NotFound("not_found", OUT_OF_DATE)


def _mark_of_match(found: Person, text: str) -> str | None:
    return next((short_hash(device.id) for device in found.devices if text in (device.id, device.device_id)), None)
