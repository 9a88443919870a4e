"""Whatever is put in a field, the answer is a success or an error, and what succeeds can be read and sent."""

import json
from urllib.parse import quote

import pytest

from tests.support.audiences import upload
from tests.support.messages import nest
from tests.support.product import DAY
from tests.support.schedules import schedule, schedule_body

pytestmark = pytest.mark.slow

TEXTS = ["", " ", "\0", "\ud800", "x" * 5_000, "😀" * 256, "__a__", "../a", "-1", "٣", "9" * 5_000]
TIMES = ["0001-01-01", "9999-12-31", "9999-12-31T23:59:59-14:00"]
CRONS = ["*/0 * * * *", "² * * * *", "5-1 * * * *", "0 0 L * 5L", "0 0 LW * 1#9", "9" * 900 + " * * * *", ", , , , ,"]
VALUES = [None, True, -1, 10**30, 1.5, [], {}, [None], [[]], {"a": {}}, *TEXTS, *([text] for text in TEXTS[1:6])]
DEVICE_FIELDS = ["token", "fid", "apns_token", "user_id", "platform", "locale", "time_zone", "tags", "opted_out"]
BOOKING_FIELDS = [
    *("to.audience", "to.users", "to.all", "to.unsent_of", "to.segment", "locales", "locales.ja", "locales.ja.title"),
    *(f"to.segment.{name}" for name in ("tags", "exclude_tags", "platforms", "locales")),
    *("delivery.local_time", "delivery.quiet_hours", "time_zone"),
]


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp


@pytest.fixture
def call(product):
    client = product.local.app.test_client()

    def call(method, path, body=b"", content_type="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body)
        headers = {"Authorization": "Bearer local", "Content-Type": content_type}
        status = client.open(path, method=method, data=data, headers=headers).status_code
        assert status < 500, (method, path[:200], data[:300], product.log_lines[-1][-600:])
        return status

    return call


def test_in_a_device(product, call):
    for field in DEVICE_FIELDS:
        for value in VALUES:
            call("POST", "/v1/devices", {"devices": [{"token": "ok-1", field: value}]})
            file = f"token,{field}\nok-2,{value}".encode(errors="surrogatepass")
            call("POST", "/v1/devices", file, "text/csv")
    for value in VALUES:
        for body in (value, {"devices": value}, {"devices": [value]}):
            call("POST", "/v1/devices", body)
    id = product.book({"all": True})
    product.advance(DAY)
    assert product.counts(id) == {"accepted": sum(not device["opted_out"] for device in product.items("/v1/devices"))}


def test_in_a_preview(product, call):
    statuses = {
        call("POST", "/v1/preview", product.body({"all": True}) | nest(field, value))
        for field in BOOKING_FIELDS
        for value in VALUES
    }
    assert statuses == {200, 400, 422}


def test_in_a_schedule(product, call):
    path = schedule(product)
    for field in ["cron", "time_zone", "until", "to", "message", "name", "locales", "delivery", "strict"]:
        for value in VALUES + {"cron": CRONS, "until": TIMES}.get(field, []):
            call("POST", "/v1/schedules", schedule_body() | {field: value})
            call("PATCH", path, {field: value})
    product.advance(DAY)
    assert call("GET", "/v1/schedules") == 200
    assert product.seen()
    assert not product.events("request.crashed")


def test_in_a_path_a_query_or_a_charset(product, call):
    audience = upload(product, ["ok-1"])
    routes = [
        *(("GET", f"/v1/devices?{name}={{}}") for name in ("user_id", "dead", "limit", "cursor", "other")),
        *(("GET", f"/v1/{name}{rest}") for name in ("audiences", "schedules") for rest in ("/{}", "?cursor={}")),
        *(("DELETE", f"/v1/{name}/{{}}") for name in ("audiences", "schedules", "users")),
        *(("POST", f"/v1/audiences?{name}={{}}") for name in ("kind", "name")),
        ("PUT", f"/v1/audiences/{audience}/parts/{{}}"),
        ("POST", "/v1/schedules/{}/pause"),
    ]
    for method, path in routes:
        for text in TEXTS:
            call(method, path.format(quote(text, safe="", errors="surrogatepass")), b"ok-1", "text/plain")
    for charset in ("", "nonsense", "base64", "utf-16", "utf-32", "undefined", "idna", "a" * 999):
        for path in ("/v1/audiences", "/v1/devices"):
            assert call("POST", path, b"token\n\xff\xfe\xfd", f"text/csv; charset={charset}") == 422
