"""What client generators need of every route. scripts/check-packaging generates a client and calls them all."""

import re

from jsonschema import Draft202012Validator


def test_every_operation_keeps_to_what_generators_handle(product):
    reply = product.call("GET", "/openapi.json")
    operations = [it for methods in reply.json()["paths"].values() for it in methods.values()]
    assert len({it["operationId"] for it in operations}) == len(operations)
    assert not re.search(r'"default":[^{]', reply.text)  # A response and a field have that name, and are objects.
    assert "#/$defs/" not in reply.text
    for operation in operations:
        for status, response in operation["responses"].items():
            assert len(response.get("content", ())) == (status != "204"), operation["operationId"]
        for media_type in operation.get("requestBody", {}).get("content", ()):
            assert media_type.endswith("json") or media_type == "application/octet-stream"
        if len(operation.get("requestBody", {}).get("content", ())) > 1:
            assert not all(it.get("required") for it in operation["parameters"])
        assert not any("csv" in it["schema"].get("enum", ()) for it in operation["parameters"])


def objects_in(node, place=""):
    if isinstance(node, dict) and isinstance(kind := node.get("type"), str | list) and "object" in kind:
        yield place, node
    inner = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for name, it in inner:
        yield from objects_in(it, f"{place}/{name}")


def test_every_object_says_what_it_holds(product):
    """openapi-typescript makes any other into Record<string, never>, to which nothing can be assigned."""
    document = product.ok("GET", "/openapi.json")
    objects = dict(objects_in(document))
    assert "/components/schemas/Locales" in objects
    assert [at for at, it in objects.items() if not (it.get("properties") or it.get("additionalProperties"))] == []
    assert [at for at, it in objects.items() if {} in it.get("properties", {}).values()] == []

    def schema_errors(method, path, body):
        [content] = document["paths"][path][method]["requestBody"]["content"].values()
        return list(Draft202012Validator(document | content["schema"]).iter_errors(body))

    texts = {"locales": {"ja": {"title": "セール"}}, "variants": {"a": {}, "b": {"message": {"data": None}}}}
    patch = {"locales": {"ja": None}, "delivery": {"quiet_hours": {"to": "09:00"}}, "trial": None}
    assert not schema_errors("post", "/v1/reservations", product.body(**texts))
    assert not schema_errors("patch", "/v1/reservations/{id}", patch)
    assert schema_errors("post", "/v1/reservations/{id}/amend", {"locales": {"ja": {"title": 1}}})
