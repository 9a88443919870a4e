"""The Flask app that each deployed function starts from."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from flask import Flask, request
from werkzeug.routing import Rule

from pushahead.cloud import logs
from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.project.current import current_settings
from pushahead.web.bounded_request import MAX_BODY_BYTES, BoundedRequest, bounded_request
from pushahead.web.problems import problem_response


class LazyRule(Rule):
    """A route that works out how to write its URL only when a page first links to it.

    Werkzeug compiles two functions for each route, which is most of the time that it takes to make the app.
    It has no switch for that. Should it rename this method, routes would only be slow to make again.
    """

    def _compile_builder(self, append_unknown: bool = True) -> Callable[..., tuple[str, str]]:
        compiled = cache(partial(super()._compile_builder, append_unknown))
        return lambda *arguments, **values: compiled()(*arguments, **values)


def function_app(cloud: Cloud) -> Flask:
    """What the functions share: a size limit, problems for errors, and log lines tied to their request."""
    app = Flask("pushahead", static_folder=None)
    app.url_rule_class = LazyRule
    app.request_class = BoundedRequest
    # Flask would answer OPTIONS without asking for a key.
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES + 1, PROVIDE_AUTOMATIC_OPTIONS=False)
    app.url_map.merge_slashes = False  # An empty id must not redirect a request to some other route.
    app.extensions["cloud"] = cloud
    app.register_error_handler(Exception, problem_response)

    @app.before_request
    def join_trace() -> None:
        header = request.headers.get("X-Cloud-Trace-Context") or request.headers.get("traceparent", "")
        id = re.search(r"[0-9a-f]{32}", header)
        logs.trace.set(f"projects/{cloud.config.project}/traces/{id[0]}" if id else None)

    def notice_restore() -> None:
        """Before anything is written, so that the check can tell by their times which records came with the backup."""
        with suppress(Unavailable):
            current_settings(cloud, even_if_paused=True)

    app.before_request(lambda: bounded_request().check_url())
    if cloud.config.previous_database:
        app.before_request(notice_restore)
    return app
