"""Pushes that have fallen due and can't go yet, because of quiet hours or a stop."""

import pytest

from tests.support.audiences import register
from tests.support.clock import skip, start_of_day
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import titles_by_address
from tests.support.tasks import run_next_task
from tests.support.triggers import (
    NIGHT,
    counts_of,
    event,
    gathered_and_stopped,
    give_phones,
    phone_of,
    pushed,
    put_trigger,
    saying,
    tell,
    tell_all,
    waiting_for,
)


@pytest.fixture
def product(product):
    start_of_day(product)
    return product


def at_night(**delivery):
    return NIGHT | {"delivery": NIGHT["delivery"] | delivery}


def due_times(product, user_id):
    return [it["due_at"][11:16] for it in product.ok("GET", f"/v1/users/{user_id}")["waiting"]]


def test_a_reminder_that_quiet_hours_hold_can_still_be_called_off_restarted_and_reworded(product):
    give_phones(product, "carol")
    put_trigger(product, "cart", "cart_changed", "Typo", after_seconds=HOUR, unless=["paid"], **at_night())
    tell_all(product, *(event("cart_changed", user, values={"item": user}) for user in ("ann", "bob", "carol")))
    assert pushed(product, 2 * HOUR) == []

    tell_all(product, event("paid", "ann"), event("cart_changed", "bob", values={"item": "bob again"}))
    product.ok("POST", "/v1/triggers/cart/pause")
    product.ok("PATCH", "/v1/triggers/cart", saying("{{ event.item }}"))
    product.ok("POST", "/v1/triggers/cart/resume")

    assert [due_times(product, user) for user in ("ann", "bob", "carol")] == [[], ["03:00"], ["08:00"]]
    assert sorted(pushed(product, 7 * HOUR)) == ["bob again", "carol"]
    assert counts_of(product, "cart") == {"accepted": 2, "called_off": 1}


def test_the_nights_pushes_go_as_one_send_within_the_budget(product):
    users = [f"user-{n}" for n in range(12)]
    give_phones(product, *users)
    put_trigger(product, "sold", "item_sold", **at_night())
    for user in users:
        tell(product, "item_sold", user)
        product.advance(MINUTE)

    run_next_task(product)

    assert [task.queue.rpartition("-")[2] for task in product.local.tasks.waiting()] == ["bulk"]
    assert (len(pushed(product, MINUTE)), len(product.items("/v1/reservations?origin=trigger"))) == (12, 1)


def test_the_nights_likes_become_one_digest(product):
    put_trigger(product, "likes", "liked", "{{ event_count }} {{ event.n }}", digest_seconds=600, **at_night())
    for number, gap in enumerate([1, 20, 5, 5, 30]):
        tell_all(product, *[event("liked", values={"n": number})] * 2)
        product.advance(gap * MINUTE)

    assert (due_times(product, "ann"), pushed(product, 8 * HOUR)) == (["08:00"], ["10 4"])


def test_expiry_counts_from_the_end_of_quiet_hours_for_each_push_by_itself(product):
    put_trigger(product, "hello", "signed_up", "{{ user_id }}", once=True, **at_night(expires_after_seconds=HOUR))
    skip(product, 3 * HOUR)
    just_before, just_after = product.after(-3 * HOUR - 30), product.after(-3 * HOUR + 30)
    tell_all(product, event("signed_up", "bob", at=just_before), event("signed_up", "ann", at=just_after))
    assert pushed(product, 6 * HOUR) == ["ann"]

    tell_all(product, event("signed_up", "ann"), event("signed_up", "bob"))

    assert pushed(product) == ["ann", "bob"]


def test_each_of_a_users_devices_keeps_its_own_quiet_hours(product):
    register(product, {"token": "ok-in-tokyo", "user_id": "ann", "time_zone": "Asia/Tokyo"})
    put_trigger(product, "sold", "item_sold", **at_night())
    tell(product, "item_sold")
    product.advance(MINUTE)

    assert (list(titles_by_address(product)), due_times(product, "ann")) == (["ok-in-tokyo"], ["08:00"])
    assert counts_of(product, "sold") == {"accepted": 1, "pending": 1}
    assert (len(pushed(product, 8 * HOUR)), counts_of(product, "sold")) == (2, {"accepted": 2})


