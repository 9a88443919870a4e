"""A badge, or Android's count, that is a template."""

import pytest

from tests.support.audiences import register
from tests.support.cms import hook_body, put_hook, save
from tests.support.messages import SALE, nest
from tests.support.problems import error_of, warning_codes
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import ALL, outcomes, send
from tests.support.triggers import event, give_phones, put_trigger, tell_all

APPLE, OTHER_APPLE = "ab" * 32, "cd" * 32
BADGE, COUNT = "apns.payload.aps.badge", "android.notification.notificationCount"
V2_COUNT = "androidV2.remoteNotification.notification.notificationCount"
SNAKE_V2_COUNT = "android_v2.remote_notification.notification.notification_count"
ABSENT = "absent"


@pytest.fixture
def product(product):
    return product.without_chores()


def with_unread(product, unread):
    """By address. None stands for no such attribute."""
    for address, value in unread.items():
        kind = "apns_token" if address in (APPLE, OTHER_APPLE) else "token"
        register(product, {kind: address, "attributes": {} if value is None else {"unread": value}})


def send_template(product, message, **fields):
    return send(product, {"all": True}, message=message, template=True, **fields)


def at(message, path):
    """As Python writes it, so that neither "3" nor 3.0 passes for 3."""
    for key in path.split("."):
        if key not in message:
            return ABSENT
        message = message[key]
    return repr(message)


def at_fcm(product, path=BADGE):
    return {it["address"]: at(it["message"], path) for it in product.fcm.inbox()}


def at_apns(product):
    return {it["address"]: at(it["message"], "payload.aps.badge") for it in product.apns.inbox()}


def skips(product, id):
    return {address: reason for address, (outcome, reason) in outcomes(product, id).items() if outcome != "accepted"}


def test_each_gets_a_number_and_only_those_who_have_none_are_skipped(product):
    good = {"int": 3, "text": "3", "float": 3.0, "spaced": " 3 ", "zero": 0, "most": 2**31 - 1}
    bad = {"negative": -1, "fraction": 2.5, "huge": 2**31, "word": "many", "flag": True, "json": '1,"sound":"x"'}
    with_unread(product, good | bad | {"lacking": None, APPLE: "7", OTHER_APPLE: -7})
    id = send_template(product, SALE | nest(BADGE, "{{ unread }}") | nest(COUNT, "{{ unread }}"), track=True)
    wanted = {address: str(int(value)) for address, value in good.items()}
    assert (at_fcm(product), at_fcm(product, COUNT), at_apns(product)) == (wanted, wanted, {APPLE: "7"})
    assert skips(product, id) == dict.fromkeys([*bad, OTHER_APPLE], "TEMPLATE_ERROR") | {"lacking": "MISSING_ATTRIBUTE"}
    assert not product.get(id)["warnings"]


@pytest.mark.parametrize("keys", ["badge", "badge category", "category badge", "category badge sound"])
def test_a_blank_badge_is_left_out_and_its_neighbours_stay(product, keys):
    with_unread(product, {"a": 2.4, "b": "many", APPLE: None})
    aps = dict.fromkeys(keys.split(), "{{ unread | round | at_least: 0 | at_most: 999 | default: '' }}")
    others = dict.fromkeys(aps.keys() - {"badge"}, "x")
    send_template(product, SALE | nest("apns.payload.aps", aps | others))
    got = {it["address"]: it["message"]["apns"]["payload"]["aps"] for it in product.fcm.inbox()}
    assert got == {"a": others | {"badge": 2}, "b": others}
    assert product.apns.inbox()[0]["message"]["payload"]["aps"] == others | {"alert": SALE["notification"]}


def test_a_badge_alone_is_an_alert_and_is_not_sent_blank(product):
    with_unread(product, {APPLE: 0, OTHER_APPLE: None})
    id = send_template(product, nest(BADGE, "{{ unread | default: '' }}"))
    [got] = [it["message"] for it in product.apns.inbox()]
    assert (got["payload"], got["headers"]["apns-push-type"]) == ({"aps": {"badge": 0}}, "alert")
    assert skips(product, id) == {OTHER_APPLE: "MISSING_ATTRIBUTE"}


