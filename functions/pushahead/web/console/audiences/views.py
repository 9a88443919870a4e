"""Listing, uploading and deleting audiences."""

import hashlib
from functools import partial
from typing import Annotated

from flask import Response, request
from pydantic import Field

from pushahead.audiences import uploading
from pushahead.audiences.uploads import Audiences
from pushahead.people.files.addresses import AddressList, kept_names, read_address_list
from pushahead.values.addresses import AddressKind
from pushahead.values.errors import WrongState
from pushahead.values.inputs import Input, checked
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.uploads.columns import ADDRESSES, CONSENT
from pushahead.web.console.uploads.form import ROWS_SHOWN, File, FileChoices, Review, take_file
from pushahead.web.routing import caller, cloud

ROWS_A_PAGE = 50
LONGEST_NAME = 500
IN_USE = "A schedule or an unfinished push goes to this audience. Cancel that, or let it finish, and then delete this."
MEANINGS = ADDRESSES | CONSENT | {"attribute": "Kept for personal text", "ignore": "Not used"}


class Choices(FileChoices, frozen=True):
    kind: AddressKind = "token"
    # Whoever types these and presses Save has seen them. If they change who is in it, the gist asks for another look.
    keep: str | None = Field(None, exclude=True)


class Naming(Input, frozen=True):
    name: Annotated[str, Field(max_length=LONGEST_NAME)]


@page("GET", "/audiences", "view")
def audiences() -> Response:
    found, cursor = Audiences(cloud().store).newest().page(ROWS_A_PAGE, request.args.get("cursor"))
    return render("audiences/list.html", audiences=found, cursor=cursor)


@page("GET POST", "/new-audience", "book", checks_own_form=True)
def new_audience() -> Response:
    return take_file("audiences/new.html", Choices, _review, MEANINGS)


@page("POST", "/audiences/<id>/delete", "book")
def delete_audience(id: str) -> Response:
    try:
        uploading.delete(id, cloud())
    except WrongState as error:
        raise WrongState(error.code, IN_USE) from None
    return go(link("audiences", done="removed"))


def _review(file: File, choices: Choices) -> Review:
    keep = kept_names(choices.keep, choices.columns)
    read = read_address_list(file.content, choices.kind, charset=choices.charset, keep=keep, columns=choices.columns)
    name = checked(Naming, {"name": request.form.get("name", "").strip() or file.name[:LONGEST_NAME]}).name
    create = partial(uploading.create, read, choices.kind, name, cloud(), by=caller())

    def save(key: str) -> str:
        create(key=key)
        return link("audiences", done="uploaded")

    count = len(read.addresses)
    repeats = count - len(set(read.addresses))
    return Review(
        count=count,
        figures={"Addresses": count} | ({"Of these, repeats": repeats} if repeats else {}),
        first_rows=[{"Address": address} | _kept(read, address) for address in read.addresses[:ROWS_SHOWN]],
        reading=read.reading,
        gist=hashlib.sha256("\n".join(read.addresses).encode()).hexdigest(),
        save=save,
    )


def _kept(read: AddressList, address: str) -> dict[str, str]:
    return {f"“{name}”": read.rows.get(address, {}).get(name, "") for name in read.keep}
