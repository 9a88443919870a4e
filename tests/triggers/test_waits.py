"""Pushes that wait: reminders, digests, and those that go once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from pushahead.local.faults import Fault
from tests.support.clock import skip
from tests.support.faults import asks_for, once, writes_to
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.triggers import (
    counts_of,
    event,
    give_phones,
    pushed,
    put_trigger,
    tell,
    tell_all,
    waiting_for,
)


def cart(product, **fields):
    fields = {"after_seconds": HOUR, "unless": ["order_placed"]} | fields
    return put_trigger(product, "cart", "cart_changed", "{{ event.item | default: 'Cart' }}", **fields)


def likes(product, **fields):
    put_trigger(product, "likes", "liked", "{{ event_count }} {{ event.by }}", digest_seconds=600, **fields)


def like(product, by, **fields):
    tell(product, "liked", values={"by": by}, **fields)


def test_a_newer_event_restarts_the_wait_and_an_older_one_changes_nothing(product):
    cart(product)
    tell(product, "cart_changed", values={"item": "first"})
    product.advance(30 * MINUTE)
    at = product.now()
    tell(product, "cart_changed", at=at.isoformat(), values={"item": "newest"})
    tell(product, "cart_changed", at=product.after(-MINUTE), values={"item": "late"})

    (waiting,) = product.ok("GET", "/v1/users/ann")["waiting"]
    assert datetime.fromisoformat(waiting["due_at"]) == at + timedelta(hours=1)
    assert pushed(product, HOUR - MINUTE) == []
    assert (pushed(product, MINUTE + 5), waiting_for(product)) == (["newest"], [])

    tell(product, "cart_changed", at=(at - timedelta(seconds=1)).isoformat(), values={"item": "later still"})
    assert pushed(product, 2 * HOUR) == ["newest"]


@pytest.mark.parametrize("order_first", [False, True])
def test_an_order_at_or_after_the_cart_calls_it_off_whichever_arrives_first(product, order_first):
    cart(product)
    at = product.now()
    orders = [
        event("order_placed", user, at=(at + timedelta(seconds=by)).isoformat())
        for user, by in (("ann", 0), ("bob", -1))
    ]
    carts = [event("cart_changed", user, at=at.isoformat(), values={"item": user}) for user in ("ann", "bob")]
    for events in (orders, carts) if order_first else (carts, orders):
        tell_all(product, *events)

    assert (waiting_for(product), counts_of(product, "cart")) == ([], {"called_off": 1})
    assert pushed(product, 2 * HOUR) == ["bob"]
    assert counts_of(product, "cart") == {"called_off": 1, "accepted": 1}


def test_keys_are_kept_apart_and_what_has_no_key_is_about_them_all(product):
    cart(product)
    tell_all(
        product, *(event("cart_changed", user, key=key) for user in ("ann", "bob") for key in ("hat", "bag", None))
    )

    tell_all(product, event("order_placed", "ann", key="hat"), event("order_placed", "bob"))

    assert (waiting_for(product, "ann"), waiting_for(product, "bob")) == ([("cart", "bag")], [])
    assert len(pushed(product, 2 * HOUR)) == 1


@pytest.mark.stand_in
def test_an_order_calls_off_a_long_wait_even_if_clearing_it_failed(product, impatient):
    cart(product, after_seconds=20 * DAY)
    tell(product, "cart_changed")
    failed = once(product, lambda *call: asks_for("waits", *call), lambda: Fault.BEFORE)
    tell(product, "order_placed")
    assert failed() and waiting_for(product) == []

    skip(product, 19 * DAY)
    product.local.scheduler.run_sweep()

    assert (pushed(product, 2 * DAY), counts_of(product, "cart")) == ([], {"called_off": 1})


@pytest.mark.stand_in
def test_an_order_while_the_wait_is_being_gathered_stops_the_push(product):
    cart(product)
    tell(product, "cart_changed")
    paid = once(product, lambda *call: writes_to("reservations", *call), lambda: tell(product, "order_placed") and None)

    assert (pushed(product, 2 * HOUR), paid(), counts_of(product, "cart")) == ([], True, {"called_off": 1})


def test_a_wait_of_months_gets_its_alarm_from_the_sweep(product):
    put_trigger(product, "renew", "subscribed", after_seconds=300 * DAY)
    tell(product, "subscribed")
    assert product.local.tasks.waiting() == []

    skip(product, 272 * DAY)
    product.local.scheduler.run_sweep()

    assert pushed(product, 28 * DAY - MINUTE) == []
    assert pushed(product, 2 * MINUTE) == ["Hello"]


def test_waits_share_alarms_and_each_handler_sets_the_next(product):
    users = [f"user-{n}" for n in range(6)]
    give_phones(product, *users)
    cart(product)
    for number, user in enumerate(users):
        tell(product, "cart_changed", user, at=product.after(number // 2 * MINUTE), values={"item": str(number // 2)})
    tell_all(product, *(event("order_placed", user, at=product.after(MINUTE)) for user in users[:2]))

    assert len(product.local.tasks.waiting()) == 1
    assert pushed(product, HOUR + 90) == ["1", "1"]
    assert pushed(product, MINUTE) == ["1", "1", "2", "2"]
    assert product.local.tasks.waiting() == []


def test_a_user_who_has_only_a_wait_can_be_looked_up(product):
    cart(product)
    tell(product, "cart_changed", "newcomer", key="hat")
    assert waiting_for(product, "newcomer") == [("cart", "hat")]
    assert product.call("GET", "/v1/users/stranger").status_code == 404


def test_a_digest_pushes_the_first_event_and_then_one_for_each_period_that_has_any(product):
    likes(product)
    like(product, "a")
    assert pushed(product) == ["1 a"]
    like(product, "b", id="b")
    like(product, "c")
    like(product, "b", id="b")
    like(product, "older", at=product.after(-MINUTE))
    assert pushed(product, 9 * MINUTE) == ["1 a"]
    assert pushed(product, 2 * MINUTE) == ["1 a", "3 c"]

    like(product, "d")
    assert pushed(product, 8 * MINUTE)[2:] == []
    assert pushed(product, 2 * MINUTE)[2:] == ["1 d"]

    product.advance(10 * MINUTE)
    like(product, "e")
    like(product, "other post", key="post-2")
    assert sorted(pushed(product)[3:]) == ["1 e", "1 other post"]


@pytest.mark.stand_in
def test_a_like_while_the_digest_is_being_gathered_is_counted_once_in_the_next(product):
    likes(product)
    for by in "abc":
        like(product, by)
    product.advance(5)
    liked = once(product, lambda *call: writes_to("reservations", *call), lambda: like(product, "d"))

    assert (pushed(product, HOUR), liked()) == (["1 a", "2 c", "1 d"], True)


def test_likes_from_many_calls_at_once_are_all_counted(product):
    likes(product)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: like(product, "x", id=n // 2), range(24)))

    assert pushed(product, HOUR) == ["1 x", "11 x"]


def test_reading_calls_off_a_digest(product):
    likes(product, unless="opened")
    like(product, "a")
    product.advance(5)
    like(product, "b")
    tell(product, "opened")
    like(product, "c")

    assert pushed(product, 5 * MINUTE) == ["1 a"]
    assert pushed(product, HOUR) == ["1 a", "1 c"]


@pytest.mark.parametrize("timing", [{}, {"after_seconds": MINUTE}, {"digest_seconds": MINUTE}])
def test_once_holds_across_keys_calls_and_the_sweep(product, timing):
    put_trigger(product, "welcome", "signed_up", once=True, **timing)
    tell_all(product, *(event("signed_up", key=key) for key in ("a", "b", None, None)))
    assert pushed(product, HOUR) == ["Hello"]

    skip(product, 100 * DAY)
    product.local.scheduler.run_sweep()
    tell_all(product, event("signed_up"), event("signed_up", key="c"))

    assert (waiting_for(product), pushed(product, HOUR)) == ([], ["Hello"])


def test_once_is_not_used_up_by_someone_who_could_not_get_it(product):
    put_trigger(product, "welcome", "signed_up", "{{ user_id }}", once=True)
    product.ok("PATCH", "/v1/users/ann", {"opted_out": True})
    events = [event("signed_up", "ann"), event("signed_up", "carol")]
    tell_all(product, *events)
    assert pushed(product, HOUR) == []

    product.ok("PATCH", "/v1/users/ann", {"opted_out": False})
    give_phones(product, "carol")
    tell_all(product, *events)

    assert sorted(pushed(product)) == ["ann", "carol"]


def test_old_events_that_are_replayed_make_no_digest_and_hold_up_no_new_one(product):
    likes(product)
    tell_all(product, *(event("liked", at=product.after(-30 * DAY + n), values={"by": "old"}) for n in range(3)))
    like(product, "new")
    assert (pushed(product), pushed(product, HOUR)) == (["1 new"], ["1 new"])
    assert counts_of(product, "likes") == {"accepted": 1, "dropped": 3}


@pytest.mark.stand_in
def test_a_wait_reads_no_events_about_other_keys(product):
    cart(product)
    tell(product, "cart_changed", key="mine")
    tell_all(product, *(event("order_placed", key=n) for n in range(100)))
    before = product.local.usage.totals()["reads"]
    assert pushed(product, 2 * HOUR) == ["Cart"]
    assert product.local.usage.totals()["reads"] - before < 50


def test_once_holds_when_a_users_expired_pushes_wait_for_their_turn(product):
    put_trigger(product, "hello", "opened", once=True)
    tell_all(product, *(event("opened", at=product.after(-(2 + n) * DAY)) for n in range(10)), event("opened"))
    assert pushed(product, MINUTE) == ["Hello"]
    tell(product, "opened")
    assert pushed(product, MINUTE) == ["Hello"]
