"""The `app_gateway` function: the routes that apps and CMSs call, and nothing else."""

import re

from flask import Flask, Response, current_app, request

from pushahead.cloud.context import Cloud
from pushahead.cms.hooks.records import DeliveryView
from pushahead.experiments.taps import Tap, record_one
from pushahead.people.apps import devices
from pushahead.people.apps.public_keys import KeysUnavailable
from pushahead.people.apps.registrations import AppCaller, Preferences, Registration
from pushahead.people.apps.tokens import Tokens
from pushahead.project.current import current_settings
from pushahead.values.errors import Invalid, Json, Unauthenticated
from pushahead.values.inputs import checked, parse_object
from pushahead.web.bounded_request import bounded_request
from pushahead.web.function_app import function_app
from pushahead.web.problems import RETRY_AFTER_SECONDS, Problem, as_response
from pushahead.web.routing import Routes, answer, cloud
from pushahead.web.webhooks import Webhook, webhook_call

PREFIX = "/v1/app/"
DEVICE = f"{PREFIX}devices/<device_id>"
MAX_BODY_BYTES = 16 * 1024
APP_CHECK = "X-Firebase-AppCheck"
# Any origin will do: tokens travel in headers and never in cookies, so a page can use only those that it holds.
_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Retry-After",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, PUT, POST, DELETE",
    "Access-Control-Allow-Headers": f"Authorization, Content-Type, {APP_CHECK}",
    "Access-Control-Max-Age": "7200",
}
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

# A route declared here is served by the gateway and by local mode, with CORS, and is described in OpenAPI.
routes = Routes("apps")


@routes.on("PUT", DEVICE, None, app_tokens=True, body={"application/json": Registration}, answers={200: Preferences})
def put_app_device(device_id: str) -> Response:
    """Register or update this installation. Its user becomes the ID token's, or nobody."""
    return answer(devices.put(_caller(device_id), checked(Registration, _body()), cloud()))


@routes.on("GET", DEVICE, None, app_tokens=True, answers={200: Preferences})
def get_app_device(device_id: str) -> Response:
    """Read this installation's opt-out and categories."""
    return answer(devices.read(_caller(device_id), cloud()))


@routes.on("DELETE", DEVICE, None, app_tokens=True, answers={204: None})
def delete_app_device(device_id: str) -> Response:
    """Erase this installation."""
    devices.erase(_caller(device_id), cloud())
    return Response(status=204)


@routes.on("POST", f"{PREFIX}opens", None, body={"application/json": Tap}, answers={204: None})
def record_app_open() -> Response:
    """Report that a push was opened. Served by app_gateway. It needs no token, since the receipt is signed."""
    record_one(checked(Tap, _body()), cloud())
    return Response(status=204)


@routes.on("POST", f"{PREFIX}hooks/<name>", None, body={"application/json": Webhook}, answers={200: DeliveryView})
def call_hook(name: str) -> Response:
    """Take a CMS's webhook. Served by app_gateway. It needs no key, since the CMS signs it."""
    from pushahead.cms.hooks.receiving import receive  # It imports Liquid, which apps shouldn't wait for.

    return answer(DeliveryView.of(receive(name, webhook_call(), cloud())))


def gateway_app(services: Cloud) -> Flask:
    app = function_app(services)
    serve_apps(app, Tokens(services.config))
    return app


def serve_apps(app: Flask, tokens: Tokens) -> None:
    app.extensions["tokens"] = tokens
    app.register_blueprint(routes.blueprint)
    app.register_error_handler(KeysUnavailable, _keys_unavailable)

    def answer_preflight() -> Response | None:
        asked = request.method == "OPTIONS" and request.path.startswith(PREFIX)
        return Response(status=204, headers=_PREFLIGHT) if asked else None

    # First, since in local mode the API would ask for a key.
    app.before_request_funcs[None].insert(0, answer_preflight)

    @app.after_request
    def open_to_web_apps(response: Response) -> Response:
        if request.path.startswith(PREFIX):
            response.headers.update(_HEADERS)
        return response


def _keys_unavailable(_: KeysUnavailable) -> Response:
    detail = "Google's public keys are out of reach, so the token can't be checked. Try again."
    problem = Problem(title="Service Unavailable", status=503, code="unavailable", detail=detail)
    return as_response(problem, {"Retry-After": str(RETRY_AFTER_SECONDS)})


def _caller(device_id: str) -> AppCaller:
    return AppCaller(user_id=_user(), device_id=_uuid(device_id))


def _user() -> str | None:
    """Who is signed in, if anyone. A token that fails is refused and not ignored, or it would sign its user out."""
    tokens: Tokens = current_app.extensions["tokens"]
    authorization = request.headers.get("Authorization")
    app_check = request.headers.get(APP_CHECK)
    scheme, _, id_token = (authorization or "").partition(" ")
    is_bearer = scheme.lower() == "bearer" and bool(id_token.strip())
    # Before any read, so that a made-up token costs none.
    if app_check:
        tokens.check_app(app_check)
    user_id = tokens.user_of(id_token.strip()) if is_bearer else None
    # The settings are read even for a caller with no token, so that the doctor's 401 shows Firestore within reach.
    if not app_check and _needs_app_check():
        raise Unauthenticated("unauthenticated", f"This needs an App Check token, as `{APP_CHECK}: TOKEN`.")
    if not (is_bearer or (app_check and authorization is None)):
        raise Unauthenticated("unauthenticated", "This needs a Firebase ID token, as `Authorization: Bearer TOKEN`.")
    return user_id


def _needs_app_check() -> bool:
    return current_settings(cloud(), even_if_paused=True).values.needs_app_check(local=cloud().config.emulated)


def _body() -> Json:
    return parse_object(bounded_request().body_of_at_most(MAX_BODY_BYTES, f"{MAX_BODY_BYTES // 1024} KB"))


def _uuid(device_id: str) -> str:
    """Swift writes a UUID in capitals, and other platforms in lower case."""
    if not _UUID.fullmatch(device_id):
        raise Invalid("device_id", "must be a UUID, such as one from crypto.randomUUID()")
    # Phones report this advertising id when tracking is off, so strangers would share one device.
    if not device_id.strip("0-"):
        raise Invalid("device_id", "must be a random UUID, and not all zeros")
    return device_id.lower()
