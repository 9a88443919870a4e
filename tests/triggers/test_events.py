"""Telling events, and the pushes that go at once."""

import pytest

from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.problems import error_of, invalid_fields
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import titles_by_address
from tests.support.storage import holding
from tests.support.triggers import counts_of, event, give_phones, phone_of, pushed, put_trigger, saying, tell, tell_all


def test_each_event_is_one_push_with_its_own_values_and_the_users_attributes(product):
    product.ok("PATCH", "/v1/users/ann", {"attributes": {"name": "Ann"}})
    put_trigger(product, "sold", "item_sold", "{{ name | default: 'You' }}: {{ event.item }} in {{ event.size }}")

    answer = product.call(
        "POST",
        "/v1/events",
        {
            "events": [
                event("item_sold", "ann", values={"item": "a hat", "size": "M"}),
                event("item_sold", "bob", values={"item": "{{ name }}", "size": 44}),
                event("app_opened"),
            ]
        },
    )
    product.advance(5)

    assert (answer.status_code, answer.json()) == (202, {"accepted": 2, "repeated": 0, "unheard": 1})
    assert titles_by_address(product) == {phone_of("ann"): "Ann: a hat in M", phone_of("bob"): "You: {{ name }} in 44"}
    assert counts_of(product, "sold") == {"accepted": 2}


def test_a_call_makes_one_send_which_the_editors_list_leaves_out(product):
    users = [f"user-{n}" for n in range(150)]
    give_phones(product, *users)
    put_trigger(product, "sold", "item_sold", "{{ user_id }}")
    tell_all(product, *(event("item_sold", it) for it in users))

    assert sorted(pushed(product)) == sorted(users)
    assert product.items("/v1/reservations") == product.items("/v1/reservations?status=sent") == []
    (send,) = product.items("/v1/reservations?origin=trigger")
    assert (send["trigger"], send["to"], send["counts"]["accepted"]) == ("sold", {"trigger": "sold"}, 150)
    (message,) = product.items("/v1/users/user-7/messages")
    assert (message["trigger"], message["title"], message["outcome"]) == ("sold", "user-7", "accepted")
    assert product.items("/v1/users/ann/messages") == []


def test_a_burst_for_one_user_is_pushed_whole_and_no_push_replaces_another(product):
    put_trigger(product, "sold", "item_sold", "{{ event.n }}")
    tell_all(product, *(event("item_sold", values={"n": n}) for n in range(13)))

    assert sorted(map(int, pushed(product, 30))) == list(range(13))
    assert len({it["message"]["android"]["notification"]["tag"] for it in product.local.inbox()}) == 13


def test_a_repeat_is_ignored_for_seven_days(product):
    put_trigger(product, "sold", "item_sold")
    sale = event("item_sold", id=9)
    others = [event("item_sold", "bob", id=9), event("item_sold", id=10)]

    assert tell_all(product, sale, sale | {"id": " 9", "key": "other"}) == {"accepted": 1, "repeated": 1, "unheard": 0}
    assert len(pushed(product)) == 1
    skip(product, 7 * DAY - MINUTE)
    assert tell_all(product, sale, *others) == {"accepted": 2, "repeated": 1, "unheard": 0}
    assert len(pushed(product, 2 * MINUTE)) == 3
    assert tell_all(product, sale)["accepted"] == 1
    assert len(pushed(product)) == 4


def test_an_idempotency_key_makes_events_without_ids_safe_to_repeat(product):
    put_trigger(product, "sold", "item_sold")
    body = {"events": [event("item_sold"), event("item_sold")]}

    answers = [product.ok("POST", "/v1/events", body, {"Idempotency-Key": "k"})["accepted"] for _ in range(2)]

    assert (answers, len(pushed(product))) == ([2, 0], 2)


def test_names_ids_and_times_are_taken_as_people_write_them(product):
    give_phones(product, "42")
    assert put_trigger(product, "Sold", " Item_Sold")["id"] == "sold"

    tell(product, "ITEM_SOLD ", 42, id="", key=7, at=product.now().strftime("%Y-%m-%d %H:%M:%S +0000"), values=[])

    assert pushed(product) == ["Hello"]


