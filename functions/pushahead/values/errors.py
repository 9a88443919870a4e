"""The ways a request can be refused, and the warnings that an accepted one can carry.

Any of their messages may be an explanation (see explanations.py), which adds a reason and parameters.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import computed_field, model_validator

from pushahead.values.explanations import Text, explain, from_json, joined, params_of, reason_of
from pushahead.values.stored import Stored

Json = dict[str, Any]
FieldErrorCode = Literal[
    "invalid", "required", "unknown_field", "wrong_type", "no_rows", "encoding", "file_format", "unclear_column"
]

# Enough to mend a request or a file in one go, without a reply as large as the request.
MAX_FIELD_ERRORS = 100

REASON = "Stable, though more may be added: says more exactly than `code` what is wrong. Not always given."
PARAMS = "The values that the text was made from, by name. They depend on `reason`."
IN_PARTS = explain("send_in_parts", "Send it in parts")  # The usual advice of a TooLarge.


def _is_none(value: object) -> bool:
    return value is None


class ApiWarning(Stored, frozen=True):
    """A warning: the request was accepted, but may not do what the caller expects."""

    code: str
    message: Text

    @model_validator(mode="before")
    @classmethod
    def _with_stored_facts(cls, data: Any) -> Any:
        return data | {"message": from_json(data)} if isinstance(data, dict) and data.get("reason") else data

    @computed_field(description=REASON, exclude_if=_is_none)
    def reason(self) -> str | None:
        return reason_of(self.message)

    @computed_field(description=PARAMS, exclude_if=_is_none)
    def params(self) -> Json | None:
        return params_of(self.message)


class FieldError(NamedTuple):
    """One thing wrong with an input. Programs steer by `code`, `row` and `column`; the message is for people."""

    field: str
    message: str
    code: FieldErrorCode = "invalid"
    row: int | None = None  # The line of a file, from 1. The field or the message also gives it, as "row 5".
    column: int | None = None  # From 1.


class ApiError(Exception):
    """A request that we turn down, having changed nothing. `code` is stable; the text is for people."""

    status: ClassVar[int]

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class Unreadable(ApiError):
    status = 400


class Unauthenticated(ApiError):
    status = 401


class Forbidden(ApiError):
    status = 403


class NotFound(ApiError):
    status = 404


class WrongState(ApiError):
    status = 409


class Gone(ApiError):
    status = 410


class Stale(ApiError):
    status = 412


class RevisionRequired(ApiError):
    status = 428


class TooLarge(ApiError):
    status = 413


class Invalid(ApiError):
    status = 422

    def __init__(
        self,
        field: str,
        message: str,
        code: FieldErrorCode = "invalid",
        row: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__("invalid", joined(f"{field}: ", message) if field else message)
        self.errors = [FieldError(field, message, code, row, column)]

    @staticmethod
    def of(errors: list[FieldError]) -> "Invalid":
        error = Invalid(*errors[0])
        error.errors = errors[:MAX_FIELD_ERRORS]
        return error


@contextmanager
def errors_under(field: str) -> Iterator[None]:
    """For checking what is one field of a larger body."""
    try:
        yield
    except Invalid as error:
        inner = (it._replace(field=field if it.field in ("", "body") else f"{field}.{it.field}") for it in error.errors)
        raise Invalid.of(list(inner)) from None
