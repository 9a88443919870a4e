from datetime import datetime

import pytest

from pushahead.audiences.kinds import registry
from tests.support.audiences import register, upload
from tests.support.clock import hours, start_of_day
from tests.support.problems import error_of, warning_codes
from tests.support.product import HOUR, tokens
from tests.support.reservations import send
from tests.support.storage import stored


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp


def preview(product, *args, query="", **fields):
    return product.ok("POST", f"/v1/preview{query}", product.body(*args, **fields))


def duration(shown):
    return datetime.fromisoformat(shown["estimated_finish"]) - datetime.fromisoformat(shown["starts_at"])


def test_the_head_count_says_whether_it_is_exact(product):
    for to, expected in [
        (tokens(3) * 2, (3, True)),
        ({"topic": "news"}, (1, False)),
        ({"audience": upload(product, tokens(3) * 2)}, (6, False)),
        ({"unsent_of": send(product, ["ok-1", "mismatch-1", "unregistered-1"])}, (1, False)),
    ]:
        shown = preview(product, to)
        assert (shown["head_count"], shown["exact"]) == expected


def test_it_warns_when_nobody_would_get_the_push(product):
    for to in ({"segment": {"tags": ["vip"]}}, {"users": ["ann"]}, {"unsent_of": send(product, ["ok-1"])}):
        assert warning_codes(preview(product, to)) == ["nobody_matches"]


@pytest.mark.stand_in
def test_a_large_audience_is_estimated_from_a_sample_and_nothing_is_stored(product, monkeypatch):
    monkeypatch.setattr(registry, "DEVICE_SAMPLE", 500)
    monkeypatch.setattr(registry, "USER_SAMPLE", 75)
    devices = [{"token": f"ok-{n}", "user_id": n, "platform": "ios" if n % 4 else "web"} for n in range(600)]
    register(product, *devices[:500])
    assert preview(product, {"segment": {"platforms": ["web"]}})["exact"]
    register(product, *devices[500:])
    before = product.local.usage.totals()
    segment, users, everyone = (
        preview(product, to) for to in ({"segment": {"platforms": ["web"]}}, {"users": [*range(225)]}, {"all": True})
    )
    preview(product, tokens(7_000))
    assert (segment["head_count"], segment["exact"]) == (pytest.approx(150, rel=0.1), False)
    assert [(shown["head_count"], shown["exact"]) for shown in (users, everyone)] == [(225, False), (600, True)]
    used = {name: count - before[name] for name, count in product.local.usage.totals().items()}
    assert (used["writes"], used["tasks"], product.seen()) == (0, 0, {})
    assert used["reads"] < 600


def test_it_agrees_with_the_booking_on_start_and_warnings(product):
    day = start_of_day(product)
    fields = {"send_at": f"{day:%Y-%m-%d} 10:00+00:00", "delivery": {"local_time": True}}
    shown = preview(product, {"all": True}, **fields)
    booked = product.get(product.book({"all": True}, **fields))
    assert shown["starts_at"] == booked["starts_at"]
    assert shown["warnings"] == booked["warnings"] != []
    assert duration(shown) == hours(26)


def test_the_estimates_follow_rate_spread_size_and_text(product):
    assert duration(preview(product, tokens(3_600), delivery={"max_per_second": 1})) == hours(1)
    assert duration(preview(product, tokens(20), delivery={"spread_seconds": 2 * HOUR})) == hours(2)
    small, large = preview(product, tokens(1)), preview(product, tokens(9_000), locales={"ja": {"body": "春" * 500}})
    assert 0 < small["estimated_cost_usd"] < large["estimated_cost_usd"] < 0.01
    assert small["payload_bytes"] < 1_500 < large["payload_bytes"]


def test_it_refuses_what_a_booking_would(product):
    for fields in ({"message": {"data": {"from": "a"}}}, {"send_at": "2020-01-01T00:00:00Z"}, {"colour": "red"}):
        replies = [product.call("POST", path, product.body(**fields)) for path in ("/v1/preview", "/v1/reservations")]
        assert error_of(replies[0]) == error_of(replies[1])
        assert replies[0].status_code == 422


def test_validate_asks_fcm_and_stores_and_delivers_nothing(product):
    before = stored(product)
    assert preview(product)["validated"] is False
    assert not product.seen()
    for to in (tokens(3), {"all": True}, {"topic": "news"}):
        assert preview(product, to, query="?validate=true")["validated"]
    for to in (["unregistered-1"], ["unavailable-1"], {"apns_tokens": ["ab" * 32]}):
        shown = preview(product, to, query="?validate=true")
        assert (shown["validated"], shown["warnings"][-1]["code"]) == (False, "not_validated")
    refused = product.call("POST", "/v1/preview?validate=true", product.body(["badpayload-1"]))
    assert error_of(refused) == (422, "message")
    assert (stored(product), product.local.tasks.waiting(), product.local.inbox()) == (before, [], [])
