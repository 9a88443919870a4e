"""What an app can do with its own device, and what it can't do to anyone else's."""

import json
from concurrent.futures import ThreadPoolExecutor
from random import Random
from uuid import uuid4

import pytest
import requests

from tests.support.audiences import register
from tests.support.faults import deciding
from tests.support.firebase import Installation, id_token
from tests.support.problems import invalid_fields, refused
from tests.support.product import DAY, HOUR, tokens
from tests.support.storage import holding

A, B, C = tokens(3)
ON, OFF = {"marketing": True, "news": False}, {"marketing": False, "news": False}


@pytest.fixture
def product(start_product):
    product = start_product()
    categories = {"marketing": {}, "news": {"default": False}}
    product.settings(ramp_seconds=0, categories=categories, app_attributes=["nickname"])
    return product


def devices(product):
    return {device["token"]: device for device in product.items("/v1/devices") if not device["dead"]}


def reached(product, to, **fields):
    id = product.book(to, **fields)
    product.advance()
    return {result["address"] for result in product.results(id) if result["outcome"] == "accepted"}


def test_a_refreshed_token_keeps_everything_and_the_old_one_gets_nothing(product):
    phone = Installation(product, A, "ann")
    assert phone.put(locale="ja_JP", attributes={"nickname": "Annie"}) == {"opted_out": False, "categories": ON}
    phone.token, phone.id = B, phone.id.upper()
    phone.put()
    assert reached(product, {"users": ["ann"]}) == reached(product, {"all": True}) == {B}
    assert devices(product)[B]["attributes"] == {"nickname": "Annie"}
    phone.put(opted_out=True)
    phone.token = C
    assert phone.put()["opted_out"] is True
    assert reached(product, {"all": True}) == set()


def test_a_second_address_does_not_block_an_opt_out(product):
    known, new = Installation(product, A, "ann"), Installation(product, B, "bo")
    known.put()
    for phone in (known, new):
        assert phone.put(opted_out=True, fid="f-1")["warnings"][0]["code"] == "several_addresses"
    assert {token: it["opted_out"] for token, it in devices(product).items()} == {A: True, B: True}


def test_a_users_choices_follow_them_and_a_no_stays_on_the_phone_at_sign_out(product):
    phone, tablet = Installation(product, A, "ann"), Installation(product, B, "ann")
    tablet.put()
    assert phone.put(categories={"marketing": False})["categories"] == tablet.call("GET").json()["categories"] == OFF
    phone.user = None
    assert phone.put()["categories"] == OFF
    assert phone.put(categories={"marketing": True})["categories"] == ON
    assert reached(product, {"users": ["ann"]}) == {B}
    assert phone.put(categories={"marketing": False, "news": True})["categories"] == {"marketing": False, "news": True}
    assert tablet.put()["categories"] == OFF


def test_a_switch_turned_off_before_sign_in_stays_off_until_it_is_turned_on(product):
    phone = Installation(product, A)
    phone.put(categories={"marketing": False})
    phone.user = "ann"
    assert phone.put()["categories"] == OFF
    assert phone.put(categories={"marketing": True})["categories"] == ON


def test_a_device_with_a_user_is_read_and_erased_only_by_them(product):
    phone = Installation(product, A, "ann")
    missing = refused(phone.call("GET"), 404, "not_found")
    phone.put(opted_out=True)
    for user in ("bo", None):
        for method in ("GET", "DELETE"):
            assert Installation(product, A, user, phone.id).call(method).json() == missing
    assert phone.call("GET").json() == {"opted_out": True, "categories": ON}
    assert phone.call("DELETE").status_code == 204
    assert product.items("/v1/devices") == []


def test_an_apps_erasure_is_finished_by_the_sweep(product):
    phone = Installation(product, A, "ann")
    phone.put()
    id = product.book([A], 5 * DAY, name="Private")
    assert phone.call("DELETE").status_code == 204
    product.advance(2 * DAY)
    assert (product.get(id)["status"], holding(product, A, "Private")) == ("cancelled", set())


@pytest.mark.parametrize("knows", ["address", "device_id", "both"])
def test_whoever_takes_a_device_gets_nothing_of_its_last_user(product, knows):
    phone = Installation(product, A, "ann")
    phone.put(opted_out=True, categories={"marketing": False}, attributes={"nickname": "Annie"})
    product.ok("PATCH", "/v1/users/ann", {"attributes": {"plan": "gold"}})
    other = Installation(product, B if knows == "device_id" else A, "bo", None if knows == "address" else phone.id)
    assert other.put(opted_out=False) == {"opted_out": True, "categories": ON}
    shown = json.dumps(product.ok("GET", "/v1/users/bo"))
    assert other.token in shown and "Annie" not in shown and "gold" not in shown
    assert phone.put() == {"opted_out": True, "categories": OFF}
    assert phone.put(opted_out=False)["opted_out"] is False


