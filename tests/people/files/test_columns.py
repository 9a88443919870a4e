"""Saying what a file's columns are, and being told how they were read."""

import io
from urllib.parse import quote

import pytest

from pushahead import Client
from pushahead.people.files.addresses import read_address_list
from pushahead.people.files.devices import read_devices
from pushahead.people.files.users import read_users
from pushahead.values.errors import Invalid
from tests.support.audiences import CSV, register, registered

FILE = b"push_address,Who,MSG-push,Plan,Notes\nok-1,ann,true,gold,may unsubscribe\nok-2,bo,false,free,"
MEANINGS = {"push_address": "token", "Who": "user_id", "MSG-push": "subscribed", "Plan": "attribute", "Notes": "ignore"}


def query(meanings):
    return "columns=" + quote(",".join(f"{header}:{meaning}" for header, meaning in meanings.items()))


def test_any_export_loads_once_its_columns_are_named(product):
    for route in ("audiences", "devices", "users"):
        assert "columns=HEADER:" in product.call("POST", f"/v1/{route}", FILE, CSV).json()["errors"][0]["message"]

    loaded = product.ok("POST", f"/v1/devices?{query(MEANINGS)}", FILE, CSV)
    assert (loaded["columns"], loaded["encoding"]) == (MEANINGS, "utf-8")
    found = {token: (it["user_id"], it["opted_out"], it["attributes"]) for token, it in registered(product).items()}
    assert found == {"ok-1": ("ann", False, {"Plan": "gold"}), "ok-2": ("bo", True, {"Plan": "free"})}

    audience = product.ok("POST", f"/v1/audiences?{query(MEANINGS)}", FILE, CSV)
    assert (audience["count"], audience["keep"], audience["columns"]) == (1, ["Plan"], MEANINGS | {"Who": "ignore"})
    part = f"/v1/audiences/{audience['id']}/parts/1"
    assert product.ok("PUT", f"{part}?{query(MEANINGS)}", FILE, CSV)["count"] == 2
    assert product.call("PUT", f"{part}?{query(MEANINGS | {'Who': 'attribute'})}", FILE, CSV).status_code == 422

    of_users = MEANINGS | {"push_address": "ignore"}
    assert product.ok("POST", f"/v1/users?{query(of_users)}", FILE, CSV)["columns"] == of_users
    assert product.ok("GET", "/v1/users/ann")["attributes"] == {"Plan": "gold"}
    assert "columns" not in register(product, "ok-3")


def test_the_client_sends_a_file_with_its_columns_and_charset(product, tmp_path):
    (path := tmp_path / "export.csv").write_bytes(FILE.replace(b"gold", "São".encode("cp1252")))
    with Client(product.url, "local") as client:
        assert client.import_devices(path, columns=MEANINGS, dry_run=True)["created"] == 2
        assert registered(product) == {}
        assert client.import_devices(str(path), columns=MEANINGS, charset="latin1")["encoding"] == "cp1252"
        assert registered(product)["ok-1"]["attributes"] == {"Plan": "São"}
        assert client.upload_audience_file(FILE, columns=MEANINGS, name="Sale")["left_out"] == {"opted_out": 1}
        assert client.import_users(FILE, columns=MEANINGS | {"push_address": "ignore"})["created"] == 2


@pytest.mark.parametrize(
    "file",
    [
        "identifier,device_type,notification_types,invalid_identifier,timezone,timezone_id,tags,playtime\n"
        'ok-1,1,31,f,3600,,"{""a"":""b""}",5\n' + "ab" * 32 + ",0,-2,f,3600,Europe/Paris,{},5",
        "ChannelType,Address,OptOut,EndpointStatus,Attributes.Team\nGCM,ok-1,NONE,ACTIVE,red\nGCM,ok-2,ALL,ACTIVE,",
        "token,lang,attributes.plan,categories.news,unsubscribed_at\nok-1,ja,gold,no,0\nok-2,en,,,1767323040",
    ],
)
def test_the_reported_columns_can_be_given_back(file):
    first = read_devices(io.BytesIO(file.encode()))
    entries = first.entries()
    again = read_devices(io.BytesIO(file.encode()), columns=",".join(map(":".join, first.columns.items())))
    assert (again.entries(), again.columns, again.warnings) == (entries, first.columns, [])
    assert [bool(it.value.opted_out) for it in entries] == [False, True]


