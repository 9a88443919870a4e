"""JSON and files agree on what is junk, and neither lets it block an opt-out."""

import pytest

from pushahead.people.apps.registrations import Registration
from pushahead.people.device_input import DeviceUpdate, read_devices_json
from pushahead.values.errors import Invalid
from tests.support.audiences import CSV, registered
from tests.support.reservations import send

HEX = "0a1b2c3d" * 8
DESCRIBED = f"<{' '.join(['0A1B2C3D'] * 8)}>"
COLUMNS = ["token", "user_id", "time_zone", "last_seen_at", "opted_out"]
ROWS = [
    ["(null)", "ann", "", "", ""],
    ["undefined", "bo", "", "", ""],
    ["ok-1", "undefined", "GMT+09:00", "", ""],
    ["ok-2", "", "Etc/Unknown", "soon", "true"],
    ["ExponentPushToken[abc]", "", "EST", "", ""],
]


def read(**fields):
    update = DeviceUpdate.model_validate({"token": "a"} | fields)
    return update.changes(), [(warning.code, warning.field) for warning in update.warnings]


@pytest.mark.parametrize(
    ("field", "value"),
    [("time_zone", "Etc/Unknown"), ("time_zone", 9), ("locale", "C"), ("locale", ""), ("platform", "fridge")],
)
def test_an_invalid_platform_locale_or_zone_is_left_out(field, value):
    assert read(**{field: value}, tags=["a"]) == ({"tags": ["a"]}, [("value_left_out", field)])


def test_a_warning_stays_with_its_entry_and_out_of_its_fields():
    odd, plain = read_devices_json({"devices": [{"token": "a", "locale": "C"}, {"token": "a"}]})
    copy = odd.model_copy(update={"opted_out": True})
    copy.mark_beside_opt_out()
    assert [len(it.warnings) for it in (odd, copy, plain)] == [1, 1, 0]
    assert not odd.must_not_fail
    assert odd.model_dump() == plain.model_dump()


