"""Keys and roles, and the OpenAPI document, over every route that is served."""

import re

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from pushahead.cloud.config import Misconfigured
from tests.support.problems import refused
from tests.support.product import HOUR
from tests.support.reservations import ALL

KEYS = "dashboard:read:r-secret, cms:write:w:secret,local:admin:local"
OPEN = {"/health", "/openapi.json"}
ADMIN = ("/v1/settings", "/v1/doctor", "/v1/restore-check", "/config/", "/_local/")


def served(product):
    """Method and path, but for the console, which has its own sign-in."""
    rules = [rule for rule in product.local.app.url_map.iter_rules() if not rule.endpoint.startswith("console")]
    routes = {
        (method, re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
        for rule in rules
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert len(routes) > 30 and ("POST", "/v1/events") in routes
    return sorted(routes)


def test_every_route_needs_a_key_with_a_high_enough_role(start_product):
    product = start_product(config={"api_keys": KEYS})
    for method, path in served(product):
        if path in OPEN:
            assert product.call(method, path, key=None).ok
            continue
        if path.startswith("/v1/app/devices/"):  # These take Firebase's tokens, and no key opens them.
            refused(product.call(method, path), 401, "unauthenticated")
            continue
        if path == "/v1/app/opens":  # The receipt is its only credential.
            refused(product.call(method, path, {"receipt": "made-up"}, key=None), 422, "invalid")
            continue
        if path.startswith("/v1/app/hooks/"):  # The CMS's signature is its only credential.
            refused(product.call(method, path, key=None), 404, "not_found")
            continue
        # Gaurun's routes refuse a wrong method themselves, which any key may learn.
        if product.call(method, path, key="r-secret").status_code == 400:
            continue
        needed = 3 if path.startswith("/v1/hooks") else 1 if method == "GET" else 3 if path.startswith(ADMIN) else 2
        for level, key in enumerate((None, "r-secret", "w:secret", "local")):
            if level == 3 and path == "/v1/doctor":
                continue  # It would wait for a task.
            status = product.call(method, path, key=key).status_code
            expected = None if level >= needed else 403 if level else 401
            assert (status if status in (401, 403) else None) == expected, (method, path, key)


def test_a_register_key_can_register_devices_and_report_opens_and_nothing_else(start_product):
    product = start_product(config={"api_keys": f"{KEYS},signup:register:g-secret"})
    devices = {"devices": [{"token": "ok-1", "user_id": "ann"}]}
    assert product.call("POST", "/v1/devices", devices, key="g-secret").json()["created"] == 1
    id = product.book({"users": ["ann"]}, track=True)
    product.advance()
    [push] = product.local.inbox()
    assert product.call("POST", "/v1/opens", {"receipts": [push["message"]["data"]["pushahead"]]}, key="g-secret").ok
    assert product.ok("GET", f"{ALL}/{id}")["counts"]["opened"] == 1

    statuses = {
        (method, path): product.call(method, path, key="g-secret").status_code
        for method, path in served(product)
        if path not in OPEN and not path.startswith("/v1/app/")
    }
    # Gaurun's routes refuse a wrong method themselves.
    wrong_method = {it for it, status in statuses.items() if status == 400 and not it[1].startswith("/v1/")}
    assert {it for it, status in statuses.items() if status != 403} - wrong_method == {
        ("POST", "/v1/devices"),
        ("POST", "/v1/opens"),
    }
    assert not wrong_method & {("POST", "/push"), ("PUT", "/config/pushers"), ("GET", "/stat/app")}


def test_a_stranger_learns_nothing(product):
    for header in ("", "Bearer", "Bearer ", "Bearer wrong", "Bearer LOCAL", "Bearer locál", "Basic local", "local"):
        reply = product.call("GET", ALL, headers={"Authorization": header}, key=None)
        refused(reply, 401, "unauthenticated")
        assert reply.headers["WWW-Authenticate"] == "Bearer"
    for method, path in (("GET", "/nowhere"), ("DELETE", ALL), ("OPTIONS", ALL), ("POST", ALL)):
        refused(product.call(method, path, b"{", key=None), 401, "unauthenticated")
    assert product.call("GET", ALL, headers={"Authorization": "bearer  local"}).ok


def test_a_booking_records_the_name_of_its_key(start_product):
    product = start_product(config={"api_keys": KEYS})
    assert product.call("POST", ALL, product.body(), key="w:secret").json()["created_by"] == "cms"
    refused(product.call("POST", ALL, product.body(), key="r-secret"), 403, "forbidden")


def test_with_no_keys_nobody_is_served(start_product):
    product = start_product(config={"api_keys": " , "})
    for header in ("", "Bearer ", "Bearer local"):
        refused(product.call("GET", ALL, headers={"Authorization": header}), 401, "unauthenticated")
    assert product.call("GET", "/health", key=None).ok


@pytest.mark.parametrize("keys", ["s3cret", "cms:owner:s3cret", "cms:write:", "a:read:s3cret,b:admin:s3cret"])
def test_a_malformed_key_list_stops_the_start_without_showing_a_key(start_product, keys):
    with pytest.raises(Misconfigured, match="API_KEYS") as raised:
        start_product(config={"api_keys": keys})
    assert "s3cret" not in str(raised.value)


def test_the_workers_cannot_be_reached_through_the_api(product):
    for path in ("/", "/repair", "/send", "/sweep"):
        assert product.call("POST", path, {}).status_code in (404, 405)


def test_openapi_is_valid_covers_every_route_and_describes_real_replies(product):
    document = product.call("GET", "/openapi.json", key=None).json()
    validate(document)
    described = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    public = {route for route in served(product) if route[1].startswith("/v1/")}
    assert public | {("POST", "/push"), ("GET", "/health")} <= described <= set(served(product))

    def check(value, part):
        [content] = part["content"].values()
        Draft202012Validator(content["schema"] | {"components": document["components"]}).validate(value)

    body, one = product.body(in_seconds=HOUR), f"{ALL}/{{id}}"
    check(body, document["paths"][ALL]["post"]["requestBody"])
    for method, path, sent, status in (
        ("put", one, body, "201"),
        ("get", ALL, None, "200"),
        ("get", f"{one}/results", None, "200"),
        ("post", "/v1/preview", body, "200"),
        ("post", ALL, {}, "default"),
        ("put", "/v1/triggers/{id}", {"on": "sold", "message": body["message"]}, "201"),
        ("post", "/v1/events", {"events": [{"name": "sold", "user_id": "ann", "values": {"price": 1}}]}, "202"),
        ("get", "/v1/events/seen", None, "200"),
        ("get", "/v1/triggers/{id}/counts", None, "200"),
        ("post", "/v1/triggers/{id}/test", {}, "200"),
    ):
        reply = product.call(method, path.format(id="mine"), sent)
        check(reply.json(), document["paths"][path][method]["responses"][status])