def test_a_variant_may_have_one_in_any_spelling_and_a_text_with_no_tag_is_a_number_too(product):
    with_unread(product, {"a": None})
    variant = {"message": nest(SNAKE_V2_COUNT, "{{ unread | default: 0 | plus: 1 }}")}
    send_template(product, SALE | nest(BADGE, " 3 "), variants={"a": variant, "b": variant})
    assert (at_fcm(product, V2_COUNT), at_fcm(product)) == ({"a": "1"}, {"a": "3"})


def test_an_amendment_may_change_it(product):
    with_unread(product, {"a": 4})
    trial = {"percent": 1e-9, "wait_seconds": HOUR}
    id = product.book({"all": True}, message=SALE | nest(COUNT, "{{ unread }}"), template=True, trial=trial)
    product.advance(MINUTE)
    product.ok("POST", f"{ALL}/{id}/amend", {"message": nest(BADGE, "{{ unread | plus: 1 }}")})
    product.advance(2 * HOUR)
    assert (at_fcm(product, COUNT), at_fcm(product)) == ({"a": "4"}, {"a": "5"})


def test_its_digits_count_towards_the_size(product):
    with_unread(product, {APPLE: 9, OTHER_APPLE: 10})
    room = 4_096 - len('{"k":"","aps":{"badge":9}}')
    id = send_template(product, {"data": {"k": "x" * room}} | nest(BADGE, "{{ unread }}"))
    assert (at_apns(product), skips(product, id)) == ({APPLE: "9"}, {OTHER_APPLE: "TOO_LARGE"})


def test_a_preview_shows_numbers_and_says_who_would_be_skipped(product):
    with_unread(product, {"a": "3", "b": None, "c": -1})
    body = product.body({"all": True}, message=SALE | nest(COUNT, "{{ unread }}"), template=True)
    preview = product.ok("POST", "/v1/preview?validate=true", body)
    assert (preview["samples"], preview["missing"]) == ([SALE | nest(COUNT, 3)], {"unread": 1})
    [warning] = preview["warnings"]
    assert preview["validated"] and COUNT in warning["message"] and "for 1 of the sample" in warning["message"]


def test_one_that_can_never_be_a_number_is_pointed_out_at_booking(product):
    def booked(path, text, **fields):
        return product.call("POST", ALL, product.body({"all": True}, message=SALE | nest(path, text), **fields))

    assert error_of(booked(BADGE, "{{ unread }} new", template=True)) == (422, f"message.{BADGE}")
    assert '"template": true' in booked(COUNT, "{{ unread }}").json()["errors"][0]["message"]
    assert {"template_not_set", "platform_value_invalid"} <= set(warning_codes(booked(BADGE, "{{ unread }}").json()))


def test_a_trigger_takes_it_from_the_event(product):
    give_phones(product, "ann")
    message = SALE | nest(BADGE, "{{ event.unread | plus: 1 }}") | nest(COUNT, "{{ event_count }}")
    put_trigger(product, "likes", "liked", message=message)
    tested = product.ok("POST", "/v1/triggers/likes/test", {"values": {"unread": "8"}, "event_count": 2})
    assert tested["messages"][0]["message"] == SALE | nest(BADGE, 9) | nest(COUNT, 2)
    tell_all(product, event("liked", values={"unread": 4}))
    product.advance(5)
    assert [*at_fcm(product).values(), *at_fcm(product, COUNT).values()] == ["5", "1"]


def test_a_hook_takes_it_from_the_entry(product):
    def tested(**entry):
        return product.call("POST", "/v1/hooks/news/test", {"id": 1, "version": 1, "published": True, "entry": entry})

    put_hook(product, SALE | nest(BADGE, "{{ entry.new }}") | nest(SNAKE_V2_COUNT, "{{ entry.new | plus: 1 }}"))
    save(product, 1, None, {"new": "0"})
    product.advance(HOUR)
    assert [*at_fcm(product).values(), *at_fcm(product, V2_COUNT).values()] == ["0", "1"]
    assert tested(title="Tea").json()["booking"]["message"] == SALE
    assert "comes out as -2 for this entry" in tested(new=-2).text
    never = hook_body(SALE | nest(BADGE, "{{ entry.new }} new"))
    assert error_of(product.call("PUT", "/v1/hooks/news", never)) == (422, f"booking.message.{BADGE}")