@pytest.mark.parametrize("knows", ["address", "device_id"])
def test_no_series_of_calls_by_someone_else_lifts_an_opt_out(product, knows):
    random = Random(knows)
    for round in range(2):
        hers, *others = tokens(3, start=10 * round + 10)
        phone, ids = Installation(product, hers), [str(uuid4()), str(uuid4())]
        phone.put(opted_out=True, categories={"marketing": False})
        phone.user = "ann" if knows == "device_id" or round % 2 else None
        phone.put()
        addresses, ids = ([hers, hers, *others], ids) if knows == "address" else (others, [phone.id, phone.id, *ids])
        for _ in range(10):
            other = Installation(product, random.choice(addresses), random.choice(["bo", None]), random.choice(ids))
            if random.random() < 0.25:
                assert other.call("DELETE").status_code in (204, 404)
            else:
                other.put(opted_out=False, categories={"marketing": random.choice([True, None])})
            assert devices(product).get(hers, {"opted_out": True})["opted_out"]
        assert phone.put() == {"opted_out": True, "categories": OFF}
        assert phone.put(opted_out=False, categories={"marketing": True}) == {"opted_out": False, "categories": ON}


@pytest.mark.parametrize("erased", [False, True])
def test_having_opted_out_itself_gives_nobody_the_right_to_lift_anothers_no(product, erased):
    phone, other = Installation(product, A), Installation(product, B if erased else None)
    phone.put(opted_out=True)
    other.put(opted_out=True)
    assert other.call("DELETE").status_code == (204 if erased else 404)
    other.token = A
    assert [other.put(opted_out=False)["opted_out"] for _ in range(2)] == [True, True]
    assert phone.put(opted_out=False)["opted_out"] is False


def test_a_phone_that_has_lost_its_address_signs_out_and_in_and_chooses(product):
    phone = Installation(product, A, "ann")
    phone.put(locale="de")
    phone.token = phone.user = None
    assert phone.call("PUT", {}).json() == {"opted_out": False, "categories": ON}
    assert reached(product, {"users": ["ann"]}) == set()
    phone.user = "bo"
    assert phone.put(categories={"marketing": False})["categories"] == OFF
    assert (reached(product, {"users": ["bo"]}), reached(product, [A], category="marketing")) == ({A}, set())
    assert phone.put(opted_out=True, tags=["not for apps"])["opted_out"] is True
    assert reached(product, [A]) == set()
    assert phone.put(opted_out=False)["opted_out"] is False
    assert (devices(product)[A]["locale"], reached(product, [A])) == ("de", {A})


def test_the_device_id_alone_does_not_lift_the_no_of_a_user_whom_it_signs_out(product):
    phone = Installation(product, A, "ann")
    phone.put(opted_out=True)
    phone.token = None
    for phone.user in (None, None, "bo", "bo", None):
        assert phone.put(opted_out=False, categories={"news": False})["opted_out"] is True
    phone.token = A
    assert phone.put(opted_out=False)["opted_out"] is False


@pytest.mark.parametrize("registered_by", ["app", "backend"])
def test_choices_made_before_there_is_an_address_hold_once_there_is(product, registered_by):
    quiet, choosy = Installation(product, None), Installation(product, None)
    chosen = {"marketing": False, "news": True}
    quiet.put(opted_out=True)
    choosy.put(opted_out=True, categories=chosen)
    assert choosy.put(opted_out=False) == {"opted_out": False, "categories": chosen}
    assert (quiet.put()["opted_out"], devices(product)) == (True, {})
    for phone, phone.token in ((quiet, A), (choosy, B)):
        phone.put() if registered_by == "app" else register(product, phone.token, device_id=phone.id)
    assert (reached(product, [A, B], category="news"), reached(product, [A, B], category="marketing")) == ({B}, set())
    assert quiet.put(opted_out=False)["opted_out"] is False


def test_a_users_no_stays_on_a_phone_with_no_address_until_another_user_signs_in(product):
    for address, last_user, expected in ((A, None, OFF), (B, "bo", ON), (C, "ann", OFF)):
        phone = Installation(product, None, "ann")
        assert phone.put(categories={"marketing": False})["categories"] == OFF
        phone.user = None
        assert phone.put()["categories"] == OFF
        phone.token, phone.user = address, last_user
        assert phone.put()["categories"] == expected


@pytest.mark.stand_in
@pytest.mark.parametrize("no_lands_first", [True, False])
def test_a_no_without_an_address_survives_a_race_with_the_first_address(product, no_lands_first):
    phone = Installation(product, None)
    calls = [lambda: phone.put(opted_out=True), lambda: register(product, A, device_id=phone.id)]
    outer = calls.pop(no_lands_first)
    with deciding(product, lambda rpc, _: calls.pop()() and None if rpc == "Commit" and calls else None):
        outer()
    assert devices(product)[A]["opted_out"] is True


@pytest.mark.stand_in
def test_a_phone_with_no_address_and_no_choices_stores_nothing(product):
    product.local.scheduler.enabled = False
    before = product.local.usage.totals()["commits"]
    for user in (None, "ann"):
        assert Installation(product, None, user).put(locale="de") == {"opted_out": False, "categories": ON}
    assert product.local.usage.totals()["commits"] == before


