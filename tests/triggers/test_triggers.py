"""Making, changing and trying out triggers."""

import pytest

from tests.support.audiences import register
from tests.support.clock import skip, start_of_day
from tests.support.problems import error_of, warning_codes
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.triggers import (
    counts_of,
    event,
    pushed,
    put_trigger,
    saying,
    tell,
    tell_all,
    waiting_for,
)


def test_a_trigger_can_be_read_and_put_back_unchanged(product):
    product.settings(categories={"offers": {}})
    fields = {
        "after_seconds": HOUR,
        "unless": ["Paid"],
        "category": "offers",
        "segment": {"tags": ["vip"]},
        "track": True,
    }
    made = product.call("PUT", "/v1/triggers/cart", {"on": "cart"} | saying("Hi", **fields))
    again = product.call("PUT", "/v1/triggers/cart", made.json(), {"If-Match": made.headers["ETag"]})
    same = product.ok("PUT", "/v1/triggers/cart", again.json())

    assert (made.status_code, again.status_code, same["revision"]) == (201, 200, again.json()["revision"])
    assert made.json() | {"revision": 0} == same | {"revision": 0}
    assert (same["unless"], same["template"], same["status"]) == (["paid"], True, "active")
    assert product.items("/v1/triggers") == [same]
    assert product.call("PUT", "/v1/triggers/cart", same, {"If-Match": '"9"'}).status_code == 412


def test_what_a_trigger_could_not_honour_is_refused(product):
    product.settings(categories={"offers": {}})
    relative = {"where": [{"attribute": "seen", "op": ">", "value": "now-30d"}]}
    faults = {
        "on": {"on": None},
        "to": {"to": {"all": True}},
        "send_at": {"send_at": "now"},
        "after_seconds": {"after_seconds": 367 * DAY},
        "digest_seconds": {"after_seconds": 1, "digest_seconds": 1},
        "unless": {"unless": ["SOLD"]},
        "template": {"template": False},
        "trial": {"trial": {"percent": 10, "wait_seconds": 1}},
        "category": {"category": "unknown"},
        "time_zone": {"delivery": {"quiet_hours": {"from": "21:00", "to": "08:00"}}},
        "delivery.local_time": {"delivery": {"local_time": True}},
        "delivery.max_per_second": {"delivery": {"max_per_second": 5}},
        "segment.where.0.value": {"segment": relative},
        "message.notification.title": saying("{{ event }}"),
    }
    for field, fault in [*faults.items(), ("message.notification.title", saying("{{ event[''] }}"))]:
        assert error_of(product.call("PUT", "/v1/triggers/a", {"on": "sold"} | saying("Hi") | fault)) == (422, field)
    assert error_of(product.call("PUT", "/v1/triggers/a b", {"on": "sold"} | saying("Hi"))) == (422, "id")
    assert product.items("/v1/triggers") == []


def test_quiet_hours_for_its_category_need_a_zone(product):
    product.settings(categories={"offers": {}})
    put_trigger(product, "cart", "cart_changed", category="offers")
    quiet = {"categories": {"offers": {"quiet_hours": {"from": "21:00", "to": "08:00"}}}}
    assert error_of(product.call("PATCH", "/v1/settings", quiet)) == (422, "time_zone")


def test_a_waiting_push_gets_the_text_in_force_when_it_falls_due_and_keeps_its_time(product):
    put_trigger(product, "cart", "cart_changed", "Old", after_seconds=HOUR, unless=["paid"], segment={"tags": ["a"]})
    tell(product, "cart_changed", values={"item": "a hat"})

    edited = product.ok("PATCH", "/v1/triggers/cart", saying("{{ event.item }}", after_seconds=DAY, segment=None))

    assert (edited["revision"], edited["unless"], pushed(product, HOUR + 5)) == (2, ["paid"], ["a hat"])
    entries = product.items("/v1/history?trigger=cart")
    assert [(it["action"], it["trigger"]) for it in entries] == [("edited", "cart"), ("created", "cart")]
    assert entries[0]["changes"].keys() == {"message", "after_seconds", "segment"}


def test_a_trigger_that_is_given_another_event_sends_nothing_for_the_old_one(product):
    put_trigger(product, "nudge", "cart_changed", after_seconds=HOUR)
    tell(product, "cart_changed")
    put_trigger(product, "nudge", "trial_ended", after_seconds=HOUR)
    assert (waiting_for(product), pushed(product, 2 * HOUR)) == ([], [])


