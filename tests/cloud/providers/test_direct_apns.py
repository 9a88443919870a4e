import json
from collections import Counter

import pytest

from pushahead.local.apns import TOPIC
from pushahead.local.http2 import Reply
from tests.support.audiences import register
from tests.support.product import HOUR, MINUTE, tokens


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp.without_chores()


def apple(count, kind="ok"):
    return [f"{kind}-{n:060x}" for n in range(count)]


def iphones(addresses):
    return [{"apns_token": address} for address in addresses]


def accepted(provider):
    return Counter(item["address"] for item in provider.inbox())


def test_a_message_maps_to_apples_payload_and_headers(product):
    message = {
        "notification": {"title": "Sale", "body": "Today", "image": "https://example.com/a.png"},
        "data": {"post": 42},
        "android": {"priority": "high"},
        "apns": {"headers": {"apns-collapse-id": "sale"}, "payload": {"aps": {"badge": 2, "alert": {"body": "Now"}}}},
    }
    product.book({"apns_tokens": ["visible"]}, message=message)
    product.book({"apns_tokens": ["silent"]}, message={"data": {"sync": True}})
    product.advance(MINUTE)

    assert {item["address"]: item["message"] for item in product.apns.inbox()} == {
        "visible": {
            "headers": {
                "apns-topic": TOPIC,
                "apns-push-type": "alert",
                "apns-priority": "10",
                "apns-collapse-id": "sale",
            },
            "payload": {
                "aps": {"alert": {"title": "Sale", "body": "Now"}, "badge": 2, "mutable-content": 1},
                "post": "42",
                "fcm_options": {"image": "https://example.com/a.png"},
            },
        },
        "silent": {
            "headers": {"apns-topic": TOPIC, "apns-push-type": "background", "apns-priority": "5"},
            "payload": {"aps": {"content-available": 1}, "sync": "true"},
        },
    }


def test_an_upload_is_sent_once_each_through_goaways(product):
    product.apns.goaway_every = 40
    audience = product.ok("POST", "/v1/audiences?kind=apns_tokens", "\n".join(apple(200)).encode())["id"]
    id = product.book({"audience": audience}, delivery={"guarantee": "at_most_once", "max_retries": 0})
    product.advance(MINUTE)

    assert (product.counts(id), accepted(product.apns)) == ({"accepted": 200}, Counter(apple(200)))
    assert product.apns.connections > 1 and product.fcm.requests == []


def test_only_a_410_marks_a_device_dead(product):
    register(product, *iphones(apple(1) + apple(1, "unregistered") + apple(1, "malformed")), *tokens(1))
    first = product.book({"all": True})
    product.advance(MINUTE)
    second = product.book({"all": True})
    product.advance(MINUTE)

    assert {result["reason"] for result in product.results(first, "outcome=failed")} == {
        "Unregistered",
        "BadDeviceToken",
    }
    assert [device["apns_token"] for device in product.items("/v1/devices?dead=true")] == apple(1, "unregistered")
    assert product.counts(second) == {"accepted": 2, "failed": 1}


@pytest.mark.parametrize(
    ("guarantee", "after_503"), [("at_least_once", ("accepted", 2)), ("at_most_once", ("unknown", 1))]
)
def test_429_and_503_follow_the_retry_rules_and_the_guarantee(product, guarantee, after_503):
    id = product.book({"apns_tokens": ["ok-1", "throttled-1", "flaky-1"]}, delivery={"guarantee": guarantee})
    product.advance(HOUR)

    results = {result["address"]: (result["outcome"], result["attempts"]) for result in product.results(id)}
    assert results == {"ok-1": ("accepted", 1), "throttled-1": ("accepted", 2), "flaky-1": after_503}
    for address, wait in (("throttled-1", 60), ("flaky-1", 10)):
        times = [arrival.at for arrival in product.apns.requests if arrival.address == address]
        assert len(times) == results[address][1] and all(at - times[0] >= wait for at in times[1:])


