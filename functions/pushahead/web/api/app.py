"""The `create_reservation` function: every route that takes an API key."""

from functools import cache

from flask import Flask, Response, request

from pushahead.cloud.config import PREFIX, Misconfigured
from pushahead.cloud.context import Cloud
from pushahead.project.keys import Keys
from pushahead.values.errors import Json
from pushahead.web.api import (
    audiences,
    cms,
    devices,
    gaurun,
    members,
    operations,
    reports,
    reservations,
    schedules,
    segments,
    triggers,
    users,
)
from pushahead.web.console.addressing import beside_the_api
from pushahead.web.function_app import function_app
from pushahead.web.routing import answer, authenticate

GROUPS = (
    reservations.routes,
    cms.routes,
    audiences.routes,
    segments.routes,
    devices.routes,
    users.routes,
    schedules.routes,
    triggers.routes,
    reports.routes,
    members.routes,
    operations.routes,
    gaurun.routes,
)


def api_app(cloud: Cloud) -> Flask:
    if cloud.config.oidc_client_id and not cloud.config.oidc_client_secret:
        raise Misconfigured(f"{PREFIX}OIDC_CLIENT_ID needs {PREFIX}OIDC_CLIENT_SECRET")
    app = _private_app(cloud)
    console = app.extensions["console"] = cache(lambda: _console_app(app))
    app.wsgi_app = beside_the_api(app.wsgi_app, console, cloud.config)  # type: ignore[method-assign, assignment]
    app.extensions["keys"] = Keys(cloud.config)
    for group in GROUPS:
        app.register_blueprint(group.blueprint)
    app.add_url_rule("/openapi.json", "openapi", lambda: answer(_description()))
    return app


@cache
def _description() -> Json:
    """The routes for apps are described here, and served by `app_gateway`."""
    from pushahead.web import gateway
    from pushahead.web.api.openapi import openapi

    return openapi([route for group in (*GROUPS, gateway.routes) for route in group.declared])


def _console_app(api: Flask) -> Flask:
    """Made for the first visitor, so that a booking's cold start doesn't load its pages."""
    from pushahead.web.console.every_page import blueprint

    app = _private_app(api.extensions["cloud"])
    app.extensions = api.extensions
    app.register_blueprint(blueprint)
    return app


def _private_app(cloud: Cloud) -> Flask:
    app = function_app(cloud)

    @app.before_request
    def hide_routes_from_strangers() -> None:
        if request.routing_exception:
            authenticate()

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app
