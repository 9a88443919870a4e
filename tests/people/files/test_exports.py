import gzip
import io
import json
from collections import Counter

import openpyxl
import pytest

from pushahead.people.files.addresses import read_address_list, read_audience
from pushahead.people.files.devices import read_devices
from tests.support.audiences import CSV, register
from tests.support.reservations import send

APPLE = "ab" * 32
PINPOINT = [
    ["ChannelType", "Address", "OptOut", "User.UserId"],
    ["GCM", "ok-1", "NONE", 7],
    ["GCM", "ok-2", "ALL", 8],
    ["APNS", APPLE, "NONE", 9],
    ["EMAIL", "ann@example.com", "NONE", 7],
]


def as_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def as_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def as_ndjson(rows):
    return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]).encode()


def devices(body):
    entries = read_devices(io.BytesIO(body), limited=True).entries()
    return [(it.kind, it.address, it.user_id, it.opted_out) for _, it, _ in entries]


@pytest.mark.parametrize("save", [as_csv, as_workbook, as_ndjson])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_export_reads_the_same_in_every_format(save, pack):
    body = pack(save(PINPOINT))
    assert devices(body) == [
        ("token", "ok-1", "7", None),
        ("token", "ok-2", "8", True),
        ("apns_token", APPLE, "9", None),
    ]
    audience = read_address_list(body, "token")
    assert (audience.addresses, audience.reading.left_out) == (["ok-1"], {"opted_out": 1, "other_channel": 2})
    assert [it.value for it in read_audience(io.BytesIO(body), "token").entries()] == ["ok-1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "identifier,device_type,invalid_identifier,external_user_id\nok-1,1,t,7\n,0,t,8",
            ("token", "ok-1", "7", True),
        ),
        ("registration_id,active,type,date_created,user_id\nok-1,f,ios,,7", ("token", "ok-1", "7", True)),
        (f"registration_id,active,application_id\n{APPLE},1,", ("apns_token", APPLE, None, False)),
        (
            '{"results": [{"objectId": "a", "deviceType": "android", "deviceToken": "ok-1"}]}',
            ("token", "ok-1", None, None),
        ),
    ],
)
def test_each_export_is_recognised(text, expected):
    assert devices(text.encode()) == [expected]


@pytest.mark.parametrize("cell", ['{vip,"a b"}', '["vip","a b"]', "['vip', 'a b']", "[vip, a b]"])
def test_tags_are_read_as_databases_print_them(cell):
    (entry,) = read_devices(io.BytesIO(f"token\ttags\nok-1\t{cell}".encode())).entries()
    assert entry.value.tags == ("vip", "a b")


def test_an_opt_out_wins_over_a_later_row_and_a_dry_run_stores_nothing(product):
    file = b"token,opted_out\nok-1,true\n,true\nok-1,false"
    dry_run = product.ok("POST", "/v1/devices?dry_run=true", file, CSV)
    assert product.items("/v1/devices") == []
    assert product.ok("POST", "/v1/devices", file, CSV) == dry_run
    assert (dry_run["left_out"], [it["code"] for it in dry_run["warnings"]]) == (
        {"no_address": 1},
        ["opt_out_wins"],
    )
    assert [device["opted_out"] for device in product.items("/v1/devices")] == [True]


def test_an_export_neither_clears_an_opt_out_nor_revives_a_dead_address(product):
    register(product, "ok-1", opted_out=True)
    register(product, "unregistered-1")
    send(product, {"all": True})
    product.ok("POST", "/v1/devices", b"ChannelType,Address,OptOut\nGCM,ok-1,NONE\nGCM,unregistered-1,NONE", CSV)
    found = {it["token"]: (it["opted_out"], it["dead"]) for it in product.items("/v1/devices")}
    assert found == {"ok-1": (True, False), "unregistered-1": (False, True)}


def test_an_opt_out_in_one_part_holds_against_the_others(product):
    id = product.ok("POST", "/v1/audiences", b"token,subscribed\nok-1,no\nok-2,yes", CSV)["id"]
    product.ok("PUT", f"/v1/audiences/{id}/parts/1", b"token,opted_out\nok-1,0\nok-2,1\nok-3,0", CSV)
    send(product, {"audience": id})
    assert product.seen() == Counter(["ok-3"])


@pytest.mark.parametrize("minus", ["-{}", "\u2212{}", "({})", "{}-"])
def test_numbers_and_dates_survive_a_spreadsheet(minus):
    header = "identifier;device_type;notification_types;timezone;last_active"
    file = f"{header}\nok-1;1;{minus.format(2)};{minus.format('18,000')};46023.5"
    ((_, device, _),) = read_devices(io.BytesIO(file.encode())).entries()
    assert (device.opted_out, device.time_zone) == (True, "-05:00")
    assert device.last_seen_at.isoformat() == "2026-01-01T12:00:00+00:00"
