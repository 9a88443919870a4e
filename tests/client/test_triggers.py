from datetime import datetime, timedelta
from decimal import Decimal
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest
from werkzeug import Response

from pushahead import Client
from tests.client.test_client import LOST, failure
from tests.support.product import HOUR
from tests.support.triggers import event, give_phones, pushed, put_trigger, saying


def sales(count):
    return [event("item_sold", values={"item": number}) for number in range(count)]


@pytest.fixture
def sold(product):
    give_phones(product, "ann")
    put_trigger(product, "sold", "item_sold", "Sold {{ event.item }}")


@pytest.mark.parametrize("id", [None, " "])
def test_an_event_whose_replies_are_lost_is_pushed_once(client, front, product, sold, id):
    front.script = [LOST, Response("upstream error", 502)]
    assert client.send_event("item_sold", "ann", id=id, values={"item": "tea"})["repeated"] == 1
    assert pushed(product) == ["Sold tea"]


def test_events_that_look_alike_are_each_pushed_unless_they_share_an_id(client, product, sold):
    [sale], id = sales(1), uuid4()
    assert client.send_events([sale, sale], part_size=1)["accepted"] == 2
    assert client.send_events([sale])["accepted"] == 1
    told = client.send_events([sale | {"id": id}, sale | {"id": str(id)}, event("other")])
    assert told == {"accepted": 1, "repeated": 1, "unheard": 1}
    assert len(pushed(product)) == 4 and "id" not in sale


def test_any_number_of_events_go_in_calls_that_the_api_takes(client, front):
    assert client.send_events(iter(sales(2_001)))["unheard"] == 2_001
    assert len(front.requests) == 3
    assert client.send_events([]) == {"accepted": 0, "repeated": 0, "unheard": 0}


def test_a_refusal_names_the_callers_index_and_the_mended_list_can_be_sent_again(client, product, sold):
    events = sales(5)
    error = failure(client.send_events, [*events[:3], {"name": "item_sold"}, events[4]], part_size=2)
    assert (error.errors[0].field, error.errors[0].code) == ("events.3.user_id", "required")
    assert error.detail.startswith("events.3.user_id") and error.events_taken == 2
    assert error.__notes__ == ["The first 2 events were taken before this: 2 accepted."]

    again = client.send_events(events, idempotency_key=error.idempotency_key)
    assert (again["accepted"], again["repeated"]) == (3, 2)
    assert sorted(pushed(product)) == [f"Sold {number}" for number in range(5)]


def test_a_key_that_is_used_again_for_another_event_does_not_lose_it(client, sold):
    assert [client.send_events([it], idempotency_key="job")["accepted"] for it in sales(2) * 2] == [1, 1, 0, 0]


def test_giving_up_on_an_event_hands_over_the_key_that_makes_a_repeat_safe(client, front, product, sold):
    front.script = [LOST]
    error = failure(Client(product.url, "local", retries=0).send_events, sales(1))
    assert client.send_events(sales(1), idempotency_key=error.idempotency_key)["repeated"] == 1


@pytest.mark.parametrize(
    ("faulty", "words"),
    [
        (event("a", at=datetime.fromisoformat("2020-01-01")), "events.1.at is a naive datetime"),
        (event("a", values={"price": Decimal(1)}), "events.1: A Decimal can't be sent"),
        ("item_sold", "events.1 must be a dict"),
    ],
)
def test_an_event_that_cannot_be_sent_is_named(client, faulty, words):
    with pytest.raises((TypeError, ValueError), match=words) as caught:
        client.send_events([event("a"), faulty], part_size=1)
    assert "1 unheard" in caught.value.__notes__[0]


def test_a_trigger_is_made_followed_changed_and_deleted(client, product):
    give_phones(product, "ann")
    cart = client.put_trigger("cart", on="cart_changed", after_seconds=HOUR, unless=["paid"], **saying("Old"))
    at = (product.now() - timedelta(minutes=50)).replace(microsecond=0).astimezone(ZoneInfo("Asia/Tokyo"))
    client.send_event("cart_changed", "ann", at=at, key=7, values={"item": "tea"})
    [waiting] = client.get_user("ann")["waiting"]
    assert (waiting["key"], datetime.fromisoformat(waiting["due_at"])) == ("7", at + timedelta(hours=1))
    assert [(it["name"], it["values"]) for it in client.events_seen()] == [("cart_changed", {"item": "text"})]

    client.edit_trigger("cart", if_revision=cart["revision"], unless=None, **saying("Buy {{ event.item }}"))
    assert failure(client.edit_trigger, "cart", if_revision=cart["revision"], once=True).code == "stale_revision"
    assert client.pause_trigger("cart")["status"] == "paused"
    assert client.resume_trigger("cart")["status"] == "active"
    assert pushed(product, 700) == ["Buy tea"]
    assert client.get_trigger("cart")["counts"]["accepted"] == 1
    assert sum(it["counts"]["accepted"] for it in client.trigger_counts("cart", days=2)) == 1
    assert list(client.reservations()) == []
    assert [it["trigger"] for it in client.reservations(origin="trigger")] == ["cart"]

    client.put_trigger("other", on="a", **saying("Hi"))
    client.delete_trigger("cart")
    assert [it["id"] for it in client.triggers()] == ["other"]
    actions = [it["action"] for it in client.history(trigger="cart")]
    assert sorted(actions) == ["created", "deleted", "edited", "paused", "resumed"]


def test_a_test_push_whose_reply_is_lost_is_not_sent_again(client, front, product, sold):
    front.script = [LOST]
    [shown] = client.test_trigger("sold", user_id="ann", values={"item": "tea"})["messages"]
    assert shown["message"]["notification"]["title"] == "Sold tea"
    front.script = [LOST]
    assert failure(client.test_trigger, "sold", user_id="ann", values={"item": "tea"}, send=True).may_have_landed
    assert pushed(product) == ["Sold tea"]
