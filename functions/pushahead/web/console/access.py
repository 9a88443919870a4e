"""Signing in and out, choosing a zone, and the frame around every page."""

from flask import Response, request

from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.values.errors import Forbidden, NotFound, Unauthenticated
from pushahead.web.console import addressing, sessions, visit
from pushahead.web.console.pages import go, link, page, render, sign_in_form
from pushahead.web.console.typed import typed_zone
from pushahead.web.routing import cloud, keys

YEAR_SECONDS = 365 * 86_400
ONLY_THIS_BROWSER = (
    "This browser is signed out. Storage is out of reach, so if anyone has copied its cookie, "
    f"the copy may work for up to {sessions.LIFETIME_SECONDS // 3_600} hours."
)


@page("GET POST", "/sign-in", None)
def sign_in() -> Response:
    if visit.reading():
        return sign_in_form(200, visit.own_page(request.args.get("next")))
    destination = visit.own_page(request.form.get("next"))
    try:
        visit.check_form(request.cookies.get(visit.SIGN_IN_COOKIE, ""))
        api_key = keys().find(request.form.get("key", "").strip())
    except Forbidden:
        return sign_in_form(403, destination, "That form was out of date. Allow cookies, and try again.")
    except Unauthenticated:
        return sign_in_form(401, destination, "That is not one of this deployment's API keys.")
    if not api_key.account.may("view"):
        return sign_in_form(403, destination, "That key can only register devices.")
    response, cookie = go(destination), sessions.begin(api_key, cloud(), replacing=visit.session_cookie())
    visit.set_cookie(response, visit.SESSION_COOKIE, cookie, sessions.LIFETIME_SECONDS)
    return response


@page("POST", "/sign-out", None)
def sign_out() -> Response:
    """It goes by the cookie's signature alone, so that even during an outage it signs this browser out."""
    if not (cookie := visit.session_cookie()):
        raise Unauthenticated("unauthenticated", "The session has ended.")
    visit.check_form(cookie.csrf)
    response = go(link("sign_in"))
    try:
        sessions.end(cookie, cloud())
    except Unavailable as error:
        log(Event.UNAVAILABLE, cause=str(error))
        response = sign_in_form(503, addressing.home(), ONLY_THIS_BROWSER)
    visit.set_cookie(response, visit.SESSION_COOKIE, "", 0)
    return response


@page("POST", "/zone", "view")
def choose_zone() -> Response:
    """An empty zone leaves it to the project or the browser again."""
    back, typed = visit.own_page(request.form.get("next")), request.form.get("zone", "").strip()
    try:
        name = typed and typed_zone(typed)
    except ValueError:
        return go(f"{back}{'&' if '?' in back else '?'}done=no_zone")
    response = go(back)
    visit.set_cookie(response, visit.ZONE_COOKIE, name, YEAR_SECONDS if name else 0)
    return response


@page("GET", "/frame", "view")
def frame() -> Response:
    return render("_frame.html", here=visit.own_page(request.args.get("around")))


@page("GET", "/", "view")
def home() -> Response:
    return go(addressing.home())


@page("GET POST", "/<path:rest>", "view")
def missing(rest: str) -> Response:
    raise NotFound("not_found", "There is no such page.")
