"""The routes for uploaded audiences."""

from typing import TYPE_CHECKING, Annotated, Literal, cast

from flask import Response, request
from pydantic import Field

from pushahead.audiences import uploading
from pushahead.audiences.uploads import FIRST_PART, Audience, Audiences, AudienceView
from pushahead.values.addresses import AddressKind
from pushahead.values.cursors import Page
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Input, checked
from pushahead.values.tables.rows import column_key
from pushahead.web.api.files import FILE_TYPES, FileOptions, Uploaded
from pushahead.web.routing import AnyCase, Paging, Routes, answer, caller, cloud, idempotency_key

if TYPE_CHECKING:
    from pushahead.people.files.addresses import AddressList

routes = Routes("audiences")
ONE = {200: AudienceView}
FILE = {"text/plain": None} | FILE_TYPES


class Upload(FileOptions, frozen=True):
    kind: Annotated[Literal["tokens", "fids", "apns_tokens"], AnyCase] = "tokens"
    name: Annotated[str, Field(max_length=500)] | None = None
    incomplete: bool = Field(default=False, description="More parts follow. It can't be booked until it is completed.")
    keep: str | None = Field(None, description="Columns to store as variables for templates, separated by commas.")


class PartOptions(FileOptions, frozen=True, extra="ignore"):
    """Unknown parameters are ignored."""


class PartNumber(Input, frozen=True):
    n: Annotated[int, Field(ge=0, le=1_000_000)]


def _file(kind: AddressKind, keep: tuple[str, ...], columns: str | None) -> "AddressList":
    from pushahead.people.files.addresses import read_address_list

    charset = request.mimetype_params.get("charset")
    is_csv = request.mimetype == "text/csv"
    body = request.get_data(cache=False)
    return read_address_list(body, kind, charset=charset, is_csv=is_csv, keep=keep, columns=columns)


def _uploaded(audience: Audience, file: "AddressList") -> Uploaded:
    read = file.reading
    return Uploaded(
        **dict(AudienceView.of(audience)),
        left_out=dict(read.left_out),
        warnings=read.warnings,
        columns=read.columns,
        encoding=read.encoding,
    )


@routes.on(
    "POST",
    "/v1/audiences",
    "book",
    query=Upload,
    body=FILE,
    answers={201: Uploaded, 200: Uploaded},
    headers=("Idempotency-Key",),
)
def create_audience(query: Upload) -> Response:
    """Upload a list of addresses, or a file with a column of them."""
    from pushahead.people.files.addresses import kept_names

    kind = cast(AddressKind, query.kind.removesuffix("s"))
    file = _file(kind, kept_names(query.keep, query.columns), query.columns)
    by = caller()
    if query.dry_run:
        unsaved = Audience(
            id="",
            kind=kind,
            name=query.name,
            created_at=cloud().clock.now(),
            created_by=by,
            incomplete=query.incomplete,
            keep=file.keep,
        )
        return answer(_uploaded(uploading.dry_run(unsaved, FIRST_PART, file), file))
    audience, new = uploading.create(
        file, kind, query.name, cloud(), key=idempotency_key(), by=by, incomplete=query.incomplete
    )
    return answer(_uploaded(audience, file), 201 if new else 200, location=f"/v1/audiences/{audience.id}")


@routes.on("PUT", "/v1/audiences/<id>/parts/<n>", "book", query=PartOptions, body=FILE, answers={200: Uploaded})
def put_audience_part(id: str, n: str, query: PartOptions) -> Response:
    """Add more addresses. The same part number again replaces that part."""
    from pushahead.people.files.addresses import kept_names

    number = checked(PartNumber, {"n": n}).n
    audience = cloud().store.require(Audience, id)
    if set(map(column_key, kept_names(None, query.columns))) - set(map(column_key, audience.keep)):
        raise Invalid("columns", "a part can keep only the columns that the audience was created with")
    file = _file(audience.kind, audience.keep, query.columns)
    grown = (
        uploading.dry_run(audience, number, file)
        if query.dry_run
        else uploading.put_part(audience, number, file, cloud())
    )
    return answer(_uploaded(grown, file))


@routes.on("POST", "/v1/audiences/<id>/complete", "book", answers=ONE)
def complete_audience(id: str) -> Response:
    """Say that every part is in, so that an audience created as incomplete can be booked."""
    return answer(AudienceView.of(uploading.complete(id, cloud())))


@routes.on("GET", "/v1/audiences/<id>", "view", answers=ONE)
def get_audience(id: str) -> Response:
    """Read an audience."""
    return answer(AudienceView.of(cloud().store.require(Audience, id)))


@routes.on("GET", "/v1/audiences", "view", query=Paging, answers={200: Page[AudienceView]})
def list_audiences(query: Paging) -> Response:
    """List audiences, newest first."""
    found, cursor = Audiences(cloud().store).newest().page(query.limit, query.cursor)
    return answer(Page(items=[AudienceView.of(audience) for audience in found], next_cursor=cursor))


@routes.on("DELETE", "/v1/audiences/<id>", "book", answers={204: None})
def delete_audience(id: str) -> Response:
    """Delete an audience that nothing unfinished uses."""
    uploading.delete(id, cloud())
    return Response(status=204)
