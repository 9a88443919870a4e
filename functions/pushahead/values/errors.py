"""The ways a request can be refused, and the warnings that an accepted one can carry."""

from typing import Any, ClassVar, Literal, NamedTuple

from pushahead.values.stored import Stored

Json = dict[str, Any]
FieldErrorCode = Literal[
    "invalid", "required", "unknown_field", "wrong_type", "no_rows", "encoding", "file_format", "unclear_column"
]

# Enough to mend a request or a file in one go, without a reply as large as the request.
MAX_FIELD_ERRORS = 100


class ApiWarning(Stored, frozen=True):
    """A warning: the request was accepted, but may not do what the caller expects."""

    code: str
    message: str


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
        super().__init__("invalid", f"{field}: {message}" if field else message)
        self.errors = [FieldError(field, message, code, row, column)]

    @staticmethod
    def of(faults: list[FieldError]) -> "Invalid":
        error = Invalid(*faults[0])
        error.errors = faults[:MAX_FIELD_ERRORS]
        return error
