"""An import may be out of date."""

import pytest

from tests.support.audiences import register, registered
from tests.support.reservations import reached, send


def load(product, *devices, **shared):
    return register(product, *devices, imported=True, **shared)


def test_it_lifts_no_no_and_says_so(product):
    register(product, "ok-1", opted_out=True, categories={"news": False})
    reply = load(product, "ok-1", "ok-2", opted_out=False, categories={"NEWS": True}, tags=["a"])
    assert (reply["count"], reply["outdated"], reply["warnings"][0]["code"]) == (2, 1, "outdated_entry")
    device = registered(product)["ok-1"]
    assert (device["opted_out"], device["categories"], device["tags"]) == (True, {"news": False}, ["a"])


@pytest.mark.parametrize("now", [None, "bo"])
def test_it_undoes_no_sign_in_or_sign_out_and_brings_no_values_of_the_last_user(product, now):
    load(product, "ok-1", user_id="ann")
    register(product, "ok-1", user_id=now)
    row = {"user_id": "ann", "attributes": {"first_name": "Ann"}, "tags": ["vip"], "categories": {"news": False}}
    assert load(product, "ok-1", **row)["outdated"] == 1
    device = registered(product)["ok-1"]
    assert [device[name] for name in row] == [now, {}, [], {"news": False}]


def test_it_may_correct_an_earlier_import_unless_that_would_lift_a_no(product):
    load(product, "ok-1", user_id="ann", attributes={"first_name": "Ann"})
    load(product, "ok-2", user_id="cy")
    product.ok("PATCH", "/v1/users/cy", {"opted_out": True})
    load(product, "ok-1", "ok-2", user_id="bo")
    assert [(it["user_id"], it["attributes"]) for _, it in sorted(registered(product).items())] == [
        ("bo", {}),
        ("cy", {}),
    ]


def test_it_gives_a_user_to_a_device_that_was_registered_without_saying(product):
    register(product, "ok-1")
    load(product, "ok-1", user_id="ann")
    assert reached(product, {"users": ["ann"]}) == ["ok-1"]


def test_it_revives_no_dead_address_but_can_move_its_device_to_a_live_one(product):
    register(product, "unregistered-1", device_id="d")
    send(product, {"all": True})
    assert load(product, "unregistered-1", device_id="d")["outdated"] == 1
    assert reached(product, {"all": True}) == []
    load(product, "ok-2", device_id="d")
    assert reached(product, {"all": True}) == ["ok-2"]


@pytest.mark.parametrize("device_id", ["d", "another-services-id", None])
def test_it_does_not_move_a_device_back_or_rename_it(product, device_id):
    register(product, "ok-old", "ok-new", device_id="d")
    assert load(product, "ok-old", device_id=device_id)["outdated"] == 1
    assert {address: it["device_id"] for address, it in registered(product).items()} == {"ok-new": "d"}


def test_a_name_in_another_case_is_the_same_attribute(product):
    for attributes in ({"points": 1}, {"POINTS": 2}):
        load(product, "ok-1", user_id="ann", attributes=attributes)
        product.ok("POST", "/v1/users", {"users": [{"user_id": "ann", "attributes": attributes, "imported": True}]})
    user = product.ok("GET", "/v1/users/ann")
    assert user["attributes"] == user["devices"][0]["attributes"] == {"points": 2}


def test_each_import_is_in_the_history_and_names_nobody(product):
    register(product, "ok-1")
    load(product, "ok-1", "ok-2", opted_out=True)
    product.ok("POST", "/v1/users", {"users": [{"user_id": "ann", "imported": True}]})
    users, devices, *_ = product.items("/v1/history")
    assert (users["action"], devices["action"]) == ("users_imported", "devices_imported")
    assert {name: it["after"] for name, it in devices["changes"].items()} == {
        "created": 1,
        "updated": 1,
        "opted_out": 2,
    }


def test_it_replaces_a_live_token_only_if_that_came_from_a_file_or_the_row_is_newer(product):
    register(product, "ok-app", device_id="d", last_seen_at=product.after(-3600))
    load(product, "ok-file", device_id="e")
    assert load(product, {"token": "ok-1", "device_id": "d"}, {"token": "ok-2", "device_id": "e"})["outdated"] == 1
    assert registered(product).keys() == {"ok-app", "ok-2"}
    load(product, "ok-1", device_id="d", last_seen_at=product.after(0))
    assert registered(product).keys() == {"ok-1", "ok-2"}


def test_its_no_holds_for_an_address_that_it_may_not_register(product):
    register(product, "ok-1", device_id="d", user_id="bo")
    load(product, "ok-2", device_id="d", user_id="ann", opted_out=True)
    assert reached(product, ["ok-2"]) == []


def test_it_merges_nothing_into_a_phone_that_was_signed_out(product):
    load(product, "ok-1", device_id="d", user_id="ann")
    register(product, "ok-2", user_id=None)
    load(product, "ok-2", device_id="d", user_id="ann")
    assert reached(product, {"users": ["ann"]}) == ["ok-1"]


def test_it_does_not_bring_an_erased_phone_back_under_another_token(product):
    register(product, "ok-1", device_id="d", user_id="ann")
    product.ok("DELETE", "/v1/users/ann")
    assert load(product, "ok-2", device_id="d", user_id="ann", opted_out=True)["count"] == 0
    register(product, "ok-3", device_id="d")
    assert reached(product, {"all": True}) == []
