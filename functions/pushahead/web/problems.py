"""Turns whatever went wrong into an RFC 9457 problem."""

from http import HTTPStatus

from flask import Response
from pydantic import BaseModel, Field
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Oversized, Rejected, Unavailable
from pushahead.values.errors import PARAMS, REASON, ApiError, Invalid, Json
from pushahead.values.explanations import Text, params_of, reason_of

RETRY_AFTER_SECONDS = 5
_HTTP_CODES = {
    404: ("not_found", "There is no such route."),
    405: ("method_not_allowed", "The route does not take this method."),
    413: ("too_large", "The body is over 30 MB. Upload long lists as an audience, in parts."),
}
_OVERSIZED = 413, "too_large", "This is more than Firestore can store in one piece. Make it smaller."
_REJECTED = (
    500,
    "misconfigured",
    "Firestore or Cloud Tasks refused a call, and will until the deployment is mended. Run `pushahead doctor`.",
)


class FieldError(BaseModel):
    field: str
    message: Text
    code: str = Field(description="Stable, though more may be added: the kind of error.")
    reason: str | None = Field(default=None, description=REASON)
    params: Json | None = Field(default=None, description=PARAMS)
    row: int | None = Field(default=None, description="In a file, the line with the error, from 1.")
    column: int | None = Field(default=None, description="In a file, the column with the error, from 1.")


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable: branch on this.")
    detail: Text
    reason: str | None = Field(default=None, description=REASON)
    params: Json | None = Field(default=None, description=PARAMS)
    errors: list[FieldError] | None = None


def problem_of(error: Exception) -> tuple[Problem, dict[str, str]]:
    """The problem and its headers. Logs what is our fault."""
    headers, errors = {}, None
    if isinstance(error, ApiError):
        status, code, detail = error.status, error.code, str(error)
        errors = (
            [FieldError(**it._asdict(), **_facts(it.message)) for it in error.errors]
            if isinstance(error, Invalid)
            else None
        )
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    elif isinstance(error, HTTPException) and error.code:
        status, (code, detail) = error.code, _HTTP_CODES.get(error.code, ("bad_request", str(error.description)))
        headers = {"Allow": ", ".join(error.valid_methods or ())} if isinstance(error, MethodNotAllowed) else {}
    elif isinstance(error, Rejected):
        log(Event.CRASHED, error, cause=str(error))
        status, code, detail = _OVERSIZED if isinstance(error, Oversized) else _REJECTED
    elif isinstance(error, Unavailable):
        log(Event.UNAVAILABLE, cause=str(error))
        status, code, detail = (
            503,
            "unavailable",
            "Storage is out of reach. Repeat the request with the same key or id.",
        )
        headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
    else:
        log(Event.CRASHED, error)
        status, code, detail = 500, "internal", "That was our fault. Repeat the request with the same key or id."
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=code, detail=detail, errors=errors, **_facts(detail)), headers


def _facts(text: str) -> Json:
    return {"reason": reason_of(text), "params": params_of(text)}


def problem_response(error: Exception) -> Response:
    return as_response(*problem_of(error))


def as_response(problem: Problem, headers: dict[str, str]) -> Response:
    return Response(
        problem.model_dump_json(exclude_none=True), problem.status, headers, content_type="application/problem+json"
    )
