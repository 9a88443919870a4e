"""One APNs token is one device, however it is printed and however the first release stored it."""

from urllib.parse import quote

import pytest

from pushahead.people.devices import Device
from tests.support.audiences import register, registered
from tests.support.reservations import send

HEX = "0a1b2c3d" * 8
UPPER, DESCRIBED = HEX.upper(), f"<{' '.join(['0a1b2c3d'] * 8)}>"


def store_as_it_came(product, address, **fields):
    product.local.cloud.store.save(Device(id=address, kind="apns_token", registered_at=product.now(), **fields))


def pushes(product):
    return [item["address"].lower() for item in product.apns.inbox()]


def test_every_spelling_reaches_one_device(product):
    assert register(product, {"apns_token": UPPER}, {"apns_token": DESCRIBED})["count"] == 1
    send(product, {"apns_tokens": [HEX, UPPER, DESCRIBED]})
    assert pushes(product) == [HEX]
    register(product, {"apns_token": UPPER, "opted_out": True}, {"apns_token": HEX, "opted_out": False})
    assert registered(product, f"address={quote(DESCRIBED)}")[HEX]["opted_out"]


def test_devices_stored_twice_get_one_push_and_none_if_either_opted_out(product):
    other = "ab" * 32
    store_as_it_came(product, HEX)
    store_as_it_came(product, UPPER, user_id="ann", tags=("vip",))
    store_as_it_came(product, other, user_id="ann", tags=("vip",))
    store_as_it_came(product, other.upper(), opted_out=True)
    for to in ({"all": True}, {"users": ["ann"]}, {"segment": {"tags": ["vip"]}}):
        send(product, to)
    product.settings(categories={"news": {}})
    send(product, {"apns_tokens": [HEX, other]}, category="news")
    assert pushes(product) == [HEX] * 4


def test_registering_merges_them_and_keeps_the_opt_out(product):
    store_as_it_came(product, HEX, tags=("a",))
    store_as_it_came(product, UPPER, user_id="ann", opted_out=True)
    store_as_it_came(product, DESCRIBED, dead=True, locale="ja")
    assert register(product, {"apns_token": HEX}) == {"count": 1, "created": 0, "updated": 1}
    [device] = registered(product).values()
    kept = [device[name] for name in ("apns_token", "user_id", "tags", "locale", "opted_out", "dead")]
    assert kept == [HEX, "ann", ["a"], "ja", True, False]


def test_erasing_one_spelling_erases_them_all(product):
    store_as_it_came(product, HEX)
    store_as_it_came(product, UPPER)
    assert product.ok("DELETE", f"/v1/devices?address={quote(DESCRIBED)}") == {"deleted": 1}
    assert registered(product) == {}


@pytest.mark.parametrize("opted_out", [False, True])
def test_a_merge_during_a_send_neither_loses_the_push_nor_the_opt_out(product, opted_out):
    store_as_it_came(product, UPPER, time_zone="UTC")
    wall = product.after(15 * 3600)[:19]
    id = product.book({"all": True}, send_at=wall, time_zone="UTC", delivery={"local_time": True})
    product.advance(2 * 3600)
    assert product.counts(id) == {"pending": 1}
    register(product, {"apns_token": HEX, "opted_out": opted_out})
    product.advance(14 * 3600)
    assert product.counts(id) == {"skipped" if opted_out else "accepted": 1}
