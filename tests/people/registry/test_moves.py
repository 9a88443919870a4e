from functools import partial

import pytest

from tests.support.audiences import CSV, register, registered
from tests.support.faults import once, writes_to
from tests.support.problems import error_of
from tests.support.product import tokens
from tests.support.reservations import send

changes_devices = partial(writes_to, "devices")


def test_a_move_keeps_everything_and_the_old_address_gets_nothing(product):
    kept = {"user_id": "ann", "tags": ["vip"], "attributes": {"a": 1}, "categories": {"news": False}}
    register(product, "old", device_id="d", opted_out=True, **kept)
    assert register(product, {"fid": "new", "device_id": "d"}) == {"count": 1, "created": 0, "updated": 1}
    [device] = registered(product).values()
    assert device | kept | {"fid": "new", "token": None, "opted_out": True} == device
    register(product, {"device_id": "d", "opted_out": False})
    send(product, {"all": True})
    assert product.seen() == {"new": 1}


@pytest.mark.parametrize("address", ["old", "new"])
def test_no_wins_a_merge(product, address):
    register(product, {"token": "old", "device_id": "d"}, {"token": "new", "device_id": "e"}, categories={"news": True})
    register(product, address, opted_out=True, categories={"News": False})
    register(product, "new", device_id="d")
    [device] = registered(product).values()
    assert (device["token"], device["opted_out"], set(device["categories"].values())) == ("new", True, {False})
    assert registered(product, "device_id=e") == {}


def test_a_late_entry_for_the_old_address_follows_the_device(product):
    register(product, "old", "newer", "newest", device_id="d")
    register(product, "old", opted_out=True)
    assert {address: it["opted_out"] for address, it in registered(product).items()} == {"newest": True}


@pytest.mark.stand_in
@pytest.mark.parametrize("entry", [{"token": "old"}, {"device_id": "d"}, {"token": "old", "device_id": "d"}])
def test_an_entry_that_races_a_move_does_not_bring_back_the_old_address(product, entry):
    register(product, "old", device_id="d")
    once(product, changes_devices, lambda: register(product, "new", device_id="d") and None)
    register(product, entry, locale="ja")
    assert {address: it["locale"] for address, it in registered(product).items()} == {"new": "ja"}


@pytest.mark.stand_in
def test_two_first_registrations_of_one_device_id_make_one_device(product):
    once(product, changes_devices, lambda: register(product, "first", device_id="d", opted_out=True) and None)
    register(product, "second", device_id="d")
    assert {address: it["opted_out"] for address, it in registered(product).items()} == {"second": True}


def test_a_late_sign_out_spares_the_next_user(product):
    register(product, "ok-1", device_id="d", user_id="bo")
    assert register(product, {"device_id": "d"}, {"device_id": "gone"}, user_id=None, if_user_id="ann")["skipped"] == 2
    assert registered(product)["ok-1"]["user_id"] == "bo"
    register(product, {"device_id": "d"}, user_id=None, if_user_id="bo")
    assert registered(product)["ok-1"]["user_id"] is None


def test_an_unknown_device_id_with_no_address_refuses_the_whole_batch(product):
    devices = [*({"token": token} for token in tokens(150)), {"device_id": "d"}]
    assert error_of(product.call("POST", "/v1/devices", {"devices": devices})) == (422, "devices.150.device_id")
    assert registered(product) == {}


@pytest.mark.parametrize("query", ["address=ok-1", "device_id=d"])
def test_one_device_is_found_and_erased(product, query):
    register(product, {"token": "ok-1", "device_id": "d", "opted_out": True}, "ok-2")
    assert registered(product, query).keys() == {"ok-1"}
    assert error_of(product.call("DELETE", "/v1/devices?address=")) == (422, "address")
    assert [product.ok("DELETE", f"/v1/devices?{query}")["deleted"] for _ in range(2)] == [1, 0]
    assert register(product, "ok-3", device_id="d")["created"] == 1
    assert registered(product).keys() == {"ok-2", "ok-3"}


def test_a_file_gives_the_last_sighting_and_attributes(product):
    cells = ["2026-03-01T09:00+09:00", "2026/3/1 0:00", "2026-03-01", "1772323200000"]
    for token, cell in zip(tokens(4), cells, strict=True):
        file = f"token,Last Seen,attributes.plan,categories.news\n{token},{cell},gold,no\n".encode()
        product.ok("POST", "/v1/devices", file, CSV | {"Idempotency-Key": token})
        said = {"last_seen_at": "2026-03-01T00:00:00Z", "attributes": {"plan": "gold"}, "categories": {"news": False}}
        assert said.items() <= registered(product)[token].items(), cell


def test_tidying_up_a_replaced_token_leaves_its_device_alone(product):
    register(product, "old", "new", device_id="d")
    assert registered(product, "address=old") == {}
    assert product.ok("DELETE", "/v1/devices?address=old") == {"deleted": 0}
    assert registered(product).keys() == {"new"}
