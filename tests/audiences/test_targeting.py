from collections import Counter
from functools import partial

import pytest

from pushahead.local.faults import Fault
from tests.support.audiences import register
from tests.support.faults import asks_for, once
from tests.support.problems import error_of
from tests.support.product import HOUR, tokens, until
from tests.support.reservations import send

DEVICES = [
    {"token": "ann-1", "user_id": "ann", "platform": "ios", "locale": "ja_JP", "tags": ["vip", "news"]},
    {"token": "ann-2", "user_id": "ann", "platform": "web", "locale": "ja", "tags": ["news"]},
    {"fid": "bo-1", "user_id": "bo", "platform": "android", "locale": "en-US", "tags": ["vip"]},
    {"token": "left-1", "user_id": "ann", "platform": "ios", "locale": "ja", "tags": ["vip"], "opted_out": True},
    {"token": "bare-1"},
]
scans = partial(asks_for, "devices")


@pytest.fixture
def product(product):
    return product.without_chores()


def test_users_segments_and_all_pick_exactly_their_live_devices(product):
    register(product, *DEVICES)
    for to, expected in [
        ({"all": True}, "ann-1 ann-2 bare-1 bo-1"),
        ({"users": ["ann", "ann", "nobody"]}, "ann-1 ann-2"),
        ({"segment": {"tags": ["vip"]}}, "ann-1 bo-1"),
        ({"segment": {"tags": ["vip", "news"]}}, "ann-1"),
        ({"segment": {"tags": ["VIP"]}}, ""),
        ({"segment": {"exclude_tags": ["vip"]}}, "ann-2 bare-1"),
        ({"segment": {"platforms": ["Android", "web"]}}, "ann-2 bo-1"),
        ({"segment": {"locales": ["ja"]}}, "ann-1 ann-2"),
        ({"segment": {"locales": ["ja_JP"]}}, "ann-1"),
        ({"segment": {"tags": ["news"], "exclude_tags": ["vip"], "locales": ["ja"]}}, "ann-2"),
    ]:
        before, preview = product.seen(), product.ok("POST", "/v1/preview", product.body(to))
        id = send(product, to)
        assert product.seen() - before == Counter(expected.split()), to
        assert preview["exact"]
        assert product.get(id)["counts"]["total"] == preview["head_count"] == len(expected.split())


def test_one_send_reaches_every_kind_of_address(product):
    register(product, {"token": "ok-1"}, {"fid": "ok-2"}, {"apns_token": "ab" * 32}, user_id="ann")
    assert product.counts(send(product, {"users": ["ann"]})) == {"accepted": 3}
    targets = {(item["message"].get("token"), item["message"].get("fid")) for item in product.fcm.inbox()}
    assert targets == {("ok-1", None), (None, "ok-2")}
    assert [item["address"] for item in product.apns.inbox()] == ["ab" * 32]


def test_devices_are_resolved_when_sending_starts(product):
    register(product, "early-1", "left-1", user_id="ann", tags=["vip"])
    ids = [product.book(to, HOUR) for to in ({"all": True}, {"users": ["ann"]}, {"segment": {"tags": ["vip"]}})]
    assert not any(product.get(id)["counts"]["complete"] for id in ids)
    register(product, "late-1", user_id="ann", tags=["vip"])
    register(product, "left-1", opted_out=True)
    product.advance(2 * HOUR)
    assert product.seen() == {"early-1": 3, "late-1": 3}


def test_a_long_list_of_users_is_resolved_in_steps(product):
    known = range(0, 2_600, 51)
    register(product, *({"token": f"ok-{n}", "user_id": n} for n in known))
    id = send(product, {"users": list(range(2_600))})
    assert product.seen() == Counter(f"ok-{n}" for n in known)
    assert [result["address"] for result in product.results(id, "user_id=2550")] == ["ok-2550"]


def test_each_device_gets_the_text_closest_to_its_locale(product):
    titles = {"ja-JP": "ja", "en_GB": "en-GB", "en-US": "en", "zh_TW": "zh-Hant", "fr": "Spring sale"}
    titles |= {"zh": "zh-Hans", "zh-HK": "zh-Hant"}
    register(product, "none", *({"token": locale, "locale": locale} for locale in titles))
    locales = {locale: {"title": locale, "body": "b"} for locale in ("ja", "en", "en-GB", "zh-Hans", "zh-Hant")}
    send(product, {"all": True}, locales=locales)
    inbox = {item["address"]: item["message"] for item in product.fcm.inbox()}
    assert {token: it["notification"]["title"] for token, it in inbox.items()} == titles | {"none": "Spring sale"}
    assert {message["data"]["post"] for message in inbox.values()} == {"42"}


def test_locales_are_refused_where_they_could_not_apply(product):
    own_title = {"notification": {"title": "a"}, "android": {"notification": {"title": "b"}}}
    for fields in [
        {"to": {"topic": "news"}},
        {"to": {"condition": "'a' in topics"}},
        {"to": {"all": True}, "message": {"data": {"a": "b"}}},
        {"to": {"all": True}, "message": own_title},
    ]:
        body = product.body(locales={"ja": {"title": "春"}}, **fields)
        assert product.call("POST", "/v1/reservations", body).status_code == 422, fields


def test_an_empty_choice_is_refused_rather_than_meaning_everyone(product):
    for to in [{"segment": {}}, {"segment": {"tags": []}}, {"segment": {"tag": ["a"]}}, {"users": []}, {"all": False}]:
        status, field = error_of(product.call("POST", "/v1/reservations", product.body(to)))
        assert (status, field.split(".")[:2]) == (422, ["to", *to])


@pytest.mark.stand_in
@pytest.mark.slow
def test_a_stream_cut_midway_loses_nobody_and_sending_does_not_wait_for_the_scan(product):
    register(product, *tokens(3_500))
    product.fcm.latency = 0.05
    id = product.book({"all": True})
    midway = {}

    def cut_once_sending():
        until(product.seen)
        midway.update(product.get(id)["counts"])
        return Fault.MIDWAY

    once(product, scans, cut_once_sending, after=1)
    product.advance(120)
    assert midway["complete"] is False
    assert product.counts(id) == {"accepted": 3_500}
    assert product.seen() == Counter(tokens(3_500))
