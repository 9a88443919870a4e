"""A push follows a device to its new address, and reaches it once."""

from collections import Counter

import pytest

from pushahead.audiences import uploads as audiences
from pushahead.audiences.kinds import registry
from pushahead.reservations import chunks
from tests.support.audiences import register, registered, upload
from tests.support.faults import asks_for, once
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import outcomes, reached, send


@pytest.fixture
def product(product):
    return product.without_chores()


def quiet_for_hours(product):
    quiet = {"from": product.after(-HOUR)[11:16], "to": product.after(3 * HOUR)[11:16]}
    return {"time_zone": "UTC", "delivery": {"quiet_hours": quiet}}


@pytest.mark.parametrize("to", [["ok-old"], {"users": ["ann"]}, {"all": True}])
def test_a_token_that_is_refreshed_during_a_wait_gets_the_push(product, to):
    register(product, "ok-old", device_id="d", user_id="ann")
    id = product.book(to, **quiet_for_hours(product))
    product.advance(HOUR)
    register(product, {"token": "ok-newer"}, {"fid": "ok-newest"}, device_id="d")
    product.advance(DAY)
    assert [item["message"].get("fid") for item in product.fcm.inbox()] == ["ok-newest"]
    assert outcomes(product, id) == {"ok-old": ("accepted", None)}


def test_a_retry_goes_to_the_new_token(product):
    register(product, "unavailable-1", device_id="d")
    product.book(["unavailable-1"])
    product.advance(1)
    register(product, "ok-1", device_id="d")
    product.advance(HOUR)
    assert product.seen() == {"unavailable-1": 1, "ok-1": 1}


def test_it_is_the_new_address_that_is_marked_dead(product):
    register(product, "ok-1", "unregistered-1", device_id="d")
    send(product, ["ok-1"])
    assert registered(product)["unregistered-1"]["dead"]


@pytest.mark.parametrize("listed", [[0], [0, 1], [2, 0], [1, 2, 0]])
@pytest.mark.parametrize("uploaded", [False, True])
def test_a_list_with_several_of_its_addresses_reaches_it_once(product, monkeypatch, listed, uploaded):
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 10)
    monkeypatch.setattr(audiences, "SLICE_ADDRESSES", 8)
    own, others = tokens(3), tokens(24, start=3)
    register(product, *own, device_id="d")
    everyone = [own[listed[0]], *others, *(own[number] for number in listed[1:])]
    id = send(product, {"audience": upload(product, everyone)} if uploaded else everyone)
    assert product.seen() == Counter([*others, own[2]])
    assert Counter(reason for _, reason in outcomes(product, id).values())["DUPLICATE"] == len(listed) - 1
    assert reached(product, {"unsent_of": id}) == []


def test_each_message_of_a_gaurun_batch_reaches_it_once(product):
    register(product, "a", "b", device_id="d")
    entries = [{"token": them, "platform": 2, "message": text} for text, them in (("1", ["a"]), ("2", ["a", "b"]))]
    product.ok("POST", "/push", {"notifications": entries})
    product.advance(30)
    assert sorted((it["address"], it["message"]["data"]["message"]) for it in product.fcm.inbox()) == [
        ("b", "1"),
        ("b", "2"),
    ]


def test_a_push_does_not_follow_a_phone_to_its_next_user(product):
    register(product, "ok-old", device_id="d", user_id="ann")
    register(product, "ok-new", device_id="d", user_id="bo")
    assert outcomes(product, send(product, ["ok-old"])) == {"ok-old": ("skipped", "WITHDRAWN")}


def test_a_follow_up_finds_a_device_that_changed_provider_or_replaced_a_dead_token(product):
    register(product, "ok-1", {"apns_token": "ab" * 32}, device_id="d")
    register(product, "unregistered-1", device_id="e")
    id = send(product, ["ok-1", "unregistered-1"])
    assert outcomes(product, id)["ok-1"] == ("skipped", "MOVED")
    register(product, "ok-2", device_id="e")
    assert reached(product, {"unsent_of": id}) == ["ok-2"]
    assert [item["address"] for item in product.apns.inbox()] == ["ab" * 32]


@pytest.mark.stand_in
def test_tokens_that_are_refreshed_while_the_registry_is_read_get_it_once(product, monkeypatch):
    monkeypatch.setattr(registry, "PAGE", 8)
    monkeypatch.setattr(registry, "PAGES_A_STEP", 2)
    phones = range(60)
    register(product, *({"token": f"ok-{n}-old", "device_id": n} for n in phones))
    product.advance(HOUR)

    def refresh():
        register(product, *({"token": f"ok-{n}-new", "device_id": n} for n in phones[::2]))

    happened = once(product, lambda rpc, request: asks_for("devices", rpc, request), refresh, after=5)
    id = product.book({"all": True})
    product.advance(60)
    assert happened() and product.counts(id) == {"accepted": len(phones)}
    assert sorted(int(address.split("-")[1]) for address in product.seen().elements()) == list(phones)


def test_a_later_address_that_leads_nowhere_takes_no_ones_place(product):
    for address, user in (("ok-1", "ann"), ("ok-2", "bo"), ("ok-3", "ann")):
        register(product, address, device_id="d", user_id=user)
    assert reached(product, ["ok-1", "ok-2"]) == ["ok-3"]


def test_a_follow_up_reaches_a_device_at_the_other_provider_once(product):
    register(product, "ok-1", "ok-2", {"apns_token": "ab" * 32}, device_id="d")
    cancelled = product.book(["ok-1", "ok-2"], HOUR)
    product.verb(cancelled, "cancel")
    for source in (cancelled, send(product, ["ok-1", "ok-2"])):
        assert product.counts(send(product, {"unsent_of": source})) == {"accepted": 1}


def test_a_follow_up_of_a_broadcast_follows_a_phone_that_was_signed_out(product):
    register(product, "mismatch-1", device_id="d", user_id="ann")
    source = send(product, {"all": True})
    register(product, "ok-1", device_id="d", user_id=None)
    assert reached(product, {"unsent_of": source}) == ["ok-1"]
