"""The page of an address that no device has, and its buttons."""

from flask import Response, request

from pushahead.people.registry.choices import as_address, choices_made, choose_for_address
from pushahead.people.registry.finding import find_device
from pushahead.people.tombstones import Tombstone
from pushahead.values.addresses import short_hash
from pushahead.values.errors import NotFound
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.people.persons import OUT_OF_DATE, owner_of
from pushahead.web.console.sealing import seal, unseal
from pushahead.web.routing import caller, cloud


@page("GET", "/people/address", "read")
def address() -> Response:
    text = unseal(request.args.get("search"))
    if (device := find_device(cloud(), address=text) if text else None) and (owner := owner_of(device, cloud())):
        return go(link("person", who=seal(owner.reference), done=request.args.get("done")))
    if not (read := as_address(text)):
        return go(link("people", old=1))
    return render(
        "people/address.html",
        address=read[1],
        trace=trace_of(text),
        search=request.args["search"],
        choices=choices_made([short_hash(read[1])], cloud()),
    )


@page("POST", "/people/address/opt-<any(out, in):way>", "write")
def opt_address(way: str) -> Response:
    if not (text := unseal(request.args.get("search"))):
        raise NotFound("not_found", OUT_OF_DATE)
    choose_for_address(text, cloud(), yes=way == "in", by=caller())
    return go(link("address", search=request.args["search"], done=f"opted_{way}"))


def trace_of(text: str) -> Tombstone | None:
    return cloud().store.get(Tombstone, short_hash(read[1])) if (read := as_address(text)) else None
