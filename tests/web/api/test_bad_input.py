"""Bad input gets a 4xx that names the field, never a 500, and changes nothing."""

import http.client
import json
from base64 import urlsafe_b64encode
from copy import deepcopy
from itertools import product as combinations
from string import ascii_letters
from urllib.parse import quote

import pytest

from tests.support.problems import invalid_fields, refused
from tests.support.product import DAY, HOUR
from tests.support.reservations import ALL, titled
from tests.support.storage import stored

ONE = f"{ALL}/mine"
WRITES = (("POST", ALL), ("PUT", ONE), ("PATCH", ONE), ("POST", "/v1/preview"))
LIMIT = 30_000_000

BAD_FIELDS = {
    "send_at": [None, 1_800_000_000, "", "2031-02-30T10:00Z", "2031-01-01T24:00Z", "2031-01-01", "03/01/2031 10:00Z"],
    "time_zone": ["Tokyo", "../../etc/passwd", "Asia/Tokyo\0", 9, ""],
    "to": [None, {}, [], {"topic": "a", "tokens": ["b"]}],
    "to.tokens": [[], "abc", 7, ["a"] * 100_001],
    "to.topic": ["", "a b", "a\0", 7],
    "to.condition": ["news", "(" * 4_000, " && ".join(["'a' in topics"] * 6)],
    "to.all": [False, "yes"],
    "to.audience": ["nope", "a/b"],
    "to.unsent_of": ["nope"],
    "to.segment": [{}],
    "message": [None, "Hi", ["Hi"], {"data": {"a": "x" * 5_000}}],
    "message.token": ["a"],
    "message.data.from": ["a"],
    "message.notification.titel": ["a"],
    "message.android.ttl": [60, "2419201s"],
    "strict": ["false", 0],
    "name": [7, "x" * 501],
    "locales": ["ja", ["ja"]],
    "delivery": [7, [7]],
    "delivery.guarantee": ["exactly_once"],
    "delivery.max_retries": [-1, 21, "5", 1.5, True],
    "delivery.expires_after_seconds": [0, 10**30],
    "delivery.max_per_second": [0],
    "delivery.spread_seconds": [-1],
    "delivery.retries": [1],
    "sendAt": ["now"],
}
BAD_FIELDS["send_at"] += ["2020-01-01T10:00Z", "9999-12-31T23:59-14:00", "0001-01-01T00:00+14:00", "now\0", "x" * 10**6]
ODD_JSON = ["null", "true", "-1", "1e999", "9" * 400, '""', '"\\u0000"', '"\\ud83d"', "[]", "[null]", "{}", '{"":{}}']
ODD_JSON += ["[" * 150 + "]" * 150, '{"a":' * 150 + "1" + "}" * 150]


@pytest.fixture
def unchanged(product):
    """The product with one reservation, which must be as it was afterwards."""
    product.ok("PUT", ONE, product.body(in_seconds=HOUR))
    before = stored(product), product.local.tasks.waiting()
    yield product
    assert (stored(product), product.local.tasks.waiting()) == before
    assert not product.events("request.crashed")


def with_field(body, field, value):
    *path, name = field.split(".")
    body = part = deepcopy(body) | ({"to": {}} if field.count(".") == 1 and path == ["to"] else {})
    for key in path:
        part = part.setdefault(key, {})
    part[name] = value
    return body


def fields_in(body):
    for name, value in body.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in fields_in(value))


def test_a_bad_value_is_refused_by_name(unchanged):
    for field, values in BAD_FIELDS.items():
        for value, (method, path) in combinations(values, (("POST", ALL), ("PATCH", ONE))):
            reply = unchanged.call(method, path, with_field(unchanged.body(), field, value))
            assert invalid_fields(reply) == [field], (method, field, str(value)[:50])
            assert len(reply.content) < 2_000
    for address in ("", "  ", "x" * 4_097, 7, None):
        assert invalid_fields(unchanged.call("POST", ALL, unchanged.body(["a", address]))) == ["to.tokens.1"]
    local = unchanged.after(DAY)[:16]
    assert invalid_fields(unchanged.call("POST", ALL, unchanged.body(send_at=local))) == ["time_zone"]
    disagreeing = unchanged.body(send_at=f"{local}+01:00", time_zone="Asia/Tokyo")
    assert invalid_fields(unchanged.call("POST", ALL, disagreeing)) == ["send_at"]


