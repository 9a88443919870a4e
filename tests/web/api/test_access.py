"""Keys, and the OpenAPI document. What each role may do is in tests/web/roles/."""

import re

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from pushahead.cloud.config import Misconfigured
from tests.support.problems import refused
from tests.support.product import HOUR
from tests.support.reservations import ALL

KEYS = "dashboard:read:r-secret, cms:write:w:secret,local:admin:local"


def served(product):
    """Method and path, but for the console, which has its own sign-in."""
    rules = list(product.local.app.url_map.iter_rules())
    routes = {
        (method, re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
        for rule in rules
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert len(routes) > 30 and ("POST", "/v1/events") in routes
    return sorted(routes)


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
