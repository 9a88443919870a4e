"""The OpenAPI document says of sync and hooks what they really take and answer."""

import pytest
from jsonschema import Draft202012Validator

from tests.support.cms import call_hook, hook_body, put_hook, wanted

SYNC, HOOK = "/v1/reservations/{id}/sync", "/v1/hooks/{name}"


@pytest.fixture
def document(product):
    return product.ok("GET", "/openapi.json")


def fits(value, part, document):
    [content] = part["content"].values()
    return Draft202012Validator(content["schema"] | {"components": document["components"]}).is_valid(value)


def test_a_body_fits_its_schema_exactly_if_the_api_takes_it(product, document):
    booking = wanted("Tea", "now")
    for method, path, body, status in (
        ("post", SYNC, {"version": 1, "booking": None}, 200),
        ("post", SYNC, {"version": 2, "booking": booking}, 200),
        ("post", SYNC, {"version": 3}, 422),
        ("post", SYNC, {"version": -1, "booking": None}, 422),
        ("post", SYNC, {"version": 3, "booking": {"send_at": "now"}}, 422),
        ("put", HOOK, hook_body(), 201),
        ("put", HOOK, hook_body(secret=None, only_if="entry.featured", booking={"paused": True}), 200),
        ("put", HOOK, hook_body(booking={"send_at": "now"}), 422),
        ("put", HOOK, hook_body(booking={"template": True}), 422),
        ("put", HOOK, hook_body(cms="drupal"), 422),
        ("post", f"{HOOK}/test", {"anything": 1}, 200),
    ):
        operation = document["paths"][path][method]
        reply = product.call(method, path.format(id="post-1", name="news"), body)
        assert (reply.status_code, fits(body, operation["requestBody"], document)) == (status, status < 300), body
        assert fits(reply.json(), operation["responses"]["default" if status == 422 else str(status)], document)


def test_the_gateway_is_described_as_needing_no_key_and_with_each_of_its_answers(product, document):
    operation = document["paths"]["/v1/app/hooks/{name}"]["post"]
    put_hook(product)
    body = {"id": 1, "version": 1, "published": False}
    replies = [
        call_hook(product, body),
        call_hook(product, body, secret="d3Jvbmc="),
        call_hook(product, body, name="other"),
        call_hook(product, b" " * 5_000_001),
    ]
    assert operation["security"] == []
    assert {str(it.status_code) for it in replies} == operation["responses"].keys() - {"default"}
    assert all(fits(it.json(), operation["responses"][str(it.status_code)], document) for it in replies)
