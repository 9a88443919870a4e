"""What the routes that take a file have in common.

Each imports its reader when it is called, so that a booking's cold start loads none.
"""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from flask import request
from pydantic import Field

from pushahead.audiences.uploads import AudienceView
from pushahead.people.registry.batches import Placing, in_json, in_rows
from pushahead.people.views import Registered
from pushahead.values.errors import ApiWarning
from pushahead.values.inputs import Input

if TYPE_CHECKING:
    from pushahead.people.files.reading import Entry, Reading

FILE_TYPES: dict[str, None] = dict.fromkeys(
    [
        "text/csv",
        "application/x-ndjson",
        "application/gzip",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "application/octet-stream",
    ]
)


class FileOptions(Input, frozen=True):
    dry_run: bool = Field(False, description="Gives the same reply, but stores nothing.")
    columns: str | None = Field(
        None,
        description="What columns are, as HEADER:MEANING separated by commas. A meaning is a field, `subscribed`, "
        "`unsubscribed`, `attribute` or `ignore`.",
        examples=["push_address:token,MSG-push:subscribed,Notes:ignore"],
    )


_LEFT_OUT = "How many rows were passed over, by reason."
_COLUMNS = "How each column was read, by its header, in the words that `columns` takes."
_ENCODING = "The encoding in which the file was read, such as utf-8 or cp932."


class Uploaded(AudienceView, frozen=True):
    left_out: dict[str, int] = Field(description=_LEFT_OUT)
    warnings: list[ApiWarning]
    columns: dict[str, str] = Field(description=_COLUMNS)
    encoding: str = Field(description=_ENCODING)


class Loaded(Registered, frozen=True):
    """A batch of JSON has no columns or encoding, and no left_out or warnings when both would be empty."""

    left_out: dict[str, int] | None = Field(None, exclude_if=lambda it: it is None, description=_LEFT_OUT)
    warnings: list[ApiWarning] | None = Field(None, exclude_if=lambda it: it is None)
    columns: dict[str, str] | None = Field(None, exclude_if=lambda it: it is None, description=_COLUMNS)
    encoding: str | None = Field(None, exclude_if=lambda it: it is None, description=_ENCODING)


def the_file() -> dict[str, Any]:
    """The request's body, as the arguments of a reader of devices or users."""
    stream = io.BytesIO(request.get_data(cache=False))
    charset = request.mimetype_params.get("charset")
    return {"stream": stream, "charset": charset, "is_json": request.is_json, "limited": True}


def placing(reading: "Reading[Any]", entries: "list[Entry[Any]]", name: str) -> Placing:
    rows = [entry.row for entry in entries]
    if reading.is_batch:
        return lambda index, error: in_json(name)(rows[index], error)
    return in_rows(rows)


def reported(done: Registered, reading: "Reading[Any]", more: Sequence[ApiWarning] = ()) -> Loaded:
    reading.note_skipped(done.skipped)
    left_out = dict(reading.left_out)
    warnings = [*reading.warnings, *more]
    if not reading.is_batch:
        return Loaded(
            **dict(done), left_out=left_out, warnings=warnings, columns=reading.columns, encoding=reading.encoding
        )
    return Loaded(**dict(done), left_out=left_out, warnings=warnings) if left_out or warnings else Loaded(**dict(done))
