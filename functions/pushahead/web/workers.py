"""The `send` and `sweep` functions. Cloud Run IAM alone protects them."""

from flask import Flask, Response, jsonify, request
from pydantic import ValidationError

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.tasks import read_task
from pushahead.web.function_app import function_app
from pushahead.web.problems import problem_response

# Ours take a few hundred. A longer body is cut here, and so is unreadable.
MAX_TASK_BYTES = 1_000_000


def send_app(cloud: Cloud) -> Flask:
    from pushahead.operations.dispatch import wake

    app = _worker_app(cloud)

    @app.post("/")
    def send() -> Response:
        try:
            task = read_task(request.get_data()[:MAX_TASK_BYTES])
        except ValidationError:
            # Retrying can't make the task readable, and repair will find the work that it was for.
            log(Event.TASK_UNREADABLE, task=request.headers.get("X-CloudTasks-TaskName", "")[:100])
        else:
            wake(task, cloud)
        return Response(status=204)

    return app


def sweep_app(cloud: Cloud) -> Flask:
    from pushahead.operations.migrations.runner import migrate
    from pushahead.operations.restoring.check import may_repair
    from pushahead.sweeping.repair import repair
    from pushahead.sweeping.sweep import sweep

    app = _worker_app(cloud)
    app.add_url_rule("/", "sweep", lambda: jsonify(sweep(cloud)), methods=["POST"])

    @app.post("/repair", endpoint="repair")
    def migrate_and_repair() -> Response:
        migrate(cloud)
        return jsonify(repair(cloud) if may_repair(cloud) else {})

    return app


def _worker_app(cloud: Cloud) -> Flask:
    app = function_app(cloud)
    # A 503 would tell Cloud Tasks to slow the whole queue.
    app.register_error_handler(Unavailable, lambda error: (problem_response(error), 500))
    return app