@pytest.mark.slow
def test_no_odd_value_in_any_field_causes_a_500(product):
    message = titled("Sale") | {"data": {"a": "1"}, "apns": {"headers": {"a": "1"}, "payload": {"aps": {"alert": {}}}}}
    body = product.body({"segment": {"tags": ["a"], "locales": ["ja"]}}, 45 * DAY, message=message, strict=True)
    body |= {"time_zone": "UTC", "name": "a", "locales": {"ja": {"title": "a"}}}
    body["delivery"] = {"priority": "high", "spread_seconds": 1, "quiet_hours": {"from": "22:00", "to": "08:00"}}
    product.ok("PUT", ONE, body)
    client = product.local.app.test_client()  # Without a socket, for speed.
    for field, odd in combinations([*fields_in(body), "to.users", "to.fids", "to.topic", "to.audience"], ODD_JSON):
        text = json.dumps(with_field(body, field, "ODD")).replace('"ODD"', odd)
        for method, path in (("POST", "/v1/preview"), ("PATCH", ONE)):
            reply = client.open(path, method=method, data=text, headers={"Authorization": "Bearer local"})
            assert reply.status_code in (200, 400, 422), (method, field, odd[:20], product.log_lines[-1:])
            if reply.status_code == 422:
                named = reply.json["errors"][0]["field"].partition(".")[0]
                assert named in (field.partition(".")[0], "locales"), (field, odd[:20], reply.json)
    assert product.get("mine")["status"] == "pending"


def test_a_body_that_is_no_json_object_is_refused(unchanged):
    broken = [b"", b"{", b"{}x", b"\xff\xfe{\0}\0", b'{"a":NaN}', b'{"a":"\\ud800"}', b'{"a":"\0"}', b"[" * 100_000]
    for method, path in WRITES:
        for body in [*broken, b'{"a":' + b"9" * 10**6 + b"}"]:
            refused(unchanged.call(method, path, body), 400, "unreadable_json")
        for body in (b"[]", b"null", b'"now"'):
            assert invalid_fields(unchanged.call(method, path, body)) == ["body"]
    assert invalid_fields(unchanged.call("POST", ALL, {})) == ["to", "message", "send_at"]


def test_a_body_of_millions_of_values_is_refused_before_it_fills_memory(unchanged):
    refused(unchanged.call("POST", ALL, b'{"to":[' + b"{}," * 5_000_000 + b"{}]}"), 413, "too_large")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_30_mb_is_refused_rather_than_cut_short(unchanged, chunked):
    def status(path, start, size):
        body = start.ljust(size)
        connection = http.client.HTTPConnection(unchanged.url.removeprefix("http://"))
        connection.request("POST", path, iter([body]) if chunked else body, {"Authorization": "Bearer local"})
        with connection.getresponse() as reply:
            return reply.status

    booking = json.dumps(unchanged.body()).encode()
    assert status("/v1/preview", booking, LIMIT) == 200
    assert (status(ALL, booking, LIMIT + 1), status(ALL, booking, 31_000_000)) == (413, 413)
    assert status("/v1/audiences", b"ok-1\n", 31_000_000) == 413


def test_a_bad_query_parameter_is_refused_by_name(unchanged):
    positions = ["[]", "{}", "[-1,0]", '["x","a"]', '["2030-01-01T00:00:00Z","../a"]', '["0001-01-01T00:00+14:00","a"]']
    forged = ["x", "é", "\0", "%", *(urlsafe_b64encode(text.encode()).decode() for text in [*positions, "[" * 999])]
    paging = {"limit": ["0", "1001", "x", "1e999", "9" * 5_000], "cursor": forged, "page": ["2"]}
    times = ["x", "2030-02-30", "2030-01-01T10:00", "0001-01-01T00:00+14:00", "\0"]
    listing = {"status": ["done", ","], "from": times, "until": times, "order": ["up"], "schedule_id": ["a/b"]}
    for path, bad in ((ALL, paging | listing), (f"{ONE}/results", paging | {"outcome": ["sent"], "format": ["xml"]})):
        for name, values in bad.items():
            for value in values:
                [field] = invalid_fields(unchanged.call("GET", f"{path}?{name}={quote(value)}"))
                assert field.partition(".")[0] == name


