from datetime import date
from functools import partial
from io import BytesIO

import pytest
from openpyxl import Workbook

from pushahead.cloud import writes
from pushahead.local.faults import Fault
from pushahead.people.consent.change_log import ChangeLog
from pushahead.people.devices import Device
from pushahead.values.addresses import short_hash
from tests.support.audiences import CSV, register
from tests.support.faults import deciding, once, writes_to
from tests.support.problems import error_of
from tests.support.product import MINUTE, tokens
from tests.support.reservations import reached

NO_NEWS = {"categories": {"news": False}}
changes_devices = partial(writes_to, "devices")


@pytest.fixture
def cloud(product):
    return product.local.cloud


def patch(product, body):
    return product.ok("PATCH", "/v1/users/ann", body)


def gets_news(cloud, address):
    return cloud.store.get(Device, address).allows("news", True)


def test_a_patch_merges_by_name(product):
    assert error_of(product.call("GET", "/v1/users/ann")) == (404, "not_found")
    patch(product, {"attributes": {"a": 1, "b": ["x"], "c": 1.5}, **NO_NEWS})
    user = patch(product, {"attributes": {"b": None, "c": "text"}})
    assert user == {
        "user_id": "ann",
        "opted_out": False,
        "attributes": {"a": 1, "c": "text"},
        "devices": [],
        "waiting": [],
        **NO_NEWS,
    }
    assert patch(product, {"attributes": {"a": True}})["attributes"]["a"] is True
    product.ok("POST", "/v1/users", {"users": [{"user_id": "ann", "categories": None}]})
    assert patch(product, {"attributes": None}) == user | {"attributes": {}}
    product.ok("DELETE", "/v1/users/ann")
    assert product.call("GET", "/v1/users/ann").status_code == 404


def test_the_record_applies_to_a_phone_only_while_it_is_the_users(product, cloud):
    register(product, "before", user_id="ann", attributes={"plan": "free", "model": "8"})
    patch(product, {"attributes": {"plan": "gold"}, **NO_NEWS})
    register(product, "after", user_id="ann")
    assert cloud.store.get(Device, "before").all_attributes == {"plan": "gold", "model": "8"}
    assert not gets_news(cloud, "before") and not gets_news(cloud, "after")
    register(product, {"token": "before", "user_id": None}, {"token": "after", "user_id": "bo"})
    assert cloud.store.get(Device, "before").all_attributes == {"plan": "free", "model": "8"}
    assert not gets_news(cloud, "before") and gets_news(cloud, "after")


@pytest.mark.parametrize(("choice", "is_logged"), [(False, True), (None, True), (True, False)])
def test_sends_under_way_learn_of_a_yes_that_is_taken_back(product, cloud, choice, is_logged):
    patch(product, {"categories": {"news": True}})
    register(product, "ok-1", user_id="ann")
    patch(product, {"categories": {"news": choice}, "attributes": {"a": 1}})
    logged = [entry.hashes for entry in ChangeLog(cloud.store).until(product.now()).first(9)]
    assert logged == [[short_hash("ok-1")]] * is_logged


def test_a_change_reaches_more_devices_than_one_commit_holds(product, monkeypatch):
    register(product, *tokens(5), user_id="ann")
    monkeypatch.setattr(writes, "COMMIT_WRITES", 2)
    assert [device["opted_out"] for device in patch(product, {"opted_out": True})["devices"]] == [True] * 5
    assert reached(product, tokens(6)) == tokens(1, start=5)


@pytest.mark.stand_in
@pytest.mark.parametrize("has_record", [False, True])
def test_a_device_that_joins_during_a_change_gets_it(product, cloud, has_record):
    if has_record:
        patch(product, {"attributes": {"a": 1}})
    once(product, changes_devices, lambda: patch(product, NO_NEWS) and None)
    register(product, "ok-1", user_id="ann")
    assert not gets_news(cloud, "ok-1")


@pytest.mark.stand_in
def test_an_earlier_change_is_never_copied_over_a_later_one(product, cloud):
    register(product, "ok-1", user_id="ann")
    patch(product, NO_NEWS)
    once(product, changes_devices, lambda: patch(product, NO_NEWS) and None)
    patch(product, {"categories": {"news": True}})
    assert not gets_news(cloud, "ok-1")


@pytest.mark.stand_in
def test_repair_finishes_a_copy_that_was_cut_short(product, cloud):
    register(product, "ok-1", user_id="ann")
    with deciding(product, lambda rpc, request: Fault.BEFORE if changes_devices(rpc, request) else None):
        assert product.call("PATCH", "/v1/users/ann", NO_NEWS).status_code == 503
    assert gets_news(cloud, "ok-1")
    product.advance(6 * MINUTE)
    assert not gets_news(cloud, "ok-1")


def test_bad_input_is_named_but_not_quoted(product):
    for body, field in [
        ({"attributes": {"a": {"b": "secret"}}}, "attributes.a"),
        ({"attributes": {"a": ["secret", 1]}}, "attributes.a"),
        ({"attributes": {"a": "secret" * 1_000, "b": "secret" * 1_000}}, "attributes"),
        ({"attributes": dict.fromkeys(map(str, range(101)), 1)}, "attributes"),
        ({"categories": {"news": "no"}}, "categories.news"),
        ({"tags": []}, "tags"),
    ]:
        reply = product.call("PATCH", "/v1/users/ann", body)
        assert error_of(reply) == (422, field)
        assert "secret" not in reply.text + str(product.log_lines)


def test_a_user_who_would_pass_the_limit_refuses_the_whole_batch(product):
    patch(product, {"attributes": dict.fromkeys(map(str, range(100)), 1)})
    users = [{"user_id": id, "attributes": {"more": 1}} for id in [*range(70), "ann"]]
    assert error_of(product.call("POST", "/v1/users", {"users": users})) == (422, "users.70.attributes")
    assert product.call("GET", "/v1/users/0").status_code == 404
    assert product.ok("POST", "/v1/users", {"users": users[:70]}) == {"count": 70, "created": 70, "updated": 0}


def test_a_file_has_a_column_for_each_attribute(product):
    patch(product, {"attributes": {"plan": "gold"}})
    file = "Members\n\nUser ID;plan;member_id;categories.news\nann;;007;No\n"
    product.ok("POST", "/v1/users", file.encode("utf-16"), CSV)
    user = product.ok("GET", "/v1/users/ann")
    assert (user["attributes"], user["categories"]) == ({"plan": "gold", "member_id": "007"}, {"news": False})
    assert error_of(product.call("POST", "/v1/users", b"user_id,token\nann,ok-1\n", CSV)) == (422, "body")
    assert error_of(product.call("POST", "/v1/users", b"user_id,plan\n1001.0,a\n", CSV)) == (422, "row 2.user_id")


def test_a_spreadsheets_dates_totals_and_thousands_are_not_misread(product):
    book = Workbook()
    for row in (["user_id", "points", "expires"], ["ann", "1,200", date(2027, 3, 1)], ["Total", 1_200]):
        book.active.append(row)
    book.save(file := BytesIO())
    reply = product.ok("POST", "/v1/users", file.getvalue())
    assert (reply["count"], [it["code"] for it in reply["warnings"]]) == (1, ["number_unclear", "not_a_user"])
    assert product.ok("GET", "/v1/users/ann")["attributes"] == {"points": "1,200", "expires": "2027-03-01"}
