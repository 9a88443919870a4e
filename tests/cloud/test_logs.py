"""What the functions log."""

import json

from pushahead.cloud.records import FORMAT
from pushahead.local.loopback import call_handler
from tests.support.clock import skip
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import ALL
from tests.support.storage import corrupt

TRACE, TRACE_FIELD = "4bf92f3577b34da6a3ce929d0e0e4736", "logging.googleapis.com/trace"


def test_a_push_leaves_json_lines_with_no_key_and_no_whole_token(start_product):
    product = start_product(config={"api_keys": "local:admin:local,cms:write:w-secret"})
    addresses = [tokens(1, kind)[0] for kind in ("ok", "flaky", "unregistered", "mismatch")]
    id = product.call("POST", ALL, product.body(addresses, 30 * DAY), key="w-secret").json()["id"]
    product.call("GET", ALL, key="wrong-secret")
    skip(product, 28 * DAY)
    product.advance(2 * DAY + HOUR)
    lines = [json.loads(line) for line in product.log_lines]
    story = [line["event"] for line in lines if line.get("reservation") == id and line["event"].startswith("res")]
    assert story == [f"reservation.{step}" for step in ("booked", "promoted", "started", "finished")]
    assert {line["severity"] for line in lines} == {"INFO", "WARNING", "ERROR"}
    assert not [line for line in product.log_lines if any(secret in line for secret in ("-secret", *addresses))]


def test_lines_carry_their_requests_trace(product):
    for headers in ({"X-Cloud-Trace-Context": f"{TRACE}/1;o=1"}, {"traceparent": f"00-{TRACE}-{'1' * 16}-01"}, {}):
        product.ok("POST", ALL, product.body(in_seconds=30 * DAY), headers)
    trace = f"projects/{product.local.cloud.config.project}/traces/{TRACE}"
    assert [line.get(TRACE_FIELD) for line in product.events("reservation.booked")] == [trace, trace, None]
    skip(product, 2 * DAY)
    task = b'{"v": 1, "kind": "chores", "id": "sweep"}'
    call_handler("POST", product.local.send_urls[0], {"X-Cloud-Trace-Context": TRACE}, task, timeout=60)
    assert [line.get(TRACE_FIELD) for line in product.events("reservation.promoted")] == [trace] * 3


def test_an_internal_error_is_a_500_whose_stack_is_only_in_the_log(product):
    id = product.book()
    corrupt(product, id, v=FORMAT + 1)
    assert "format" not in str(refused(product.call("GET", f"{ALL}/{id}"), 500, "internal"))
    assert f"has format {FORMAT + 1}" in product.events("request.crashed")[0]["stack_trace"]
    product.advance()
    assert not product.seen()
