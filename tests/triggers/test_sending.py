"""Triggered pushes meet the same rules as any other, and are counted."""

import json

import pytest

from pushahead.cloud.firestore import Query
from tests.support.audiences import register
from tests.support.clock import skip, start_of_day
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import titles_by_address
from tests.support.tasks import run_next_task
from tests.support.triggers import (
    counts_of,
    event,
    give_phones,
    phone_of,
    pushed,
    put_trigger,
    tell,
    tell_all,
)

CROWD = [f"user-{n}" for n in range(40)]


def test_whoever_said_no_is_skipped_as_withdrawn(product):
    product.settings(categories={"offers": {}})
    give_phones(product, "carol")
    put_trigger(
        product,
        "cart",
        "cart_changed",
        "{{ user_id }}",
        after_seconds=HOUR,
        category="offers",
        variants={"a": {}, "b": {"message": {"data": {"variant": "b"}}}},
    )
    tell_all(product, *(event("cart_changed", it) for it in ("ann", "bob", "carol")))
    product.ok("PATCH", "/v1/users/ann", {"opted_out": True})
    product.ok("PATCH", "/v1/users/bob", {"categories": {"offers": False}})

    assert (pushed(product, 2 * HOUR), counts_of(product, "cart")) == (["carol"], {"accepted": 1, "skipped": 2})
    assert [it["reason"] for user in ("ann", "bob") for it in product.items(f"/v1/users/{user}/messages")] == [
        "WITHDRAWN"
    ] * 2


def test_a_cap_counts_each_of_a_users_pushes(product):
    product.settings(categories={"offers": {"cap": {"max": 2, "per_seconds": DAY}}})
    put_trigger(product, "sold", "item_sold", category="offers")
    tell_all(product, *[event("item_sold")] * 3)
    assert (len(pushed(product)), counts_of(product, "sold")) == (2, {"accepted": 2, "skipped": 1})


def test_the_segment_and_the_locale_are_those_of_each_device_when_it_falls_due(product):
    fields = {
        "segment": {"where": [{"attribute": "plan", "op": "=", "value": "free"}]},
        "locales": {"ja": {"title": "やあ"}},
    }
    put_trigger(product, "upsell", "signed_up", after_seconds=HOUR, **fields)
    product.ok("PATCH", "/v1/users/bob", {"attributes": {"plan": "free"}})
    tell_all(product, event("signed_up", "ann"), event("signed_up", "bob"))
    product.ok("PATCH", "/v1/users/bob", {"attributes": {"plan": "paid"}})
    register(product, {"token": "ok-tablet", "user_id": "ann", "locale": "ja", "attributes": {"plan": "free"}})
    product.advance(2 * HOUR)

    assert titles_by_address(product) == {"ok-tablet": "やあ"}
    assert counts_of(product, "upsell") == {"accepted": 1, "not_in_segment": 1}


def test_counts_show_a_send_that_is_still_retrying_and_its_rest_goes_within_the_budget(product):
    give_phones(product, *CROWD)
    product.fcm.script = lambda address, attempt: (
        "unavailable" if address == phone_of("user-0") and attempt < 4 else None
    )
    put_trigger(product, "sold", "item_sold")
    tell_all(product, *(event("item_sold", it) for it in CROWD))

    assert (len(pushed(product, 20)), counts_of(product, "sold")) == (39, {"accepted": 39, "pending": 1})
    assert [task.queue.rpartition("-")[2] for task in product.local.tasks.waiting()] == ["bulk"]
    assert (len(pushed(product, HOUR)), counts_of(product, "sold")) == (40, {"accepted": 40})


@pytest.mark.parametrize(("budget", "queue"), [(9_000, "express"), (500, "bulk")])
def test_a_tick_skips_the_line_only_with_a_small_share_of_the_budget(product, budget, queue):
    product.settings(max_per_second=budget)
    give_phones(product, *CROWD)
    put_trigger(product, "sold", "item_sold")
    tell_all(product, *(event("item_sold", it) for it in CROWD))
    run_next_task(product)
    assert [task.queue.rpartition("-")[2] for task in product.local.tasks.waiting()] == [queue]


def test_opens_count_once_on_the_day_of_their_push_and_counts_outlast_retention(product):
    start_of_day(product)
    product.settings(time_zone="Asia/Tokyo", retention_days=7)
    put_trigger(product, "sold", "item_sold", track=True)
    tell(product, "item_sold", "ann")
    product.advance(16 * HOUR)  # It is now the next day in Tokyo.
    tell(product, "item_sold", "bob")
    product.advance(5)
    for _ in range(2):
        product.ok("POST", "/v1/opens", {"receipts": [product.local.inbox()[0]["message"]["data"]["pushahead"]]})

    days = product.ok("GET", "/v1/triggers/sold/counts")["items"]
    assert [(it["day"][5:], it["counts"]["accepted"], it["counts"]["opened"]) for it in days] == [
        ("01-11", 1, 0),
        ("01-10", 1, 1),
    ]
    skip(product, 8 * DAY)
    product.local.scheduler.run_sweep()
    assert product.items("/v1/reservations?origin=trigger") == []
    assert counts_of(product, "sold") == {"accepted": 2, "opened": 1}


def test_the_team_hears_only_of_sends_that_go_wrong(start_with_receivers, webhook):
    product = start_with_receivers().without_chores()
    give_phones(product, "ann", "bob")
    product.fcm.script = lambda address, attempt: "unavailable" if address == phone_of("bob") else None
    put_trigger(product, "sold", "item_sold", delivery={"max_retries": 0})
    for user in ("ann", "bob"):
        tell(product, "item_sold", user)
        product.advance(MINUTE)

    assert [
        (it["data"]["trigger"], it["data"]["status"]) for it in (json.loads(call.body) for call in webhook.calls)
    ] == [("sold", "failed")]


def test_one_providers_part_stays_express_when_the_others_ends_first(product):
    give_phones(product, *CROWD)
    register(product, {"apns_token": "ab" * 32, "user_id": "user-0"})
    put_trigger(product, "sold", "item_sold")
    tell_all(product, *(event("item_sold", it) for it in CROWD))
    run_next_task(product)
    for lane in ("apns", "fcm"):
        run_next_task(product, lane)
    assert (len(product.seen()), product.local.cloud.store.firestore.count(Query("seats"))) == (40, 0)
