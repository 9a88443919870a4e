"""What the tests of signing in share."""

import socket
from urllib.parse import urlsplit

from werkzeug.test import Client

from pushahead.operations.wiring import connect
from pushahead.web.api.app import api_app
from tests.web.console.visitor import KEYS, Visitor

SESSION = "pushahead_session"
ADMIN, EDITOR = "admin@example.com", "editor@example.com"


def start_with(provider, start_product, *, prefix="", **config):
    with socket.create_server(("127.0.0.1", 0)) as listener:  # The provider has to know the address first.
        port = listener.getsockname()[1]
    client = provider.register(f"http://127.0.0.1:{port}{prefix}/console")
    return start_product(port=port, config={"api_keys": KEYS, "admins": ADMIN} | client | config)


def put_member(product, email=EDITOR, role="editor", **fields):
    return product.ok("PUT", f"/v1/members/{email}", {"role": role, **fields})


def leave_for_provider(visitor, path="/console"):
    """The provider's address that the sign-in link leads to."""
    address = visitor.url + visitor.get(path).one("a")["href"]
    while address.startswith(visitor.url):
        address = visitor.http.get(address, allow_redirects=False).headers["Location"]
    return address


def come_back(visitor, address, **options):
    parts = urlsplit(address)
    return visitor.get(f"{parts.path}?{parts.query}", **options)


def sign_in_as(product, provider, email, subject=None, verified=True):
    """The page that they end on."""
    visitor, subject = Visitor(product.url), provider.account(subject or email, email, verified)
    return come_back(visitor, provider.authorize(leave_for_provider(visitor), subject))


def cookie_of(page):
    assert page.status == 200, page.text
    return page.visitor.http.cookies[SESSION]


def another_instance(product, **changes):
    """As it is deployed, with the same database and no memory in common."""
    config = product.local.cloud.config.model_copy(update=changes)
    return api_app(connect(config, clock=product.local.clock, senders=product.local.cloud.senders))


def status_with(cookie, app, path="/console/schedules"):
    return Client(app, use_cookies=False).get(path, headers={"Cookie": f"{SESSION}={cookie}"}).status_code
