"""Where the browser takes the console to be, which a proxy or a path prefix hides from us."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import request

from pushahead.cloud.config import Config, is_loopback

HOME = "/console"  # As it is routed. `home` gives it as the browser has it.
# No dot segments, backslashes or empty segments, so no browser can read it as anywhere else.
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


def beside_the_api(api: WSGIApplication, console: Callable[[], WSGIApplication], config: Config) -> WSGIApplication:
    """Gives the console its requests, with their prefix, whether or not what stands in front has taken that off."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        prefix, path = _prefix(environ, config), environ.get("PATH_INFO", "")
        for inner in (path.removeprefix(prefix), path):
            if inner == HOME or inner.startswith(f"{HOME}/"):
                routed = {"SCRIPT_NAME": prefix, "PATH_INFO": inner} if prefix else {}
                return console()(environ | routed, start_response)
        return api(environ, start_response)

    return serve


def _prefix(environ: WSGIEnvironment, config: Config) -> str:
    # That host serves each function under its name, which Cloud Run gives as K_SERVICE.
    by_name = environ.get("HTTP_HOST", "").endswith(".cloudfunctions.net")
    candidates = (
        environ.get("SCRIPT_NAME", ""),
        environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/"),
        f"/{os.environ.get('K_SERVICE', f'{config.name}-api')}" if by_name else "",
        urlsplit(config.console_url or "").path.removesuffix(HOME),
    )
    return next(filter(_PREFIX.fullmatch, candidates), "")


def use_the_browsers_path() -> None:
    """Once a request has been routed. Any page can then put `request.path` in a form or a link."""
    request.path, request.root_path = prefix() + request.path, ""


def prefix() -> str:
    return str(request.environ.get("SCRIPT_NAME", "")).rstrip("/")


def home() -> str:
    return prefix() + HOME


def routed(address: str) -> str:
    """One of the console's addresses, without the prefix."""
    return address.removeprefix(prefix()) if address.startswith(home()) else address


def loopback_origin() -> str | None:
    """Such as http://localhost:8080, if the browser came from a page of ours that it has there.

    `gcloud run services proxy` rewrites the Host header, so only the browser's own headers tell.
    """
    if request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin":
        with suppress(ValueError):
            parts = urlsplit(request.origin or request.referrer or "")
            if parts.scheme == "http" and is_loopback(parts.geturl()):
                return f"http://{parts.netloc}"
    return None