def test_an_app_takes_up_a_device_that_the_backend_registered(product):
    imported = {"opted_out": True, "tags": ["vip"], "attributes": {"plan": "gold"}}
    register(product, {"token": A, "user_id": "ann"}, B, **imported)
    assert Installation(product, A, "ann").put(opted_out=False)["opted_out"] is False
    assert (devices(product)[A]["tags"], devices(product)[A]["attributes"]) == (["vip"], {"plan": "gold"})
    unowned = Installation(product, B, "bo")
    assert unowned.put(opted_out=False)["opted_out"] is True
    register(product, B, opted_out=False)
    assert unowned.put()["opted_out"] is False


def test_a_user_has_at_most_100_devices_even_when_they_come_at_once(product):
    register(product, *tokens(98, start=100), user_id="ann")
    phone = Installation(product, A, "ann")
    phone.put()
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda it: Installation(product, it, "ann").call("PUT", {"token": it}), tokens(6, start=5))
        )
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    refused(Installation(product, B, "ann").call("PUT", {"token": B}), 409, "too_many_devices")
    phone.token = C
    assert phone.put(opted_out=True)["opted_out"] is True
    assert len(product.items("/v1/devices?user_id=ann")) == 100


@pytest.mark.stand_in
def test_a_put_that_changes_nothing_reads_twice_at_most_and_writes_once_a_day(product):
    product.local.scheduler.enabled = False
    phone = Installation(product, A, "ann")
    same = {"locale": "de", "attributes": {"nickname": "Annie"}, "opted_out": False}

    def cost(**fields):
        before = product.ok("GET", "/_local/usage")
        phone.put(**same, **fields)
        after = product.ok("GET", "/_local/usage")
        return after["reads"] - before["reads"], after["writes"] - before["writes"]

    cost(categories={"marketing": False})
    product.advance(23 * HOUR)
    assert cost() == (2, 0)  # One is of the settings, which the next call finds in memory.
    assert cost(categories={"marketing": False}) == (2, 0)
    product.advance(DAY)
    assert [cost()[1] > 0, cost()[1]] == [True, 0]


def test_an_invalid_zone_or_a_placeholder_for_the_token_does_not_block_an_opt_out(product):
    phone = Installation(product, A, "ann")
    assert phone.call("PUT", {"token": "(null)"}).json()["warnings"][0]["code"] == "placeholder"
    assert product.items("/v1/devices") == []
    assert "warnings" not in phone.call("PUT", {"token": A}).json()
    reply = phone.call("PUT", {"token": "null", "time_zone": "Etc/Unknown", "opted_out": True}).json()
    assert [warning["code"] for warning in reply["warnings"]] == ["placeholder", "value_left_out"]
    assert [(it["token"], it["opted_out"]) for it in product.items("/v1/devices")] == [(A, True)]


def test_bad_input_names_the_field_and_changes_nothing(product):
    phone = Installation(product, A, "ann")
    for field, value in {
        "tags": ["vip"],
        "user_id": "bo",
        "device_id": phone.id,
        "last_seen_at": "2030-01-01T00:00:00Z",
        "if_user_id": "bo",
        "categories": ["marketing"],
    }.items():
        assert invalid_fields(phone.call("PUT", {"token": A, field: value})) == [field]
    assert invalid_fields(phone.call("PUT", {"token": A, "attributes": {"plan": "gold"}})) == ["attributes.plan"]
    for body in ({"token": A, "fid": B}, []):
        assert invalid_fields(phone.call("PUT", body)) == ["body"]
    for id in ("phone-1", "00000000-0000-0000-0000-000000000000", f"{phone.id}%0A"):
        assert invalid_fields(Installation(product, A, "ann", id).call("PUT", {"token": A})) == ["device_id"]
    refused(phone.call("PUT", b"{"), 400, "unreadable_json")
    assert product.items("/v1/devices") == []
    refused(product.call("GET", "/v1/users/ann"), 404, "not_found")


def test_a_body_over_16_kb_is_refused_however_it_is_sent(product):
    phone, body = Installation(product, A, "ann"), json.dumps({"token": A}).encode().ljust(16_384)
    assert phone.call("PUT", body).status_code == 200
    refused(phone.call("PUT", body + b" "), 413, "too_large")
    with requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, f"Bearer {id_token('ann', key=None)}"
        refused(session.put(f"{product.url}/v1/app/devices/{phone.id}", iter([body, b"  "])), 413, "too_large")


def test_a_web_page_may_call_these_routes_and_no_others(product):
    path = f"/v1/app/devices/{uuid4()}"
    preflight = product.call("OPTIONS", path, key=None)
    assert preflight.status_code == 204
    assert {"GET", "PUT", "DELETE"} <= set(preflight.headers["Access-Control-Allow-Methods"].split(", "))
    assert preflight.headers["Access-Control-Allow-Headers"] == "Authorization, Content-Type, X-Firebase-AppCheck"
    for reply in (preflight, product.call("GET", path, key=None)):
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
    for method in ("OPTIONS", "GET"):
        assert "Access-Control-Allow-Origin" not in product.call(method, "/v1/devices").headers