def test_a_faulty_event_refuses_its_call_by_name_and_nothing_is_stored(product):
    put_trigger(product, "sold", "item_sold")
    faults = {
        "user_id": {"user_id": None},
        "name": {"name": " "},
        "id": {"id": "undefined"},
        "at": {"at": product.after(6 * MINUTE)},
        "values.cart": {"values": {"cart": {"nested": 1}}},
        "values": {"values": {"a": "x" * 5_000, "b": "x" * 5_000}},
        "value": {"value": {}},
    }
    for field, fault in [*faults.items(), ("at", {"at": "2026-01-01T10:00:00"}), ("at", {"at": 1_700_000_000})]:
        reply = product.call("POST", "/v1/events", {"events": [event("item_sold"), event("item_sold") | fault]})
        assert invalid_fields(reply) == [f"events.1.{field}"]
    assert error_of(product.call("POST", "/v1/events", {"events": [event("item_sold")] * 1_001})) == (422, "events")

    assert pushed(product) == []
    assert product.items("/v1/events/seen") == []


@pytest.mark.stand_in
def test_of_an_unheard_event_only_the_names_are_kept(product):
    tell(product, "item_liked", "carol", values={"liker": "Dave", "stars": 4})
    before = product.local.usage.totals()["writes"]
    tell(product, "item_liked", "carol", values={"liker": "Erin"})

    assert product.local.usage.totals()["writes"] == before
    assert not holding(product, "carol", "Dave")
    (seen,) = product.items("/v1/events/seen")
    assert (seen["name"], seen["values"]) == ("item_liked", {"liker": "text", "stars": "number"})
    skip(product, 32 * DAY)
    assert product.items("/v1/events/seen") == []


@pytest.mark.slow
def test_the_largest_call_is_taken_whole(product):
    for name in ("first", "second"):
        put_trigger(product, name, "noted", "{{ event.text | size }}", after_seconds=HOUR * (name == "second"))
    events = [event("noted", f"user-{n}", values={"text": "x" * 8_000}) for n in range(999)]

    assert tell_all(product, *events, event("noted", values={"text": "x" * 8_000}))["accepted"] == 1_000
    assert pushed(product, HOUR + 2 * MINUTE) == ["8000", "8000"]
    assert counts_of(product, "second") == {"accepted": 1, "no_device": 999}


def test_a_user_with_no_device_is_looked_up_once_more_a_minute_later(product):
    put_trigger(product, "welcome", "signed_up", "{{ user_id }}")
    tell_all(product, event("signed_up", "quick"), event("signed_up", "slow"))
    assert pushed(product, 30) == []
    give_phones(product, "quick")
    assert pushed(product, 40) == ["quick"]
    give_phones(product, "slow")

    assert pushed(product, HOUR) == ["quick"]
    assert counts_of(product, "welcome") == {"accepted": 1, "no_device": 1}


def test_a_value_that_the_event_lacks_skips_the_push_and_no_attribute_stands_in(product):
    register(product, {"token": phone_of("ann"), "attributes": {"event.item": "a fake", "event_count": 9}})
    put_trigger(product, "sold", "item_sold", "{{ event.item }} {{ event_count }}")
    tell_all(product, event("item_sold"), event("item_sold", values={"item": "a hat"}))

    assert pushed(product) == ["a hat 1"]
    assert {it["reason"] for it in product.items("/v1/users/ann/messages")} == {None, "MISSING_ATTRIBUTE"}
    assert counts_of(product, "sold") == {"accepted": 1, "skipped": 1}


def test_an_event_that_is_told_after_its_expiry_is_not_pushed_and_takes_no_other_with_it(product):
    put_trigger(product, "ride", "arrived", "{{ user_id }}", delivery={"expires_after_seconds": 5 * MINUTE})
    tell_all(
        product,
        event("arrived", "ann", at=product.after(-6 * MINUTE)),
        event("arrived", "bob", at=product.after(-4 * MINUTE)),
    )

    assert pushed(product) == ["bob"]
    assert [it["reason"] for it in product.items("/v1/users/ann/messages")] == ["EXPIRED"]


def test_a_push_outside_a_trigger_still_reads_flat_attributes_only(product):
    body = product.body({"users": ["ann"]}, template=True, **saying("{{ event.item }}"))
    assert error_of(product.call("POST", "/v1/reservations", body)) == (422, "message.notification.title")
