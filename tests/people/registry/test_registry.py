from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import quote

import pytest

from pushahead.local.faults import Fault
from tests.support.audiences import CSV, register, registered
from tests.support.faults import once, writes_to
from tests.support.problems import error_of
from tests.support.product import DAY, tokens
from tests.support.reservations import send

FULL = {"user_id": "ann", "platform": "ios", "locale": "ja-JP", "time_zone": "Asia/Tokyo", "tags": ["vip"]}
changes_devices = partial(writes_to, "devices")


def fields(device):
    return {name: device[name] for name in FULL}


def test_a_field_left_out_keeps_its_value_and_null_clears_it(product):
    assert register(product, "ok-1", **FULL) == {"count": 1, "created": 1, "updated": 0}
    assert register(product, "ok-1", "ok-2", tags=["new"]) == {"count": 2, "created": 1, "updated": 1}
    assert fields(registered(product)["ok-1"]) == FULL | {"tags": ["new"]}
    register(product, "ok-1", user_id=None, tags=None)
    assert fields(registered(product)["ok-1"]) == FULL | {"user_id": None, "tags": []}


def test_every_spelling_of_an_apns_token_is_one_device(product):
    plain = "0a1b2c3d" * 8
    upper, described = plain.upper(), f"<{' '.join(['0a1b2c3d'] * 8)}>"
    assert register(product, {"apns_token": upper}, {"apns_token": described})["count"] == 1
    send(product, {"apns_tokens": [plain, upper, described]})
    assert [item["address"].lower() for item in product.apns.inbox()] == [plain]
    register(product, {"apns_token": upper, "opted_out": True}, {"apns_token": plain, "opted_out": False})
    assert registered(product, f"address={quote(described)}")[plain]["opted_out"]


def test_rows_for_one_address_apply_in_order(product):
    rows = [{"token": "ok-1", **FULL}, {"token": "ok-1", "platform": "web"}]
    assert register(product, *rows)["count"] == 1
    assert fields(registered(product)["ok-1"]) == FULL | {"platform": "web"}


def test_an_empty_cell_of_a_csv_keeps_the_stored_value(product):
    register(product, "ok-1", opted_out=True, **FULL)
    file = "FCM Token;User ID;Language;Tags;opted_out\nok-1;;en_US;;\nok-2;007;;a|b;no\n"
    product.ok("POST", "/v1/devices", file.encode("utf-16"), CSV)
    devices = registered(product)
    assert (fields(devices["ok-1"]), devices["ok-1"]["opted_out"]) == (FULL | {"locale": "en-US"}, True)
    assert (devices["ok-2"]["user_id"], devices["ok-2"]["tags"]) == ("007", ["a", "b"])


@pytest.mark.parametrize(("row", "field"), [("**b**,2", "token"), ("b,#N/A", "user_id")])
def test_markup_or_a_spreadsheets_error_is_not_taken_for_an_id(product, row, field):
    reply = product.call("POST", "/v1/devices", f"token,user_id\na,1\n{row}\n".encode(), CSV)
    assert (error_of(reply), registered(product)) == ((422, f"row 3.{field}"), {})


def test_a_tag_or_a_name_that_resembles_a_missing_value_is_kept(product):
    product.ok("POST", "/v1/devices", b"token,user_id,tags\na,Nan,NA\n", CSV)
    assert [(it["user_id"], it["tags"]) for it in registered(product).values()] == [("Nan", ["NA"])]


def test_bad_rows_are_reported_by_number_and_nothing_is_stored(product):
    rows = [{"token": "ok-1"}, {"token": "ok-2", "tags": "a,b"}, {"user_id": "ann"}]
    as_json = product.call("POST", "/v1/devices", {"devices": rows})
    as_csv = product.call("POST", "/v1/devices", b"token,opted_out\nok-1,no\n\nok-2,maybe\n,no\n", CSV)
    assert [error["field"] for error in as_json.json()["errors"]] == ["devices.1.tags", "devices.2"]
    assert [error["field"] for error in as_csv.json()["errors"]] == ["row 4.opted_out"]
    assert [(error["row"], error.get("column")) for error in as_csv.json()["errors"]] == [(4, 2)]
    assert [error.keys() for error in as_json.json()["errors"]] == [{"field", "message", "code"}] * 2
    too_many = {"devices": [{"token": token} for token in tokens(10_001)]}
    assert error_of(product.call("POST", "/v1/devices", too_many)) == (422, "devices")
    assert registered(product) == {}


def test_a_replayed_request_does_not_undo_what_came_after_it(product):
    def post(**device):
        body = {"devices": [{"token": "ok-1", **device}]}
        return product.call("POST", "/v1/devices", body, {"Idempotency-Key": "k"})

    first = post(opted_out=False).json()
    register(product, "ok-1", opted_out=True)
    assert post(opted_out=False).json() == first
    assert error_of(post(user_id="ann")) == (409, "idempotency_key_reused")
    product.local.clock.jump_to(product.now().timestamp() + 91 * DAY)
    assert post(opted_out=False).status_code == 410
    assert registered(product)["ok-1"]["opted_out"]