def test_only_the_pushes_that_fall_due_while_it_is_paused_are_dropped(product):
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=HOUR)
    tell_all(product, event("cart_changed", "ann", at=product.after(-50 * MINUTE)), event("cart_changed", "bob"))
    product.ok("POST", "/v1/triggers/cart/pause")
    skip(product, 20 * MINUTE)  # Ann's task is late, and comes when the trigger is back.
    product.ok("POST", "/v1/triggers/cart/resume")

    assert (pushed(product, HOUR), counts_of(product, "cart")) == (["bob"], {"accepted": 1, "dropped": 1})


def test_a_trigger_that_is_made_again_sends_none_of_the_old_ones_pushes(product):
    """Nothing heard the order while it was deleted."""
    fields = {"after_seconds": HOUR, "unless": ["paid"]}
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", **fields)
    tell_all(product, event("cart_changed", "ann"), event("cart_changed", "bob"))
    product.ok("DELETE", "/v1/triggers/cart")
    tell(product, "paid", "ann")
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", **fields)
    tell(product, "cart_changed", "bob")

    assert (waiting_for(product), pushed(product, 2 * HOUR)) == ([], ["bob"])


def test_a_status_of_paused_is_heeded_in_what_a_get_showed(product):
    shown = put_trigger(product, "sold", "item_sold")
    paused = product.ok("PUT", "/v1/triggers/sold", shown | {"status": "paused"})
    assert [paused["status"], product.ok("PUT", "/v1/triggers/copy", paused)["status"]] == ["paused"] * 2


@pytest.mark.parametrize("before", [{"after_seconds": 30 * DAY}, {"digest_seconds": 7 * DAY}])
def test_a_shorter_digest_is_in_force_for_the_next_event(product, before):
    put_trigger(product, "likes", "liked", "{{ event.by }}", **before)
    tell(product, "liked", values={"by": "before"})
    put_trigger(product, "likes", "liked", "{{ event.by }}", digest_seconds=MINUTE)
    tell(product, "liked", values={"by": "after"})
    assert "after" in pushed(product, 2 * MINUTE)


def test_a_put_lifts_no_pause_and_a_deleted_trigger_hears_nothing(product):
    put_trigger(product, "sold", "item_sold", paused=True)
    assert warning_codes(put_trigger(product, "sold", "item_sold", "New", paused=False)) == ["still_paused"]
    assert (tell(product, "item_sold")["accepted"], pushed(product)) == (1, [])

    product.ok("DELETE", "/v1/triggers/sold")

    assert tell(product, "item_sold")["unheard"] == 1
    assert product.call("GET", "/v1/triggers/sold").status_code == 404


def test_one_event_can_have_only_so_many_triggers(product):
    for number in range(20):
        put_trigger(product, f"day-{number}", "signed_up")
    put_trigger(product, "day-0", "signed_up", "Edited")
    assert error_of(product.call("PUT", "/v1/triggers/more", {"on": "signed_up"} | saying("Hi"))) == (422, "on")


def test_a_test_renders_it_for_each_device_and_sends_nothing(product):
    register(product, {"token": "ok-tablet", "user_id": "ann", "locale": "ja-JP", "opted_out": True})
    put_trigger(
        product,
        "likes",
        "liked",
        "{{ event_count }} from {{ event.by }}",
        locales={"ja": {"title": "{{ event.by }}さん"}},
    )

    def tried(**body):
        messages = product.ok("POST", "/v1/triggers/likes/test", body)["messages"]
        return {
            (it["message"] and it["message"]["notification"]["title"], it["reason"], *it["missing"]) for it in messages
        }

    assert tried(user_id="ann", values={"by": "Bo"}, event_count=3) == {("3 from Bo", None), ("Boさん", "WITHDRAWN")}
    assert tried(user_id="nobody", values={"by": "Bo"}) == {("1 from Bo", "NO_DEVICE")}
    assert tried() == {(None, "MISSING_ATTRIBUTE", "event.by")}
    assert pushed(product) == []


def test_a_test_push_goes_now_even_while_paused_is_not_counted_and_heeds_a_no(product):
    start_of_day(product)
    product.settings(time_zone="UTC", categories={"offers": {"quiet_hours": {"from": "00:00", "to": "08:00"}}})
    product.ok("PATCH", "/v1/users/bob", {"categories": {"offers": False}})
    put_trigger(product, "cart", "cart_changed", "{{ event.item }}", after_seconds=DAY, category="offers", paused=True)
    test = {"values": {"item": "a hat"}, "send": True}

    id = product.ok("POST", "/v1/triggers/cart/test", test | {"user_id": "ann"})["reservation_id"]

    assert error_of(product.call("POST", "/v1/triggers/cart/test", test | {"user_id": "bob"})) == (422, "user_id")
    assert error_of(product.call("POST", "/v1/triggers/cart/test", {"user_id": "ann", "send": True})) == (422, "values")
    assert (pushed(product), product.counts(id), counts_of(product, "cart")) == (["a hat"], {"accepted": 1}, {})