def test_a_parameter_that_hopes_for_a_dry_run_does_not_send(unchanged):
    for method, path in (*WRITES[:3], ("POST", f"{ONE}/cancel")):
        for query in ("validate=true", "validate"):
            assert invalid_fields(unchanged.call(method, f"{path}?{query}", unchanged.body())) == ["validate"]
    assert unchanged.call("POST", "/v1/devices?dry_run", {"devices": [{"token": "ok-1"}]}).ok


def test_bad_headers_paths_and_methods_are_refused(unchanged):
    for key in ("", "k" * 1_025):
        reply = unchanged.call("POST", ALL, unchanged.body(), {"Idempotency-Key": key})
        assert invalid_fields(reply) == ["Idempotency-Key"]
    for tag in ("", "é", '"', "9" * 5_000):
        refused(unchanged.call("PATCH", ONE, {}, {"If-Match": tag}), 412, "stale_revision")
    odd_ids = ["-a", "a b", "a\n", "\0", "é", "__a__", "a" * 129]
    for id in map(quote, odd_ids):
        assert invalid_fields(unchanged.call("PUT", f"{ALL}/{id}", unchanged.body())) == ["id"]
    routes = [
        ("GET", ""),
        ("PATCH", ""),
        ("GET", "/results"),
        *(("POST", f"/{v}") for v in ("cancel", "pause", "resume")),
    ]
    for id, (method, rest) in combinations(["missing", "%00", "%ff", "a%2Fb"], routes):
        refused(unchanged.call(method, f"{ALL}/{id}{rest}", {}), 404, "not_found")
    refused(unchanged.call("POST", f"{ALL}//mine/cancel"), 404, "not_found")
    reply = unchanged.call("DELETE", ONE)
    refused(reply, 405, "method_not_allowed")
    assert "PATCH" in reply.headers["Allow"]


def test_odd_but_legal_text_arrives_intact(product):
    text = 'a\0"\\\n<b>🎉\u2028z'
    id = product.ok("POST", ALL, b"\xef\xbb\xbf" + json.dumps(product.body([text], message=titled(text))).encode())[
        "id"
    ]
    product.advance()
    [item] = product.fcm.inbox()
    assert item["address"] == item["message"]["notification"]["title"] == product.results(id)[0]["address"] == text


@pytest.mark.slow
def test_the_largest_bookings_fit_firestore(product):
    unknown = dict.fromkeys([first + second for first in ascii_letters for second in ascii_letters + "0123456789_-"], 1)
    message = titled("Sale") | {"androidV2": {"remoteNotification": unknown | {f"é{key}": 1 for key in "abc"}}}
    message["fcmOptions"] = dict.fromkeys([f"x{n}" for n in range(900)], 1)
    locales = {f"a{a}-{b}A": {"body": "\1" * 430} for a in "abcdefghij" for b in "ABCDEFGHIJ"}
    users = {"users": [f"{n}".ljust(256, "🎉") for n in range(100)]}
    it = product.get(product.book(users, 45 * DAY, message=message, locales=locales, strict=False, name="🎉" * 500))
    assert (it["message"], it["to"], len(it["locales"])) == (message, users, 100)
    assert 0 < len(it["warnings"]) < 50
    for addresses in (
        [f"{n}".ljust(4_096, "\1") for n in range(500)],
        [f"{n}".ljust(295, "x") for n in range(100_000)],
    ):
        assert product.verb(product.book(addresses, 45 * DAY), "cancel")["counts"]["skipped"] == len(addresses)