def test_the_jwt_is_renewed_within_apples_limits(product):
    for _ in range(6):
        product.book({"apns_tokens": apple(1)})
        product.advance(15 * MINUTE)

    first, second = product.apns.jwts_issued_at
    assert 20 * MINUTE <= second - first <= HOUR
    assert [arrival.status for arrival in product.apns.requests] == [200] * 6


def test_without_credentials_booking_is_a_422_that_says_so(start_product):
    product = start_product(apns=False)
    audience = product.ok("POST", "/v1/audiences?kind=apns_tokens", b"ok-1")["id"]
    for to in ({"apns_tokens": apple(1)}, {"audience": audience}):
        reply = product.call("POST", "/v1/reservations", product.body(to))
        assert reply.status_code == 422 and "APNs credentials" in reply.text


def test_without_credentials_a_mixed_registry_still_reaches_its_fcm_devices(start_product):
    product = start_product(apns=False)
    register(product, *iphones(apple(2)), *tokens(2))
    id = product.book({"all": True})
    product.advance(MINUTE)

    assert (product.get(id)["status"], product.counts(id)) == ("paused", {"accepted": 2, "pending": 2})
    assert "APNs" in product.get(id)["status_reason"]


@pytest.mark.parametrize("trouble", ["unavailable", "quota", "forbidden"])
@pytest.mark.parametrize(("troubled", "other"), [("apns", "fcm"), ("fcm", "apns")])
@pytest.mark.slow
def test_one_providers_trouble_holds_none_of_the_others_pushes(product, troubled, other, trouble):
    addresses, sources = {"apns": apple(60), "fcm": tokens(60)}, {"apns": "apns_tokens", "fcm": "tokens"}
    ill, well = getattr(product, troubled), getattr(product, other)
    ill.script = lambda *_: ill.replies[trouble]._replace(headers={"retry-after": "900"})
    register(product, *iphones(addresses["apns"]), *addresses["fcm"])
    mixed = product.book({"all": True})
    product.advance(5)
    later = [product.book({sources[other]: addresses[other][:size]}) for size in (1, 30)]
    product.advance(5)

    assert product.counts(mixed) == {"accepted": 60, "pending": 60}
    assert [product.get(id)["status"] for id in later] == ["sent", "sent"]
    assert product.get(mixed)["status"] == ("paused" if trouble == "forbidden" else "sending")

    ill.script = None
    product.verb(mixed, "resume")
    product.advance(HOUR)
    assert (product.get(mixed)["status"], product.counts(mixed)) == ("sent", {"accepted": 120})
    assert (accepted(ill), accepted(well).total()) == (Counter(addresses[troubled]), 91)


def test_an_idle_timeout_is_retried_even_at_most_once(product):
    replies = [Reply(400, {}, b'{"reason": "IdleTimeout"}')]
    product.apns.script = lambda *_: replies.pop() if replies else "ok"
    id = product.book({"apns_tokens": ["ok-1"]}, delivery={"guarantee": "at_most_once"})
    product.advance(HOUR)
    assert [(result["outcome"], result["attempts"]) for result in product.results(id)] == [("accepted", 2)]


def test_voip_may_take_5120_bytes_straight_to_apple(product):
    def booked(size, push_type="voip", to="apns_tokens"):
        payload = {"aps": {}, "call": "x" * (size - len('{"aps":{},"call":""}'))}
        message = {"apns": {"headers": {"APNS-Push-Type": push_type}, "payload": payload}}
        return product.call("POST", "/v1/reservations", product.body({to: ["ok-1"]}, message=message))

    assert booked(5_120).status_code == 201
    assert "is 5,120; shorten it by 1" in booked(5_121).text
    assert "is 4,096" in booked(5_007, "alert").text and "is 4,096" in booked(5_007, to="tokens").text
    product.advance(MINUTE)
    [arrived] = product.apns.inbox()
    assert len(json.dumps(arrived["message"]["payload"], separators=(",", ":"))) == 5_120
