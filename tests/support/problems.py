"""Reading a refusal, whether the API sent it or a function raised it."""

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


def refusal(reply):
    """The status, and the first field at fault or else the code."""
    problem = reply.json()
    return reply.status_code, problem["errors"][0]["field"] if "errors" in problem else problem.get("code")


def field_errors_of(call, *args, **options):
    with pytest.raises(Invalid) as caught:
        call(*args, **options)
    return caught.value.errors


def first_fault(call, *args, **options):
    return field_errors_of(call, *args, **options)[0]
