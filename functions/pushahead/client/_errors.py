"""The one error that a call to the API raises."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self


class _FieldAndMessage(NamedTuple):
    field: str
    message: str


class FieldError(_FieldAndMessage):
    """Unpacks and compares as the pair (field, message). The rest is None where the server doesn't give it."""

    code: str | None = None
    row: int | None = None  # Of a file, from 1.
    column: int | None = None
    reason: str | None = None  # Says more exactly than `code` what is wrong.
    params: dict[str, Any] | None = None  # The values that the message was made from.

    def __new__(
        cls,
        field: str,
        message: str,
        code: str | None = None,
        row: int | None = None,
        column: int | None = None,
        reason: str | None = None,
        params: dict[str, Any] | None = None,
    ) -> Self:
        error = super().__new__(cls, field, message)
        error.code, error.row, error.column = code, row, column
        error.reason, error.params = reason, params
        return error


class PushaheadError(Exception):
    """A call that was refused, or got no usable answer. Branch on `code`; `detail` is for people."""

    def __init__(
        self,
        status: int | None,
        code: str,
        detail: str,
        errors: Sequence[FieldError] = (),
        *,
        reason: str | None = None,
        params: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(status, code, detail)
        self.status = status  # None when nothing answered.
        self.code = code
        self.detail = detail
        self.reason = reason  # These two are as a field error's, and None where the server doesn't give them.
        self.params = params
        self.errors = tuple(errors)
        self.may_have_landed = False  # An attempt may have taken effect, with its answer lost.
        # Set when the call may have created something. Repeating it with this key can't create a second.
        self.idempotency_key: str | None = None
        self.events_taken = 0  # Of those given to send_events, so many from the start need no repeat.

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})" if self.status else f"{self.detail} ({self.code})"
