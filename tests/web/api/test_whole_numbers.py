"""JSON has one kind of number, so 1200.0 is a whole number wherever one is wanted."""

import json

from pushahead.values.inputs import as_int_if_whole
from pushahead.web import gateway
from pushahead.web.api.app import GROUPS
from tests.support.problems import error_of


def test_a_float_with_no_fraction_is_a_whole_number(product):
    aps = {"badge": 3.0, "mutable-content": 1.0, "relevance-score": 0.5}
    message = {"notification": {"title": "Sale"}, "apns": {"payload": {"aps": aps}}}
    delivery = {"spread_seconds": 1200.0, "max_per_second": 5e1}
    shown = product.get(product.book({"segment": {"seen_within_days": 7.0}}, 600, message=message, delivery=delivery))
    assert json.dumps([shown["delivery"]["spread_seconds"], shown["to"]["segment"]["seen_within_days"]]) == "[1200, 7]"
    assert json.dumps(list(shown["message"]["apns"]["payload"]["aps"].values())) == "[3, 1, 0.5]"
    assert json.dumps(product.settings(retention_days=30.0)["retention_days"]) == "30"

    for wrong in (1200.5, True, "1200", 1e300, -1.0):
        reply = product.call("POST", "/v1/reservations", product.body(delivery={"spread_seconds": wrong}))
        assert error_of(reply) == (422, "delivery.spread_seconds")
    described = product.ok("GET", "/openapi.json")["components"]["schemas"]["DeliveryInput"]["properties"]
    assert described["max_retries"].items() >= {"type": "integer", "minimum": 0, "maximum": 20}.items()


def test_no_input_has_a_whole_number_of_its_own():
    """A bare int would take true, and StrictInt would refuse 1.0."""

    def strays(schema, place):
        if isinstance(schema, dict):
            if schema.get("function") == {"type": "no-info", "function": as_int_if_whole}:
                return
            if schema.get("type") == "int":
                yield place
            for name, inner in schema.items():
                if name != "json_schema_input_schema":  # That only describes.
                    yield from strays(inner, f"{place}.{name}")
        for inner in schema if isinstance(schema, list | tuple) else ():
            yield from strays(inner, place)

    routes = [route for group in (*GROUPS, gateway.routes) for route in group.declared]
    models = {model for route in routes for model in route.body.values() if model}
    assert len(models) > 8
    assert [it for model in models for it in strays(model.__pydantic_core_schema__, model.__name__)] == []
