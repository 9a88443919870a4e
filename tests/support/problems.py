"""Reading errors and warnings, whether the API sent them or a function raised them."""

import pytest

from pushahead.values.errors import Invalid


def refused(reply, status, code):
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json"), reply.text[:300]
    problem = reply.json()
    assert (problem["status"], problem["code"]) == (status, code), problem
    assert problem["title"] and problem["detail"]
    return problem


def invalid_fields(reply):
    return [error["field"] for error in refused(reply, 422, "invalid")["errors"]]


def error_of(reply):
    """The status, and the field of the first field error, or else the code."""
    problem = reply.json()
    return reply.status_code, problem["errors"][0]["field"] if "errors" in problem else problem.get("code")


def field_errors_of(call, *args, **options):
    with pytest.raises(Invalid) as caught:
        call(*args, **options)
    return caught.value.errors


def first_field_error(call, *args, **options):
    return field_errors_of(call, *args, **options)[0]


def warning_codes(answer):
    return [warning["code"] for warning in answer["warnings"]]
