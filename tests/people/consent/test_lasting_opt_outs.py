"""A no outlasts a new phone, a sign-out, a new token, an import and an erasure."""

from functools import partial

import pytest

from tests.support.audiences import register, registered
from tests.support.faults import once, writes_to
from tests.support.firebase import Installation
from tests.support.reservations import reached, send

ALL = {"all": True}


def patch(product, **fields):
    return product.ok("PATCH", "/v1/users/ann", fields)


def load(product, *devices, **shared):
    return register(product, *devices, imported=True, **shared)


def test_a_users_no_covers_later_phones_until_the_user_lifts_it(product):
    assert patch(product, opted_out=True)["opted_out"]
    register(product, "ok-1", user_id="ann", opted_out=False)
    assert patch(product, opted_out=None, attributes={"a": 1})["devices"][0]["opted_out"]
    entry = {"user_id": "ann", "opted_out": False, "imported": True}
    assert product.ok("POST", "/v1/users", {"users": [entry]})["outdated"] == 1
    assert reached(product, ALL) == reached(product, ["ok-1"]) == []
    patch(product, opted_out=False)
    assert reached(product, ALL) == reached(product, ["ok-1"]) == ["ok-1"]


def test_a_devices_own_no_is_lifted_by_its_own_yes_and_not_by_its_users(product):
    register(product, "ok-1", user_id="ann", opted_out=True)
    patch(product, opted_out=False)
    assert reached(product, ["ok-1"]) == []
    register(product, "ok-1", opted_out=False)
    assert reached(product, ["ok-1"]) == ["ok-1"]


def test_an_invalid_field_does_not_block_a_users_opt_out(product):
    user = patch(product, opted_out=True, attributes={"a": {"b": 1}})
    assert (user["opted_out"], user["warnings"][0]["code"]) == (True, "value_left_out")


@pytest.mark.parametrize(
    ("then", "gets_it"),
    [
        ({"locale": "ja"}, False),
        ({"user_id": "ann"}, False),
        ({"user_id": "bo", "imported": True}, False),
        ({"opted_out": False, "categories": {"news": True}, "imported": True}, False),
        ({"user_id": "bo"}, True),
        ({"opted_out": False, "categories": {"news": True}}, True),
    ],
)
@pytest.mark.parametrize("no", [{"opted_out": True}, {"categories": {"news": False}}])
def test_a_no_stays_on_the_phone_at_sign_out(product, no, then, gets_it):
    product.settings(categories={"news": {}})
    register(product, "ok-1", user_id="ann", device_id="d")
    patch(product, **no)
    register(product, {"device_id": "d", "user_id": None})
    register(product, "ok-2", device_id="d")
    register(product, "ok-2", **then)
    for to in (ALL, ["ok-1"], ["ok-2"]):
        assert reached(product, to, category="news") == ["ok-2"] * gets_it


def test_an_app_is_told_of_its_users_no_and_cannot_lift_it(product):
    phone = Installation(product, "ok-1", "ann")
    patch(product, opted_out=True)
    assert phone.put(opted_out=False)["opted_out"]
    phone.user = None
    assert phone.put()["opted_out"]
    assert not phone.put(opted_out=False)["opted_out"]


def test_another_installation_at_an_address_that_was_left_shares_the_no(product):
    register(product, "ok-1", "ok-2", device_id="d")
    register(product, "ok-2", opted_out=True)
    register(product, "ok-1", device_id="e")
    assert reached(product, ALL) == reached(product, ["ok-1"]) == []
    register(product, "ok-1", opted_out=False)
    assert reached(product, ["ok-1", "ok-2"]) == ["ok-1"]


@pytest.mark.parametrize("opted_out", [False, True])
def test_an_erased_address_comes_back_only_by_registering_and_as_it_was(product, opted_out):
    register(product, "ok-old", "ok-1", device_id="d", user_id="ann", opted_out=opted_out)
    product.ok("DELETE", "/v1/users/ann")
    reply = load(product, "ok-1", "ok-old", user_id="ann", opted_out=False)
    assert (reply["count"], reply["skipped"], reply["outdated"]) == (0, 2, 2)
    assert (registered(product), reached(product, ["ok-1", "ok-old"])) == ({}, [])
    register(product, "ok-1")
    assert reached(product, ["ok-1"]) == reached(product, ALL) == ([] if opted_out else ["ok-1"])


def test_an_import_can_still_opt_out_an_erased_address(product):
    register(product, "ok-1")
    product.ok("DELETE", "/v1/devices?address=ok-1")
    load(product, "ok-1", opted_out=True)
    register(product, "ok-1")
    assert reached(product, ALL) == []


def test_an_erased_no_covers_the_users_next_phone_and_the_installations_next_token(product):
    product.settings(categories={"news": {}})
    patch(product, opted_out=True, categories={"news": False})
    register(product, "ok-1", device_id="d", opted_out=True)
    product.ok("DELETE", "/v1/users/ann")
    product.ok("DELETE", "/v1/devices?device_id=d")
    assert product.call("GET", "/v1/users/ann").status_code == 404
    register(product, {"token": "ok-2", "user_id": "ann"}, {"token": "ok-3", "device_id": "d"})
    assert reached(product, ALL) == []
    patch(product, opted_out=False)
    assert (reached(product, ALL), reached(product, ALL, category="news")) == (["ok-2"], [])


def test_an_app_that_erases_itself_keeps_its_no_and_can_lift_it(product):
    phone = Installation(product, "ok-1", "ann")
    phone.put(opted_out=True)
    assert phone.call("DELETE").status_code == 204
    assert phone.put()["opted_out"]
    assert not phone.put(opted_out=False)["opted_out"]


def test_a_user_who_returns_after_an_erasure_can_lift_their_own_no(product):
    register(product, "ok-1", "ok-2", user_id="ann")
    patch(product, opted_out=True)
    product.ok("DELETE", "/v1/users/ann")
    register(product, {"token": "ok-1", "user_id": "ann"}, {"token": "ok-2", "user_id": "bo"})
    assert reached(product, ALL) == []
    patch(product, opted_out=False)
    assert reached(product, ALL) == ["ok-1"]


def test_an_erased_installations_no_holds_when_its_new_token_came_first(product):
    register(product, "ok-1", device_id="d", opted_out=True)
    product.ok("DELETE", "/v1/devices?device_id=d")
    register(product, "ok-2")
    register(product, "ok-2", device_id="d")
    assert reached(product, ALL) == []


def test_a_no_stays_after_a_sign_in_and_out_in_one_batch(product):
    patch(product, opted_out=True)
    register(product, {"token": "ok-1", "user_id": "ann"}, {"token": "ok-1", "user_id": None})
    assert reached(product, ALL) == []


@pytest.mark.stand_in
def test_a_no_stays_after_a_sign_out_that_races_it(product):
    register(product, "ok-1", user_id="ann")
    once(product, partial(writes_to, "devices"), lambda: register(product, "ok-1", user_id=None) and None)
    patch(product, opted_out=True)
    assert reached(product, ALL) == reached(product, ["ok-1"]) == []


def test_an_apns_token_that_opts_out_in_the_wrong_field_is_covered(product):
    register(product, "AB" * 32, opted_out=True)
    assert product.counts(send(product, {"apns_tokens": ["AB" * 32]})) == {"skipped": 1}
