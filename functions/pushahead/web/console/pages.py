"""What every page shares: the role check, the templates, the security headers and the error page."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Blueprint, Response, current_app, g, request, send_file, url_for
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined
from werkzeug.exceptions import HTTPException

from pushahead.cloud.config import GOOGLE
from pushahead.project.current import current_settings
from pushahead.project.roles import Permission
from pushahead.values.errors import NotFound, Unauthenticated
from pushahead.values.inputs import Model, checked
from pushahead.values.zones import zone
from pushahead.web.bounded_request import bounded_request
from pushahead.web.console import addressing, navigation, sessions, visit, wording
from pushahead.web.console.approval.queue import count_to_decide
from pushahead.web.problems import problem_of
from pushahead.web.routing import account, cloud

View = Callable[..., Response]
FOLDER = Path(__file__).parent
PASTED_LISTS = ("addresses", "users")  # The fields of the booking form that may run to megabytes.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}

blueprint = Blueprint("console", __name__, url_prefix=addressing.HOME)
blueprint.before_request(addressing.use_the_browsers_path)
_permissions: dict[str, Permission | None] = {}  # What each view has declared, by its name.


def page(
    methods: str, path: str, permission: Permission | None, *, checks_own_form: bool = False
) -> Callable[[View], View]:
    def declare(handler: View) -> View:
        @wraps(handler)
        def view(**arguments: Any) -> Response:
            if permission:
                visit.admit()
                account().require(permission)
                if checks_own_form:
                    bounded_request().list_fields = PASTED_LISTS
                elif not visit.reading():
                    visit.check_form(g.csrf)
            return handler(**arguments)

        _permissions[handler.__name__] = permission
        blueprint.add_url_rule(path, None, view, methods=methods.split(), provide_automatic_options=False)
        return handler

    return declare


def may_open(endpoint: str) -> bool:
    permission = _permissions[endpoint]
    return permission is None or bool(g.get("account") and account().may(permission))


def link(endpoint: str, **values: Any) -> str:
    return url_for(f"console.{endpoint}", **{name: value for name, value in values.items() if value})


def go(location: str) -> Response:
    return Response(status=303, headers={"Location": location})


def here() -> str:
    """The page to come back to. For a button that has no page of its own, it is the one that the button was on."""
    for address in (request.full_path, request.referrer or ""):
        with suppress(HTTPException, ValueError):
            parts = urlsplit(address)
            if current_app.url_map.bind("").match(addressing.routed(parts.path), "GET")[0] != "console.missing":
                query = urlencode([pair for pair in parse_qsl(parts.query) if pair[0] != "done"])
                return visit.own_page(parts.path + (f"?{query}" if query else ""))
    return addressing.home()


def query(model: type[Model]) -> Model:
    """The URL's parameters. A form sends its empty fields too, and those count as left out."""
    return checked(model, {name: value.strip() for name, value in request.args.items() if value.strip()})


def words() -> wording.Words:
    return wording.Words(wording.Times(visit.viewer_tzinfo(), cloud().clock.now()))


def render(template: str, status: int = 200, **context: Any) -> Response:
    zone_name, now = visit.viewer_zone(), cloud().clock.now()
    times = wording.Times(zone(zone_name), now)
    settings = cache(lambda: current_settings(cloud()))
    shared = {
        "visitor": g.get("account"),
        "view": (request.endpoint or "").removeprefix("console."),
        "navigation": navigation.groups_for(may_open, is_local=bool(visit.local())),
        "count_to_decide": lambda: visit.reading() and not g.get("storage_failed") and count_to_decide(),
        "posted": not visit.reading(),
        "csrf": g.get("csrf", ""),
        "local": bool(visit.local()),
        "project": cloud().config.project,
        "here": here(),
        "home": addressing.home(),
        "done": wording.DONE.get(request.args.get("done", "")),
        "not_done": wording.NOT_DONE.get(request.args.get("done", "")),
        "page_every": None,  # Seconds after which the script fetches the whole page again.
        "zone": zone_name,
        "follows_browser": not visit.settled_zone(),
        "now": now,
        "times": times,
        "words": wording.Words(times),
        "all_stopped": cache(lambda: not g.get("storage_failed") and settings().values.paused),
        "database_restored": lambda: settings().restore is not None,
    }
    # Joined as bytes: as one text, an emoji in a title would make a pasted list take four times the memory.
    pieces = _templates().get_template(template).generate(shared | context)
    return Response(b"".join(piece.encode() for piece in pieces), status, mimetype="text/html")


def sign_in_form(status: int, destination: str, error: str | None = None) -> Response:
    token = request.cookies.get(visit.SIGN_IN_COOKIE) or sessions.new_token()
    config = cloud().config
    provider = "Google" if config.oidc_issuer == GOOGLE else urlsplit(config.oidc_issuer).hostname
    shown = {"destination": destination, "error": error, "provider": config.oidc_client_id and provider}
    response = render("sign_in.html", status, csrf=token, **shown)
    # It opens nothing, and a first request doesn't tell whether the browser would keep a Secure one.
    visit.set_cookie(response, visit.SIGN_IN_COOKIE, token, None, secure=False)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


@page("GET", "/static/<path:filename>", None)
def static(filename: str) -> Response:
    if filename not in _assets():
        raise NotFound("not_found", "There is no such file.")
    return send_file(_assets()[filename])


@blueprint.errorhandler(Exception)
def error_page(error: Exception) -> Response:
    if isinstance(error, Unauthenticated):
        return sign_in_form(401, here())
    problem, headers = problem_of(error)
    visit.note_storage_failure()  # It may be what went wrong.
    response = render("error.html", problem.status, problem=problem)
    response.headers.update(headers)
    return response


@blueprint.after_request
def secure(response: Response) -> Response:
    response.headers.update(HEADERS)
    name = (request.view_args or {}).get("filename")
    if name and response.status_code == 200 and request.args.get("v") == _version(name):
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@cache
def _templates() -> Environment:
    """A subfolder's own go by its name, as in "people/person.html". So do its scripts and styles."""
    of_subfolders = PrefixLoader({it.parent.name: FileSystemLoader(it) for it in FOLDER.glob("*/templates")})
    templates = Environment(
        loader=ChoiceLoader([FileSystemLoader(FOLDER / "templates"), of_subfolders]),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"link": link, "asset": lambda name: link("static", filename=name, v=_version(name))}
    templates.filters |= wording.FILTERS
    return templates


def _version(name: str) -> str | None:
    return _versions().get(name)


@cache
def _versions() -> dict[str, str]:
    return {name: hashlib.sha256(file.read_bytes()).hexdigest()[:12] for name, file in _assets().items()}


@cache
def _assets() -> dict[str, Path]:
    shared = {file.name: file for file in FOLDER.glob("static/*.*")}
    return shared | {f"{file.parents[1].name}/{file.name}": file for file in FOLDER.glob("*/static/*.*")}