@pytest.mark.parametrize(("letter", "bytes_as_json"), [("a", 1), ("\b", 2), ("😀", 4), ("\x01", 6)])
def test_attributes_are_measured_as_json(letter, bytes_as_json):
    most = letter * ((8 * 1024 - len('{"a":""}')) // bytes_as_json)
    assert read(attributes={"a": most})[1] == []
    assert read(attributes={"a": most + letter}, opted_out=True)[1] == [("value_left_out", "attributes")]


@pytest.mark.parametrize(
    ("field", "value"),
    [("tags", "a,b"), ("user_id", ""), ("attributes", {"a": {}}), ("last_seen_at", "soon"), ("colour", 1), ("fid", "")],
)
def test_no_invalid_field_blocks_an_opt_out(field, value):
    for opt_out in ({"opted_out": True}, {"categories": {"news": False}}):
        assert read(**{field: value}, **opt_out) == (opt_out, [("value_left_out", field)])
    with pytest.raises(Invalid):
        read_devices_json({"devices": [{"token": "a", field: value}]})


def test_an_invalid_category_spares_those_turned_off():
    assert read(categories={"news": False, "sport": [1]})[0] == {"categories": {"news": False}}


def test_an_invalid_condition_lets_only_the_opt_out_through():
    changes, _ = read(if_user_id=[], user_id=None, opted_out=True, categories={"news": True})
    assert changes == {"opted_out": True, "categories": {}}


def test_a_placeholder_is_left_out():
    assert read(user_id="undefined") == ({}, [("placeholder", "user_id")])
    assert DeviceUpdate(token="(null)").left_out == "placeholder"
    by_id = DeviceUpdate(token="null", device_id="d", opted_out=True)
    assert (by_id.left_out, by_id.address) == (None, "")
    assert DeviceUpdate(token="null", fid="f").address == "f"


def test_an_address_in_the_wrong_field_is_not_quoted():
    [warning] = DeviceUpdate(token="a", time_zone="0a1b2c3d" * 4).warnings
    assert "0a1b2c3d" * 2 not in warning.message


def test_an_apps_invalid_fields_are_left_out_too():
    given = {"token": "a", "time_zone": "Etc/Unknown", "opted_out": True, "attributes": {"vip": True}, "tags": []}
    registration = Registration.model_validate(given).with_attributes_in([])
    assert registration.model_dump(exclude_none=True) == {"token": "a", "opted_out": True}
    assert {warning.field for warning in registration.warnings} == {"time_zone", "attributes", "tags"}


def codes(reply):
    return sorted(warning["code"] for warning in reply["warnings"])


@pytest.mark.parametrize("as_csv", [False, True])
def test_junk_is_left_out_with_a_warning_of_each_kind(product, as_csv):
    csv = "\n".join(map(",".join, [COLUMNS, *ROWS])).encode()
    devices = [{name: cell for name, cell in zip(COLUMNS, row, strict=True) if cell} for row in ROWS]
    reply = product.ok("POST", "/v1/devices", *((csv, CSV) if as_csv else ({"devices": devices},)))
    assert (reply["count"], reply["left_out"]) == (3, {"placeholder": 2})
    assert codes(reply) == [
        *["placeholder"] * 2,
        *["value_left_out"] * 2,
        "wrong_token_kind",
        "zone_ignores_summer_time",
    ]
    stored = registered(product)
    assert (stored["ok-1"]["user_id"], stored["ok-1"]["time_zone"]) == (None, "+09:00")
    assert (stored["ok-2"]["opted_out"], stored["ok-2"]["time_zone"]) == (True, None)


def test_an_invalid_entry_does_not_cost_another_its_opt_out(product):
    devices = [{"token": "ok-1", "tags": 7}, 7, {"device_id": "unknown"}, {"token": "ok-2", "opted_out": True}]
    reply = product.ok("POST", "/v1/devices", {"devices": devices})
    assert (reply["left_out"], codes(reply)) == ({"invalid": 2}, ["entry_left_out", "value_left_out"])
    assert {token: it["opted_out"] for token, it in registered(product).items()} == {"ok-2": True}


def test_an_opt_out_with_two_addresses_holds_for_both_and_makes_no_second_live_device(product):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-1"}, {"token": "ok-2"}]})
    devices = [
        {"token": "ok-1", "fid": "f-1", "device_id": "new", "opted_out": True, "last_seen_at": "2026-01-02"},
        {"token": "ok-2", "apns_token": HEX, "categories": {"news": False, "sport": True}},
    ]
    assert "several_addresses" in codes(product.ok("POST", "/v1/devices", {"devices": devices}))
    stored = {it["token"] or it["fid"]: (it["opted_out"], it["categories"]) for it in product.items("/v1/devices")}
    assert stored == {"ok-1": (True, {}), "f-1": (True, {}), "ok-2": (False, {"news": False})}


def test_no_error_in_a_users_batch_or_patch_keeps_a_category_on(product):
    off, more = {"categories": {"news": False}}, {"attributes": {"more": 1}}
    full = dict.fromkeys(map(str, range(100)), 1)
    product.ok("POST", "/v1/users", {"users": [{"user_id": id, "attributes": full} for id in "abc"]})
    users = [{"user_id": "x", "colour": 1}, {"user_id": "a", **more}, {"user_id": "b", **off, **more}]
    reply = product.ok("POST", "/v1/users", {"users": users})
    assert (reply["left_out"], codes(reply)) == ({"invalid": 1}, ["entry_left_out", "value_left_out"])
    for id, invalid in {"c": more, "d": {"attributes": {"a": {}}}, "e": {"user_id": "e"}}.items():
        assert codes(product.ok("PATCH", f"/v1/users/{id}", off | invalid)) == ["value_left_out"]
    product.ok("POST", "/v1/users", b'{"user_id": "f", "likes": [{}], "categories": {"news": false}}\n')
    for id in "bcdef":
        user = product.ok("GET", f"/v1/users/{id}")
        assert user["categories"] == {"news": False} and "more" not in user["attributes"]


@pytest.mark.parametrize(
    ("route", "file"),
    [("users", b"user_id,categories.news\na,perhaps\nb,no"), ("devices", b"token,fid,opted_out\na,f,yes\nb,,yes")],
)
def test_a_refused_file_says_that_its_opt_outs_are_not_in_force(product, route, file):
    reply = product.call("POST", f"/v1/{route}", file, CSV)
    assert reply.status_code == 422 and "No opt-out in this file has been saved" in reply.text
    assert product.call("GET", "/v1/users/b").status_code == 404 and not registered(product)


def test_a_placeholder_is_no_user(product):
    reply = product.ok("POST", "/v1/users", {"users": [{"user_id": "undefined"}, {"user_id": "ann"}]})
    assert (reply["count"], reply["left_out"], codes(reply)) == (1, {"placeholder": 1}, ["placeholder"])


@pytest.mark.parametrize("header", [[], ["apns_token"]])
def test_an_upload_has_each_token_once_and_no_placeholder(product, header):
    file = "\n".join([*header, DESCRIBED, "(null)", HEX.upper(), HEX]).encode()
    audience = product.ok("POST", "/v1/audiences?kind=apns_tokens", file, CSV)
    assert (audience["left_out"], codes(audience)) == ({"placeholder": 1}, ["placeholder"])
    send(product, {"audience": audience["id"]})
    assert [item["address"] for item in product.apns.inbox()] == [HEX]
