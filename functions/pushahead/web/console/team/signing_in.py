"""Signing in through the OpenID Connect provider. Until a member is let in, all that is kept is in a cookie."""

from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from flask import Response, request
from itsdangerous import BadData

from pushahead.cloud.config import SIGN_IN_CALLBACK, is_loopback
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.project import membership
from pushahead.values.errors import Forbidden, NotFound
from pushahead.web.console import addressing, sessions, visit
from pushahead.web.console.pages import go, page, sign_in_form
from pushahead.web.routing import cloud

if TYPE_CHECKING:
    from pushahead.cloud.openid import Attempt, ProviderError

START = "/sign-in/provider"
ATTEMPT_COOKIE, ATTEMPT_SECONDS = "pushahead_attempt", 15 * 60


# A link and not a form, since the policy lets no form lead to another site.
@page("GET", START, None)
def start_sign_in() -> Response:
    _require_provider()
    from pushahead.cloud import openid

    config, destination = cloud().config, visit.own_page(request.args.get("next"))
    if origin := addressing.loopback_origin():
        console = origin + addressing.home()
    elif not config.console_url:
        console = f"{'http' if is_loopback(request.host_url) else 'https'}://{request.host}{addressing.home()}"
    elif "moved" in request.args:
        console = config.console_url
    else:  # A service has several addresses, and the cookie must be on the one that the provider sends people back to.
        return go(f"{config.console_url}{START}?{urlencode({'next': addressing.routed(destination), 'moved': 1})}")
    attempt = openid.Attempt.new(console + SIGN_IN_CALLBACK)
    try:
        response = go(openid.Provider(config).address_for(attempt))
    except openid.ProviderError as error:
        return _failed(error, destination)
    kept = sessions.provider_signer("attempt", config).dumps([attempt, destination])
    visit.set_cookie(response, ATTEMPT_COOKIE, kept, ATTEMPT_SECONDS, secure=_is_secure(attempt))
    return response


@page("GET", SIGN_IN_CALLBACK, None)
def finish_sign_in() -> Response:
    _require_provider()
    attempt, destination = _kept_attempt()
    if not (attempt and sessions.same_token(request.args.get("state", ""), attempt.state)):
        return sign_in_form(
            400, destination, "That sign-in was out of date, or wasn't begun in this browser. Try again."
        )
    response = _let_in(attempt, destination)
    visit.set_cookie(response, ATTEMPT_COOKIE, "", 0, secure=_is_secure(attempt))
    return response


def _let_in(attempt: "Attempt", destination: str) -> Response:
    from pushahead.cloud import openid

    if not (code := request.args.get("code")):
        return sign_in_form(403, destination, "The sign-in was cancelled, or the provider refused it.")
    try:
        person = openid.Provider(cloud().config).person_with(code, attempt)
    except openid.ProviderError as error:
        return _failed(error, destination)
    if not (person.email and person.is_verified):
        return sign_in_form(403, destination, "The provider has not verified that account's email address.")

    def begin() -> str:
        member = membership.signing_in(person.subject, person.email, cloud())
        return sessions.begin(member, cloud(), replacing=visit.session_cookie())

    try:
        cookie = retrying(begin)
    except Forbidden as refusal:
        return sign_in_form(403, destination, str(refusal))
    response = go(destination)
    visit.set_cookie(response, visit.SESSION_COOKIE, cookie, sessions.LIFETIME_SECONDS, secure=_is_secure(attempt))
    return response


def _kept_attempt() -> tuple["Attempt | None", str]:
    from pushahead.cloud.openid import Attempt

    with suppress(BadData):
        signer = sessions.provider_signer("attempt", cloud().config)
        attempt, destination = signer.loads(request.cookies.get(ATTEMPT_COOKIE, ""), ATTEMPT_SECONDS)
        return Attempt(*attempt), visit.own_page(destination)
    return None, addressing.home()


def _failed(error: "ProviderError", destination: str) -> Response:
    from pushahead.cloud import openid

    log(Event.SIGN_IN_FAILED, cause=str(error))
    if isinstance(error, openid.ProviderDown):
        status, text = 503, "The sign-in provider can't be reached. Try again in a moment, or use an API key."
    elif isinstance(error, openid.ClientRefused):
        status, text = 503, "The provider refuses this deployment's client id or secret. An admin has to mend that."
    else:
        status, text = 400, "That sign-in has been used already, or couldn't be confirmed. Try again."
    return sign_in_form(status, destination, text)


def _is_secure(attempt: "Attempt") -> bool:
    return attempt.redirect_uri.startswith("https://")


def _require_provider() -> None:
    if not cloud().config.oidc_client_id:
        raise NotFound("not_found", "Personal sign-in is not set up here. Sign in with an API key.")