def test_updates_side_by_side_all_land(product):
    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(lambda name: register(product, "ok-1", **{name: FULL[name]}), FULL))
    assert sum(reply["created"] for reply in replies) == 1
    assert fields(registered(product)["ok-1"]) == FULL


def test_registering_again_clears_dead_but_never_opted_out(product):
    register(product, "unregistered-1")
    send(product, ["unregistered-1"])
    register(product, "unregistered-1", opted_out=True, imported=True)
    assert registered(product)["unregistered-1"]["dead"]
    register(product, "unregistered-1", opted_out=None)
    device = registered(product)["unregistered-1"]
    assert (device["dead"], device["opted_out"]) == (False, True)
    register(product, "unregistered-1", opted_out=False)
    assert not registered(product)["unregistered-1"]["opted_out"]


def test_only_what_proves_an_address_dead_marks_it(product):
    dead, alive = ["unregistered-1", "malformed-1"], ["ok-1", "mismatch-1", "badpayload-1", "thirdparty-1"]
    register(product, *dead, *alive, user_id="ann")
    register(product, "unregistered-2", user_id="bo")
    send(product, {"all": True})
    assert registered(product, "dead=true").keys() == {*dead, "unregistered-2"}
    assert registered(product, "dead=true&user_id=ann").keys() == set(dead)
    assert registered(product, "dead=false").keys() == set(alive)
    assert product.get(send(product, {"all": True}))["counts"]["total"] == len(alive)


def test_a_dead_address_in_a_list_is_not_added_to_the_registry(product):
    register(product, "ok-1")
    send(product, tokens(3, "unregistered"))
    assert registered(product).keys() == {"ok-1"}


def test_a_device_that_registered_again_after_the_send_began_is_not_marked_dead(product):
    register(product, "back-1", "gone-1")
    product.fcm.script = lambda address, attempt: "unavailable" if attempt == 1 else "unregistered"
    id = product.book({"all": True})
    product.advance()
    register(product, "back-1")
    product.advance(120)
    assert product.counts(id) == {"failed": 2}
    assert registered(product, "dead=true").keys() == {"gone-1"}


@pytest.mark.stand_in
def test_a_registration_that_races_the_marking_wins(product):
    register(product, "unregistered-1", "unregistered-2")
    once(product, changes_devices, lambda: register(product, "unregistered-1") and None)
    send(product, {"all": True})
    assert registered(product, "dead=true").keys() == {"unregistered-2"}


@pytest.mark.slow
def test_a_bad_payload_marks_nobody_dead(product):
    register(product, *tokens(1_100))
    product.fcm.script = lambda address, attempt: "badpayload"
    id = product.book({"all": True})
    product.advance(30)
    assert (product.get(id)["status"], product.get(id)["paused_by"]) == ("paused", "breaker")
    assert registered(product, "dead=true") == {}


def test_erasing_removes_all_of_a_users_devices_but_not_past_results(product):
    register(product, *tokens(230), user_id="ann")
    register(product, "ok-bo", user_id="bo")
    past = send(product, {"all": True})
    first = product.ok("GET", "/v1/devices?user_id=ann")
    assert len(first["items"]) == 100
    assert len(product.ok("GET", f"/v1/devices?user_id=ann&limit=999&cursor={first['next_cursor']}")["items"]) == 130
    assert [product.ok("DELETE", "/v1/users/ann") for _ in range(2)] == [{"deleted": 230}, {"deleted": 0}]
    assert registered(product).keys() == {"ok-bo"}
    assert len(product.results(past, "user_id=ann")) == 230


def test_any_user_id_can_be_erased_and_no_other_with_it(product):
    register(product, "ok-ann", user_id="ann")
    for user_id in ["auth0|1", "ann/", "/ann", "https://example.com/u/1", "山田 太郎", "a+b@example.com", "1%", "a\nb"]:
        register(product, "ok-1", user_id=user_id)
        assert registered(product, f"user_id={quote(user_id, safe='')}").keys() == {"ok-1"}
        assert product.ok("DELETE", f"/v1/users/{quote(user_id, safe='')}") == {"deleted": 1}
        assert registered(product).keys() == {"ok-ann"}


@pytest.mark.stand_in
def test_a_lost_reply_does_not_change_the_answer(product):
    once(product, changes_devices, lambda: Fault.AFTER)
    assert register(product, *tokens(3), user_id="ann")["created"] == 3
    once(product, changes_devices, lambda: Fault.AFTER)
    assert product.ok("DELETE", "/v1/users/ann") == {"deleted": 3}
