"""Devices as earlier releases stored them, with their moves, backups and spellings."""

import json

import pytest

from pushahead.cloud.writes import Write
from pushahead.local.faults import Fault
from pushahead.values.addresses import digest, short_hash
from tests.formats.documents import documents
from tests.formats.samples import HERE
from tests.support.audiences import register, registered
from tests.support.faults import once, writes_to
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import outcomes, reached, send

HEX = "0a1b2c3d" * 8


@pytest.fixture
def product(start_product):
    return start_product(migrate=False)


def store(product, collection, key, body, **indexed):
    fields = {"v": 1, "body": json.dumps(body), "nonces": "", **indexed}
    product.local.cloud.store.commit(Write(collection, key, fields))


def device(product, address, *, kind="token", **fields):
    empty = dict.fromkeys(("user_id", "platform", "locale", "time_zone")) | {"tags": []}
    body = {"id": address, "kind": kind, "registered_at": product.after(-DAY), **empty, **fields}
    live = not (fields.get("opted_out") or fields.get("dead"))
    indexed = {"user_id": fields.get("user_id"), "dead": fields.get("dead", False), "live": live}
    store(product, "devices", digest(address), body, **indexed, live_tags=fields.get("tags", []) if live else [])
    if id := fields.get("device_id"):
        store(product, "installations", digest(id), {"id": digest(id), "device": digest(address)})


def move(product, address, device_id):
    body = {"id": digest(address), "installation": digest(device_id), "at": product.after(-HOUR)}
    store(product, "moves", digest(address), body, at=product.now())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["1", "1b", "2"])
def test_the_first_list_and_topic_push_after_an_upgrade_honour_older_opt_outs(open_sample, name):
    product, _ = open_sample(HERE / name, migrate=False)
    said_no = [address for address, it in registered(product).items() if it["opted_out"]]
    id = product.book({"fids": [*said_no, "ok-stranger"]})
    product.advance(MINUTE)
    assert said_no and product.counts(id) == {"accepted": 1, "skipped": len(said_no)}
    assert product.fcm.subscribers("pushahead-opted-out") == set(said_no)
    assert "pushahead-opted-out" in next(it for it in reached(product, {"topic": "later"}) if "later" in it)


@pytest.mark.stand_in
@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
@pytest.mark.slow
def test_no_opt_out_is_missed_when_a_commit_fails(product, impatient, fault):
    everyone = tokens(240)
    for number, address in enumerate(everyone):
        device(product, address, opted_out=number % 2 == 0)
    happened = once(product, lambda rpc, request: writes_to("flags", rpc, request), lambda: fault, after=1)
    id = product.book(everyone)
    product.advance(3 * MINUTE)
    assert happened() and product.get(id)["finished_at"]
    assert product.seen() == dict.fromkeys(everyone[1::2], 1)


def test_an_old_move_is_followed_and_shares_its_devices_no(product):
    device(product, "ok-new", device_id="d", whole=True)
    device(product, "ok-no", device_id="e", opted_out=True, whole=True)
    for address, device_id in (("ok-old", "d"), ("ok-no-old", "e"), ("ok-erased", "f")):
        move(product, address, device_id)
    assert reached(product, ["ok-old", "ok-no-old", "ok-erased"]) == ["ok-new"]
    assert documents(product, "moves") == []


def test_what_is_said_before_the_migration_reaches_a_device_is_kept(product):
    device(product, "ok-new", device_id="d", whole=True)
    move(product, "ok-old", "d")
    device(product, "ok-erased", opted_out=True)
    register(product, "ok-old", opted_out=True)
    product.ok("DELETE", "/v1/devices?address=ok-erased")
    assert reached(product, ["ok-old", "ok-new", "ok-erased"]) == []
    assert registered(product).keys() == {"ok-new"}


def test_a_device_that_the_first_release_rewrote_gets_its_choices_back(product):
    product.settings(categories={"news": {}, "offers": {}})
    device(product, "ok-1", user_id="ann")
    store(product, "installations", digest("d"), {"id": digest("d"), "device": digest("ok-1")})
    store(product, "backups", digest("ok-1"), {"id": digest("ok-1"), "device_id": "d", "categories": {"news": False}})
    store(product, "users", digest("ann"), {"id": "ann", "categories": {"offers": False}}, copying=False)
    assert [reached(product, {"all": True}, category=name) for name in ("news", "offers", None)] == [[], [], ["ok-1"]]
    assert (registered(product)["ok-1"]["device_id"], documents(product, "backups")) == ("d", [])


def test_spellings_of_one_apns_token_become_one_device_and_a_no_wins(product):
    other = "ab" * 32
    device(product, HEX, kind="apns_token", tags=["a"])
    device(product, HEX.upper(), kind="apns_token", user_id="ann")
    device(product, f"<{HEX}>", kind="apns_token", dead=True, locale="ja")
    device(product, other, kind="apns_token")
    device(product, other.upper(), kind="apns_token", opted_out=True)
    assert outcomes(product, send(product, {"apns_tokens": [HEX, other]}))[other] == ("skipped", "WITHDRAWN")
    send(product, {"all": True})
    assert [item["address"] for item in product.apns.inbox()] == [HEX] * 2
    devices = registered(product)
    assert devices.keys() == {HEX, other}
    assert [devices[HEX][name] for name in ("user_id", "tags", "locale", "dead")] == ["ann", ["a"], "ja", False]


@pytest.mark.slow
def test_an_opt_out_that_an_old_instance_takes_after_the_migration_is_found_within_a_minute(open_sample):
    product, _ = open_sample(HERE / "2", migrate=False)
    send(product, ["ok-first"])
    device(product, "ok-late", opted_out=True, whole=True)
    body = {"id": "late", "at": product.after(0), "marks": [short_hash("ok-late")]}
    store(product, "withdrawals", "late", body, at=product.now())
    product.advance(35)
    assert product.counts(send(product, ["ok-late"])) == {"skipped": 1}
