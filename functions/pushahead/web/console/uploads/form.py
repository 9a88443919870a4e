"""The steps of a form that takes a file.

Nothing is stored between the look and the saving. The browser sends the file again, with a hash of what was looked at.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from flask import Response, g, request
from werkzeug.exceptions import RequestEntityTooLarge

from pushahead.people.files.reading import InvalidFile, Reading
from pushahead.values.errors import ApiError, ApiWarning, FieldError, Invalid, TooLarge
from pushahead.values.explanations import joined
from pushahead.values.inputs import Input, checked, fingerprint
from pushahead.web.bounded_request import MAX_BODY_BYTES, bounded_request
from pushahead.web.console import visit
from pushahead.web.console.pages import go, render, words
from pushahead.web.console.sessions import new_token
from pushahead.web.console.uploads.columns import ENCODINGS, column_choices

ROWS_SHOWN = 5
TOO_LARGE = f"The file is over {MAX_BODY_BYTES // 10**6} MB. Split it, or have it sent with `pushahead upload`."


class FileChoices(Input, frozen=True, extra="ignore"):
    """The form's fields that affect how the file is read."""

    charset: str | None = None
    columns: str | None = None  # The form has a field of this name for each column.


Choices = TypeVar("Choices", bound=FileChoices)


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True, kw_only=True)
class Review:
    """What saving the file would do."""

    count: int
    figures: dict[str, int]  # The count's parts, by label.
    first_rows: list[dict[str, str]]  # Each by its columns' headings.
    reading: Reading[Any]
    warnings: Sequence[ApiWarning] = ()  # Beside the reading's own.
    # For a form whose other fields may be edited after the look: a hash of what they must leave as it was.
    gist: str = ""
    save: Callable[[str], str]  # Takes an idempotency key, and returns the page to go to.


def take_file(
    template: str, model: type[Choices], read: Callable[[File, Choices], Review], meanings: Mapping[str, str]
) -> Response:
    """For a page that is declared with `checks_own_form`. `meanings` are what a column may be, with their labels."""

    def form(
        status: int = 200, review: Review | None = None, reading: Reading[Any] | None = None, **state: object
    ) -> Response:
        context = {"problems": [], "warnings": [], "most_bytes": MAX_BODY_BYTES, "too_large": TOO_LARGE}
        columns = column_choices(reading, request.form.getlist("columns"), meanings) if reading else []
        context |= {"reading": reading, "columns": columns, "encodings": ENCODINGS}
        return render(template, status, values=defaultdict(str, typed), errors={}, review=review, **context | state)

    typed: dict[str, str] = {}
    if visit.reading():
        return form()
    bounded_request().takes_file = True
    try:
        visit.check_form(g.csrf)
    except RequestEntityTooLarge:
        return form(TooLarge.status, problems=[TOO_LARGE])
    typed = {name: value.strip() for name, value in request.form.items() if value.strip()}
    typed["columns"] = ",".join(filter(None, request.form.getlist("columns")))
    try:
        file, choices = _chosen_file(), checked(model, typed)
        review = read(file, choices)
        seen = fingerprint([hashlib.sha256(file.content).hexdigest(), choices.model_dump(), review.gist])
        approved, _, token = typed.get("save", "").partition(" ")
        if approved == seen and review.count:
            return go(review.save(f"console/{token}/{fingerprint([seen, dict(choices)])}"))
    except Invalid as error:
        reading = error.reading if isinstance(error, InvalidFile) else None
        return form(error.status, reading=reading, problems=[_placed(it) for it in error.errors])
    except ApiError as error:
        return form(error.status, problems=[_sentence(str(error))])
    warnings = [_sentence(warning.message) for warning in (*review.reading.warnings, *review.warnings)]
    return form(
        review=review, reading=review.reading, file_name=file.name, warnings=warnings, approval=f"{seen} {new_token()}"
    )


def _chosen_file() -> File:
    sent = request.files.get("file") if request.mimetype == "multipart/form-data" else None
    if not (sent and sent.filename):
        raise Invalid("", "choose a file first")
    if len(content := sent.read()) > MAX_BODY_BYTES:
        raise TooLarge("too_large", TOO_LARGE)
    return File(sent.filename, content)


def _placed(error: FieldError) -> str:
    if error.field in ("", "body"):
        return _sentence(error.message)
    place = "Columns to keep" if error.field == "keep" else error.field
    if error.row:  # As in "row 5.locale".
        place = place.replace(".", ", ", 1)
    return _sentence(joined(place, ": ", error.message))


def _sentence(message: str) -> str:
    return f"{words().sentence(message).rstrip('.')}."
