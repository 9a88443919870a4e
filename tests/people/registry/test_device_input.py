import pytest
from pydantic import TypeAdapter

from pushahead.people.device_input import DeviceBatch, DeviceUpdate, UserId, read_devices_json
from tests.support.problems import field_errors_of


def changes(**fields):
    return DeviceUpdate.model_validate({"token": "ok-1", **fields}).changes()


def faults(body):
    return field_errors_of(read_devices_json, body)


@pytest.mark.parametrize("kind", ["token", "fid", "apns_token"])
def test_a_device_has_one_trimmed_address(kind):
    (device,) = read_devices_json({"devices": [{"token": None, "fid": None, kind: " ok-1\n"}]})
    assert (device.kind, device.address, device.changes()) == (kind, "ok-1", {})


def test_values_are_stored_in_one_spelling():
    assert changes(user_id=42, platform=" iPadOS", locale="ja_JP", time_zone="asia/tokyo", opted_out=False) == {
        "user_id": "42",
        "platform": "ios",
        "locale": "ja-JP",
        "time_zone": "Asia/Tokyo",
        "opted_out": False,
    }
    as_given = {"locale": "zh-Hant-TW", "time_zone": "Asia/Calcutta"}
    assert changes(**as_given) == as_given


def test_tags_are_trimmed_and_distinct_and_keep_their_case():
    assert changes(tags=[" VIP", "vip", "VIP", "か\u3099", "が", 7]) == {"tags": ["VIP", "vip", "が", "7"]}


def test_a_tag_pasted_from_a_web_page_matches_the_one_typed():
    assert changes(tags=["spring\u00a0sale"]) == {"tags": ["spring sale"]}


def test_null_clears_a_field_but_never_an_opt_out():
    assert changes(user_id=None, locale=None, tags=None, opted_out=None) == {
        "user_id": None,
        "locale": None,
        "tags": [],
    }


def test_values_at_their_limits_are_accepted():
    tags = [f"{n:0100}" for n in range(100)]
    assert changes(token="a" * 4096, user_id="u" * 256, tags=tags) == {"user_id": "u" * 256, "tags": tags}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"token": None}, "devices.1"),
        ({"fid": "f-1"}, "devices.1"),
        ({"token": " "}, "devices.1.token"),
        ({"token": "a" * 4097}, "devices.1.token"),
        ({"token": "\ud800"}, "devices.1.token"),
        ({"user_id": True}, "devices.1.user_id"),
        ({"user_id": 1.5}, "devices.1.user_id"),
        ({"user_id": "u" * 257}, "devices.1.user_id"),
        ({"tags": "a,b"}, "devices.1.tags"),
        ({"tags": ["a", "t" * 101]}, "devices.1.tags.1"),
        ({"tags": [str(n) for n in range(101)]}, "devices.1.tags"),
        ({"opted_out": "maybe"}, "devices.1.opted_out"),
        ({"opt_in": True}, "devices.1.opt_in"),
    ],
)
def test_an_error_names_its_device_and_field(fields, field):
    assert [fault.field for fault in faults({"devices": [{"token": "a"}, {"token": "b", **fields}]})] == [field]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ([{"token": "a"}], "body"),
        ({}, "devices"),
        ({"devices": []}, "devices"),
        ({"devices": [{"token": "a"}] * 10_001}, "devices"),
        ({"devices": ["a"]}, "devices.0"),
        ({"devices": [{"token": "a"}], "replace": True}, "replace"),
    ],
)
def test_a_batch_of_the_wrong_shape_is_refused(body, field):
    assert [fault.field for fault in faults(body)] == [field]


def test_up_to_a_hundred_errors_are_reported_at_once():
    assert [fault.field for fault in faults({"devices": [{}] * 150})] == [f"devices.{n}" for n in range(100)]


@pytest.mark.parametrize("address", ["cAbCdEfGhIjKlMnOpQrStU", "0123456789abcdef" * 4, "x:APA91b" + "Hk3_x-9Qz0" * 9])
def test_an_address_in_the_wrong_place_is_not_quoted(address):
    device = {"token": "a", "platform": address, "locale": address, "time_zone": address, address: 1}
    assert address not in str(faults({"devices": [device]}))


def test_the_schema_states_the_limits():
    schema = DeviceBatch.model_json_schema()
    assert schema["properties"]["devices"]["maxItems"] == 10_000
    assert schema["$defs"]["DeviceUpdate"]["properties"]["user_id"]["anyOf"][0]["maxLength"] == 256


def test_a_user_id_reads_the_same_outside_a_device():
    assert TypeAdapter(list[UserId]).validate_python([42, " u-1 "]) == ["42", "u-1"]