def test_a_send_that_is_held_notices_whatever_has_changed_and_a_follow_up_leaves_those_people_out(product):
    users = ("paid", "restarted", "opted-out", "handed-over", "unchanged")
    give_phones(product, *users)
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=HOUR, unless=["paid"])
    tell_all(product, *(event("cart_changed", it) for it in users))
    id = gathered_and_stopped(product)
    tell_all(product, event("paid", "paid"), event("cart_changed", "restarted"))
    product.ok("PATCH", "/v1/users/opted-out", {"opted_out": True})
    register(product, {"token": phone_of("handed-over"), "user_id": "carol"})

    product.settings(paused=False)
    product.advance(10)
    product.book({"unsent_of": id})

    assert pushed(product, MINUTE) == ["unchanged"]
    assert [it["reason"] for it in sorted(product.results(id), key=lambda it: users.index(it["user_id"]))] == [
        *("CALLED_OFF", "SUPERSEDED", "WITHDRAWN", "WITHDRAWN", None)
    ]


def test_pausing_stops_a_held_send_for_good_since_its_text_cannot_change(product):
    put_trigger(product, "sold", "item_sold")
    tell(product, "item_sold")
    id = gathered_and_stopped(product)
    for method, path in (("POST", f"{id}/amend"), ("PATCH", id)):
        assert "Edit the trigger" in product.call(method, f"/v1/reservations/{path}", saying("New")).json()["detail"]

    for verb in ("pause", "resume"):
        product.ok("POST", f"/v1/triggers/sold/{verb}")
    product.settings(paused=False)

    assert (pushed(product, HOUR), counts_of(product, "sold")) == ([], {"skipped": 1})


def test_anothers_late_event_does_not_expire_a_device_in_quiet_hours(product):
    register(product, {"token": "ok-in-tokyo", "user_id": "ann", "time_zone": "Asia/Tokyo"})
    put_trigger(product, "sold", "sold", **at_night(expires_after_seconds=6 * HOUR))
    register(product, {"token": "ok-bobs-in-tokyo", "user_id": "bob", "time_zone": "Asia/Tokyo"})
    skip(product, MINUTE)
    tell_all(product, event("sold"), event("sold", "bob", at=product.after(-5 * MINUTE)))
    product.advance(9 * HOUR)
    assert phone_of("ann") in titles_by_address(product)


def test_a_late_first_event_and_the_nights_digest_are_one_push(product):
    put_trigger(product, "likes", "liked", "{{ event_count }}", digest_seconds=600, **at_night())
    skip(product, MINUTE)
    tell(product, "liked", at=product.after(-5 * MINUTE))
    product.advance(HOUR)
    tell(product, "liked")
    assert pushed(product, 8 * HOUR) == ["2"]


def test_waiting_shows_a_held_once_reminder_that_will_go(product):
    put_trigger(product, "cart", "cart", after_seconds=HOUR, once=True)
    tell(product, "cart")
    gathered_and_stopped(product)
    tell(product, "cart")
    shown = waiting_for(product)
    product.settings(paused=False)
    assert (pushed(product, MINUTE), shown) == (["Hello"], [("cart", None)])


def test_old_likes_that_quiet_hours_would_keep_alive_are_not_pushed_one_by_one(product):
    put_trigger(product, "likes", "liked", digest_seconds=600, **at_night(expires_after_seconds=HOUR))
    skip(product, 8 * HOUR + 10 * MINUTE)
    tell_all(product, *(event("liked", at=product.after(-hours * HOUR)) for hours in (2, 3, 4)))
    assert (pushed(product, HOUR), counts_of(product, "likes")) == ([], {"dropped": 3})
