import pytest

from pushahead.people.apps.registrations import Registration
from pushahead.people.device_input import DeviceUpdate, read_devices_json
from pushahead.people.users import UserUpdate
from pushahead.values.errors import Invalid


def read(**fields):
    update = DeviceUpdate.model_validate({"token": "a"} | fields)
    return update.changes(), [(remark.code, remark.field) for remark in update.warnings]


@pytest.mark.parametrize(
    ("field", "value"),
    [("time_zone", "Etc/Unknown"), ("time_zone", 9), ("locale", "C"), ("locale", ""), ("platform", "fridge")],
)
def test_what_a_phone_reports_oddly_is_left_out(field, value):
    assert read(**{field: value}, tags=["a"]) == ({"tags": ["a"]}, [("value_left_out", field)])


@pytest.mark.parametrize(
    ("field", "value"),
    [("tags", "a,b"), ("user_id", ""), ("attributes", {"a": {}}), ("last_seen_at", "soon"), ("colour", 1), ("fid", "")],
)
def test_no_odd_field_blocks_a_refusal(field, value):
    for refusal in ({"opted_out": True}, {"categories": {"news": False}}):
        assert read(**{field: value}, **refusal) == (refusal, [("value_left_out", field)])
    with pytest.raises(Invalid):
        read_devices_json({"devices": [{"token": "a", field: value}]})


def test_an_odd_category_spares_those_turned_off():
    assert read(categories={"news": False, "sport": [1]})[0] == {"categories": {"news": False}}


def test_an_odd_condition_lets_only_the_refusal_through():
    changes, _ = read(if_user_id=[], user_id=None, opted_out=True, categories={"news": True})
    assert changes == {"opted_out": True, "categories": {}}


def test_a_placeholder_is_left_out():
    assert read(user_id="undefined") == ({}, [("placeholder", "user_id")])
    assert DeviceUpdate(token="(null)").left_out == "placeholder"
    by_id = DeviceUpdate(token="null", device_id="d", opted_out=True)
    assert (by_id.left_out, by_id.address) == (None, "")
    assert DeviceUpdate(token="null", fid="f").address == "f"


def test_a_faulty_entry_does_not_take_anothers_opt_out_with_it():
    updates = read_devices_json({"devices": [{"token": "a", "tags": 1}, 7, {"token": "b", "opted_out": True}]})
    assert [update.left_out for update in updates] == ["invalid", "invalid", None]


def test_an_address_in_the_wrong_field_is_not_quoted():
    [remark] = DeviceUpdate(token="a", time_zone="0a1b2c3d" * 4).warnings
    assert "0a1b2c3d" * 2 not in remark.message


def test_an_app_is_forgiven_likewise():
    given = {"token": "a", "time_zone": "Etc/Unknown", "opted_out": True, "attributes": {"vip": True}, "tags": []}
    registration = Registration.model_validate(given).with_attributes_in([])
    assert registration.model_dump(exclude_none=True) == {"token": "a", "opted_out": True}
    assert {remark.field for remark in registration.warnings} == {"time_zone", "attributes", "tags"}


def test_a_user_is_forgiven_likewise():
    assert UserUpdate(user_id="undefined").left_out == "placeholder"
    user = UserUpdate(user_id="ann", attributes={"a": {}}, categories={"news": False})
    assert (user.attributes, user.categories, len(user.warnings)) == (None, {"news": False}, 1)