def test_a_named_column_outranks_a_usual_header_and_may_hold_any_character():
    file = b'token,"To: phone, or tablet"\nok-1,ok-2'
    assert read_address_list(file, "token", columns="To: phone, or tablet:token").addresses == ["ok-2"]
    reading = read_devices(io.BytesIO(file), columns="to phone or tablet:TOKEN,", other_columns="ignore")
    assert [it.value.address for it in reading] == ["ok-2"]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("plan", "a header, a colon and a meaning"),
        ("plan:subscibed", "The meanings are token, "),
        ("plna:subscribed", 'no column "plna"'),
        ("plan:ignore,PLAN:subscribed", "two meanings"),
    ],
)
def test_a_mistake_in_columns_is_refused(product, columns, cause):
    for route, key in (("audiences", "token"), ("devices", "token"), ("users", "user_id")):
        reply = product.call("POST", f"/v1/{route}?columns={columns}", f"{key},plan\nok-1,no".encode(), CSV)
        (error,) = reply.json()["errors"]
        assert (reply.status_code, error["field"], cause in error["message"]) == (422, "columns", True)


def test_a_meaning_that_the_reader_has_no_use_for_is_not_dropped_silently():
    with pytest.raises(Invalid, match="an upload has no categories"):
        read_address_list(b"token,news\nok-1,no", "token", columns="news:categories.news")
    with pytest.raises(Invalid, match="kind=fids"):
        read_address_list(b"id\nf-1", "token", columns="id:fid")
    with pytest.raises(Invalid, match="not about a user"):
        read_users(io.BytesIO(b"user_id,lang\nann,ja"), columns="lang:locale").entries()


@pytest.mark.parametrize(
    ("file", "imported"),
    [
        ("token,user_id\nok-1,ann", True),
        ('{"token": "ok-1", "user_id": "ann"}\n', True),
        ('[{"token": "ok-1", "user_id": "ann"}]', True),
        ('{"NAME": [{"token": "ok-1", "user_id": "ann"}]}', None),
    ],
)
def test_a_file_is_an_import_and_a_batch_is_what_it_says(file, imported):
    devices = read_devices(io.BytesIO(file.replace("NAME", "devices").encode()))
    of_users = file.replace("NAME", "users").replace('"token": "ok-1", ', "").replace("token", "plan")
    assert [it.value.imported for it in (*devices, *read_users(io.BytesIO(of_users.encode())))] == [imported] * 2


def test_tokens_under_device_id_are_pointed_out(product):
    file = b"customer_id,device_id,platform,push_enabled\n1,ok-1,ios,true\n2,ok-2,ios,false\n3,ok-3,ios,true"
    (warning,) = product.ok("POST", "/v1/devices", file, CSV)["warnings"]
    assert warning["code"] == "unknown_device_id"
    assert "Nothing was stored for 3" in warning["message"] and "columns=device_id:token" in warning["message"]
    assert product.ok("POST", "/v1/devices?columns=device_id:token", file, CSV)["warnings"] == []
    assert [it["opted_out"] for _, it in sorted(registered(product).items())] == [False, True, False]


@pytest.mark.parametrize("route", ["audiences", "devices"])
@pytest.mark.parametrize(
    "file", [b'{"push_tokens": ["ok-1", "ok-2"]}\n{"push_tokens": [{"token": "ok-3"}]}', b"push_tokens\n[ok-1 ok-2]"]
)
def test_a_list_of_addresses_in_one_row_is_named(product, route, file):
    assert (
        'has a list in "push_tokens"' in product.call("POST", f"/v1/{route}", file, CSV).json()["errors"][0]["message"]
    )


def test_a_users_language_and_zone_are_only_attributes_and_the_reply_says_so():
    file = b"user_id,language,timezone_id\nann,ja,Asia/Tokyo"
    reading = read_users(io.BytesIO(file))
    assert [it.value.attributes for it in reading] == [{"language": "ja", "timezone_id": "Asia/Tokyo"}]
    assert [it.code for it in reading.warnings] == ["kept_as_attribute"] * 2
    meant = read_users(io.BytesIO(file), columns="language:attribute,timezone_id:attribute")
    assert (len(meant.entries()), meant.warnings) == (1, [])


@pytest.mark.parametrize(
    ("header", "cell", "value", "codes"),
    [
        ("signup_date", "46023", "2026-01-01", []),
        ("lastLoginAt", "46023.5", "2026-01-01T12:00:00", []),
        ("Date of birth", "32874", "1990-01-01", []),
        ("最終購入日", "46023", "2026-01-01", []),
        ("last_purchase", "46023", "46023", ["date_unclear"]),
        ("points", "46023", "46023", []),
        ("spent_to_date", "46023", "46023", []),
        ("signup_date", "20260101", "20260101", []),
    ],
)
def test_a_spreadsheets_count_of_days_is_a_date_where_the_header_says_so(header, cell, value, codes):
    rows = f",{header}\nok-1,{cell}"
    users = read_users(io.BytesIO(f"user_id{rows}".encode()))
    devices = read_devices(io.BytesIO(f"token{rows}".encode()), other_columns="attributes")
    upload = read_address_list(f"token{rows}".encode(), "token", keep=[header])
    assert [*(it.value.attributes for it in (*users, *devices)), upload.rows["ok-1"]] == [{header: value}] * 3
    assert [[it.code for it in reading.warnings] for reading in (users, devices, upload.reading)] == [codes] * 3
