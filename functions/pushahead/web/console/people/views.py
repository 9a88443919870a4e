"""The search, the page of a person or of an address that no device has, and their buttons."""

from datetime import UTC, datetime

from flask import Response, request
from pydantic_core import to_json

from pushahead.people.device_input import could_be_user_id
from pushahead.people.registry.choices import (
    Choice,
    as_address,
    choices_made,
    choose_for_address,
    choose_for_device,
    choose_for_user,
)
from pushahead.people.registry.finding import find_device
from pushahead.people.tombstones import Tombstone
from pushahead.people.users import User
from pushahead.people.views import DeviceView
from pushahead.project.current import current_settings
from pushahead.results.messages import SentMessage
from pushahead.values.addresses import short_hash
from pushahead.values.errors import NotFound
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.people.persons import OUT_OF_DATE, Person, matching, owner_of, referred_to
from pushahead.web.console.people.pushes import pushes_to
from pushahead.web.console.sealing import seal, unseal
from pushahead.web.console.triggers.links import existing_triggers
from pushahead.web.routing import caller, cloud

MESSAGES_A_READ = 1_000
EVER = datetime(2000, 1, 1, tzinfo=UTC)


@page("GET", "/people", "look_up")
def people() -> Response:
    text = unseal(request.args.get("search"))
    found = [(it, seal(it.reference)) for it in matching(text, cloud())] if text else []
    search, tombstone = request.args.get("search"), _tombstone_of(text)
    if tombstone and not found:
        return go(link("address", search=search))
    if len(found) == 1 and not tombstone:
        return go(link("person", who=found[0][1], found=_hash_of_match(found[0][0], text)))
    return render(
        "people/search.html",
        text=text,
        search=search,
        found=found,
        tombstone=tombstone,
        could_be_user=could_be_user_id(text),
        could_be_address=as_address(text),
        old="old" in request.args,
    )


@page("POST", "/people", "look_up")
def find_person() -> Response:
    text = request.form.get("text", "").strip()
    return go(link("people", search=text and seal(text)))


@page("GET", "/people/person", "look_up")
def person() -> Response:
    if not (found := _asked_for()):
        return go(link("people", old=1))
    pushes, cursor = pushes_to(found, cloud(), request.args.get("cursor"))
    return render(
        "people/person.html",
        person=found,
        who=request.args["who"],
        hashes={device.id: short_hash(device.id) for device in found.devices},
        found=request.args.get("found"),
        as_an_address=found.user and not found.devices and as_address(found.user.id) and seal(found.user.id),
        choices=choices_made(found.hashes, cloud()),
        devices={hashed: it for it in found.devices for hashed in it.hashes} if len(found.devices) > 1 else {},
        consent=found.consent(current_settings(cloud(), fresh=True).values.categories),
        pushes=pushes,
        triggers=existing_triggers([it.trigger for it in found.waiting] + [it.reservation.trigger for it in pushes]),
        cursor=cursor,
    )


@page("GET", "/people/export", "look_up")
def export_person() -> Response:
    found, sent, cursor = _required(), list[SentMessage](), None
    while True:
        some = found.messages(cloud(), start=EVER, limit=MESSAGES_A_READ, cursor=cursor)
        sent += some.items
        if not (cursor := some.next_cursor):
            break
    user = found.user
    record = {"user_id": user.id} | user.model_dump(include={"opted_out", "attributes", "categories"}) if user else {}
    export = record | {"devices": list(map(DeviceView.of, found.devices)), "messages": sent, "waiting": found.waiting}
    response = Response(to_json(export, indent=2), mimetype="application/json")
    response.headers.set("Content-Disposition", "attachment", filename="personal-data.json")
    return response


@page("POST", "/people/opt-<any(out, in):way>", "opt_out")
def opt_person(way: str) -> Response:
    found, choice = _required(), Choice(yes=way == "in")
    if hashed := request.args.get("device"):
        if not (device := next((it for it in found.devices if hashed in it.hashes), None)):
            raise NotFound("not_found", OUT_OF_DATE)
        choose_for_device(device, choice, cloud(), by=caller())
    else:
        found.choose(choice, cloud(), by=caller())
    return go(link("person", who=request.args["who"], done=f"opted_{way}"))


@page("POST", "/people/unknown/opt-out", "opt_out")
def opt_out_unknown_user() -> Response:
    user_id = _searched_for()
    choose_for_user(user_id, Choice(yes=False), cloud(), by=caller())
    return go(link("person", who=seal(Person(User(id=user_id), []).reference), done="opted_out"))


@page("POST", "/people/turn-<any(off, on):to>", "opt_out")
def turn_category(to: str) -> Response:
    _required().choose(Choice(to == "on", request.args.get("category", "")), cloud(), by=caller())
    return go(link("person", who=request.args["who"], done=f"turned_{to}"))


@page("POST", "/people/erase", "opt_out")
def erase_person() -> Response:
    _required().erase(cloud(), by=caller())
    return go(link("people", done="erased"))


@page("GET", "/people/address", "look_up")
def address() -> Response:
    text = unseal(request.args.get("search"))
    device = find_device(cloud(), address=text) if text else None
    if device and (owner := owner_of(device, cloud())):
        return go(link("person", who=seal(owner.reference), done=request.args.get("done")))
    if not (read := as_address(text)):
        return go(link("people", old=1))
    return render(
        "people/address.html",
        address=read[1],
        tombstone=_tombstone_of(text),
        search=request.args["search"],
        choices=choices_made([short_hash(read[1])], cloud()),
    )


@page("POST", "/people/address/opt-<any(out, in):way>", "opt_out")
def opt_address(way: str) -> Response:
    choose_for_address(_searched_for(), cloud(), yes=way == "in", by=caller())
    return go(link("address", search=request.args["search"], done=f"opted_{way}"))


def _searched_for() -> str:
    if text := unseal(request.args.get("search")):
        return text
    raise NotFound("not_found", OUT_OF_DATE)


def _asked_for() -> Person | None:
    return referred_to(unseal(request.args.get("who")), cloud())


def _required() -> Person:
    if found := _asked_for():
        return found
    raise NotFound("not_found", OUT_OF_DATE)


def _hash_of_match(found: Person, text: str) -> str | None:
    return next((short_hash(device.id) for device in found.devices if text in (device.id, device.device_id)), None)


def _tombstone_of(text: str) -> Tombstone | None:
    return cloud().store.get(Tombstone, short_hash(read[1])) if (read := as_address(text)) else None
