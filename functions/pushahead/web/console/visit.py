"""Who is asking, in which zone, and whether this is the local cloud."""

import re
from contextlib import suppress
from datetime import tzinfo
from typing import Protocol

from flask import Response, current_app, g, request

from pushahead.project.current import current_settings
from pushahead.values.errors import Forbidden, Json, Unauthenticated
from pushahead.values.zones import zone, zone_name
from pushahead.web.console import addressing, sessions
from pushahead.web.routing import authenticate, cloud, keys

HOME = addressing.HOME
SESSION_COOKIE, SIGN_IN_COOKIE, ZONE_COOKIE = "pushahead_session", "pushahead_sign_in", "pushahead_zone"
BROWSER_ZONE_COOKIE = "pushahead_browser_zone"  # Set by the script.
# No dot segments, backslashes or empty segments, so no browser can read it as anywhere else.
_OWN_PAGE = re.compile(r"/console(/[A-Za-z0-9][\w.:%-]*)*(\?[\w.~:%&=+/-]*)?", re.ASCII)


class Local(Protocol):
    """What the console needs of the local cloud, which nothing deployed may import."""

    def advance(self, seconds: float) -> None: ...

    def inbox(self) -> list[Json]: ...


def local() -> Local | None:
    found: Local | None = current_app.extensions.get("local")
    return found


def reading() -> bool:
    return request.method in ("GET", "HEAD")


def session_cookie() -> sessions.Cookie | None:
    return sessions.read(request.cookies.get(SESSION_COOKIE, ""), keys(), cloud().config)


def admit() -> None:
    """A session does anything that its role allows. A bearer key only reads, having no CSRF token."""
    cookie = session_cookie()
    if cookie and (account := sessions.resume(cookie, cloud())):
        g.account, g.csrf = account, cookie.csrf
    elif reading():
        authenticate()
    else:
        raise Unauthenticated("unauthenticated", "The session has ended.")


def check_form(token: str) -> None:
    foreign = request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none")
    if foreign or not sessions.same_token(request.form.get("csrf", ""), token):
        raise Forbidden("csrf", "That form is out of date, or came from another site. Reload the page and try again.")


def own_page(wanted: str | None) -> str:
    """As the browser has it, whether or not `wanted` has the prefix."""
    routed = addressing.routed(wanted or "")
    return addressing.prefix() + (routed if _OWN_PAGE.fullmatch(routed) else HOME)


def viewer_zone() -> str:
    return settled_zone() or _zone_in(BROWSER_ZONE_COOKIE) or "UTC"


def viewer_tzinfo() -> tzinfo:
    return zone(viewer_zone())


def settled_zone() -> str | None:
    """The viewer's own choice, or else the project's zone. Either outranks the browser's."""
    if chosen := _zone_in(ZONE_COOKIE):
        return chosen
    may_read = "account" in g and not g.get("storage_failed")
    return current_settings(cloud(), even_if_paused=True).values.time_zone if may_read else None


def _zone_in(cookie: str) -> str | None:
    with suppress(ValueError):
        return zone_name(request.cookies[cookie]) if request.cookies.get(cookie) else None
    return None


def note_storage_failure() -> None:
    """The page that says so then reads nothing from it."""
    g.storage_failed = True


def set_cookie(response: Response, name: str, value: str, seconds: int | None, *, secure: bool | None = None) -> None:
    if secure is None:  # Safari drops a Secure cookie on http://localhost.
        secure = not (local() or addressing.loopback_origin())
    # Lax, so that a link from a chat or a mail arrives signed in.
    response.set_cookie(name, value, seconds, path=addressing.home(), secure=secure, httponly=True, samesite="Lax")
