"""Gaurun's routes, with its own reply bodies."""

from flask import Response, request
from pydantic import BaseModel, Field

from pushahead.gaurun import batches, stats
from pushahead.gaurun.protocol import Batch, read_batch
from pushahead.operations import settings
from pushahead.values.errors import ApiError, Unreadable
from pushahead.web.problems import problem_of
from pushahead.web.routing import Routes, answer, authenticate, caller, cloud, idempotency_key

ONLY_METHOD = {"/push": "POST", "/config/pushers": "PUT"}
MOST_IN_FLIGHT = 1_000  # The limit of the setting max_in_flight.


class GaurunReply(BaseModel):
    message: str


class Pushers(BaseModel):
    max: int = Field(ge=0, lt=2**63, description="0 restores the default. Anything over 1,000 counts as 1,000.")


routes = Routes("gaurun", error_body=GaurunReply)


@routes.blueprint.errorhandler(Exception)
def error_response(error: Exception) -> Response:
    problem, headers = problem_of(error)
    response = answer(GaurunReply(message=problem.detail), problem.status)
    response.headers.update(headers)
    return response


@routes.on(
    "POST", "/push", "book", body={"application/json": Batch}, answers={200: GaurunReply}, headers=("Idempotency-Key",)
)
def push() -> Response:
    """Send a batch now. Pushahead-Dropped lists the entries, counted from 0, that were invalid."""
    body = request.get_data(cache=False)
    protocol = request.environ.get("SERVER_PROTOCOL")
    stats.journal(
        "accepted-request", cloud(), uri=request.path, method="POST", proto=protocol, content_length=len(body)
    )
    batch = read_batch(body, cloud().config.gaurun_notification_max)
    booked = batches.push(batch, cloud(), key=idempotency_key(), by=caller())
    response = answer(GaurunReply(message="ok"))
    for name, values in (
        ("Pushahead-Reservations", booked.reservations),
        ("Pushahead-Dropped", booked.dropped),
        ("Pushahead-Partly-Dropped", booked.partly_dropped),
    ):
        if values:
            response.headers[name] = ", ".join(map(str, values))
    return response


@routes.on("GET", "/stat/app", "view", answers={200: None})
def stat_app() -> Response:
    """Read Gaurun's counters."""
    return answer(stats.stats(cloud()))


@routes.on("PUT", "/config/pushers", "administer", unchecked_query=Pushers, answers={200: GaurunReply})
def config_pushers() -> Response:
    """Set max_in_flight to ?max=N."""
    try:
        most = Pushers(max=int(request.args.get("max", ""))).max
    except ValueError:
        raise Unreadable("malformed", "malformed value") from None
    # 0 is Gaurun's own default, and doesn't stop its pushes.
    settings.change({"max_in_flight": min(most, MOST_IN_FLIGHT) or None}, cloud(), by=caller())
    return answer(GaurunReply(message="ok"))


@routes.blueprint.before_app_request
def refuse_other_methods() -> Response | None:
    """Ahead of Flask, which would answer 405, or 200 to OPTIONS."""
    right = ONLY_METHOD.get(request.path, request.method)
    if request.method == right:
        return None
    try:
        authenticate()
    except ApiError as stranger:
        return error_response(stranger)
    return answer(GaurunReply(message=f"method must be {right}"), 400)
