import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.people.files.devices import read_devices
from pushahead.values.errors import Invalid, Unreadable
from tests.support.problems import field_errors_of


def read_devices_csv(body, limited=True, **options):
    return [entry.value for entry in read_devices(io.BytesIO(body), limited=limited, **options).entries()]


def read(body, **options):
    devices = read_devices_csv(body.encode() if isinstance(body, str) else body, **options)
    return [{device.kind: device.address, **device.changes()} for device in devices]


def errors(body, **options):
    return field_errors_of(read, body, **options)


@pytest.mark.parametrize(
    "text",
    [
        'token,user_id,platform,locale,time_zone,tags,opted_out\na,007,ios,ja-JP,Asia/Tokyo,"東京,VIP",true\nb,,,,,,\n',
        "FCM Token;User ID;OS;Language;Timezone;Tags;Opt out\r\na;007;iPhone;ja_JP;asia/tokyo;東京, VIP,;YES\r\nb\r\n",
        "端末一覧\n\nトークン\tユーザーID\tOS\t言語\tタイムゾーン\tタグ\t配信停止\n"
        "a\t007\tiOS 17.2\tja-jp\tAsia/Tokyo\t東京、VIP\tはい\n\t\t\nb\tNULL\t\t\t\t\t\n",
        ',token,userId,platform,locale,tz,tags,optedOut,,\n0,a,="007",IOS,ja-JP,Asia/Tokyo,東京|VIP,1,,\n1,b,,,,,,,,\n',
    ],
)
def test_the_same_devices_come_out_however_the_file_was_saved(text):
    assert read(text) == [
        {
            "token": "a",
            "user_id": "007",
            "platform": "ios",
            "locale": "ja-JP",
            "time_zone": "Asia/Tokyo",
            "tags": ["東京", "VIP"],
            "opted_out": True,
        },
        {"token": "b"},
    ]


def test_each_row_fills_one_of_the_address_columns():
    assert read("token,fid,apns_token\nt,,\n,f,\n,,a") == [{"token": "t"}, {"fid": "f"}, {"apns_token": "a"}]
    assert [error.field for error in errors("token,fid,user_id\nt,f,u\n,,u")] == ["row 2"]


def test_a_cell_of_only_separators_leaves_the_tags_alone():
    assert read("token,tags\na,;") == [{"token": "a"}]


@pytest.mark.parametrize(("cells", "expected"), [("TRUE yes 1 Y t 1.0", True), ("False NO 0 n F いいえ", False)])
def test_booleans_are_read_as_people_write_them(cells, expected):
    assert {read_devices_csv(f"token,opted_out\na,{cell}".encode())[0].opted_out for cell in cells.split()} == {
        expected
    }


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        ("opted_out", "x"),
        ("opted_out", "2"),
        ("opted_out", "-"),
        ("user_id", "1.23E+11"),
        ("user_id", '"1,23457E+11"'),
        ("user_id", "1001.0"),
        ("user_id", '"1,001"'),
        ("user_id", "#REF!"),
        ("tags", '"[""a"",""b]"'),
        ("tags", '"{""a"": 1}"'),
        ("last_seen_at", "01/02/2026"),
    ],
)
def test_an_unclear_value_is_refused_by_the_row_that_the_user_sees(field, cell):
    assert [error.field for error in errors(f"Our devices\n\ntoken,{field}\na,\n\nb,{cell}\n")] == [f"row 6.{field}"]


@pytest.mark.parametrize(("field", "cell"), [("platform", "fridge"), ("time_zone", "Mars/Olympus")])
def test_what_a_phone_reports_oddly_is_left_out_with_a_warning(field, cell):
    reading = read_devices(io.BytesIO(f"Our devices\n\ntoken,{field}\na,\n\nb,{cell}\n".encode()))
    assert [entry.value.changes() for entry in reading.entries()] == [{}, {}]
    assert [warning.message.partition(":")[0] for warning in reading.warnings] == [f"row 6.{field}"]


def test_an_id_that_only_looks_numeric_is_kept():
    assert read("token,user_id\na,12e45\nb,1.5") == [
        {"token": "a", "user_id": "12e45"},
        {"token": "b", "user_id": "1.5"},
    ]


def test_up_to_a_hundred_errors_are_reported_at_once():
    found = errors("token,user_id,opted_out\n" + "a,#REF!,maybe\n" * 80)
    assert [error.field for error in found] == [f"row {n}.{f}" for n in range(2, 52) for f in ("user_id", "opted_out")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("token,time_zoen\na,UTC", '"time_zoen" is unknown'),
        ("token,last_active\na,2026-01-01", "other_columns=attributes"),
        ("token,Subscribed\na,perhaps", "must be true or false"),
        ("token,locale,Language\na,ja,ja", '"locale", "Language" both mean locale'),
        ("token,,tags\na,1,vip", "column 2 has no name"),
        ("token,%\na,1", "column 2 has no name"),
        ("user_id,tags\nu,vip", "no header with a token, fid or apns_token column"),
        ("ok-1,ios\ntoken,platform\nok-2,web", "row 1 is above the header"),
        ("token,tags\na,vip\nb,vip,tokyo", "put quotes around"),
        ("token,tags,opted_out\na,true", "give it every column"),
        ("token,user_id\na,1\nTotal,1", "looks like a total"),
        ("token,tags\n", "no devices"),
        (",,\n", "empty"),
        ('{"devices": []}', "must be a list"),
    ],
)
def test_nothing_in_the_file_is_silently_ignored(text, cause):
    assert cause in errors(text)[0].message


@pytest.mark.slow
def test_the_row_limit_can_be_lifted():
    text = "token\n" + "a\n\n" * 10_000
    assert len(read_devices_csv(text.encode())) == 10_000
    assert "more than 10,000 devices" in errors(text + "b")[0].message
    assert len(read_devices_csv(f"{text}b".encode(), limited=False)) == 10_001


HEADERS = [b"", b"token,user_id,platform,locale,time_zone,tags,opted_out\n", b",fid;tags\n", b"tz,token,\n"]
PIECES = [b"token", b"ok-1", b"ja", b"1", b"../", b"\x83\x67", b"\xe9", *(bytes([c]) for c in b",,,;\t|\"' \r\n")]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(HEADERS), st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_any_bytes_give_devices_or_an_error(header, rest):
    reading = read_devices(io.BytesIO(header + rest), limited=True)
    try:
        devices = [entry.value for entry in reading.entries()]
    except (Invalid, Unreadable):
        return
    assert devices or reading.left_out
    assert all(device.address for device in devices)
