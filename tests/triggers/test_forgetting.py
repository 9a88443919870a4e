"""What is kept of events, and for how long."""

from collections import Counter

import pytest

from pushahead.cloud.firestore import Query
from tests.support.clock import skip, start_of_day
from tests.support.faults import once, writes_to
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.storage import holding
from tests.support.tasks import run_next_task
from tests.support.triggers import NIGHT, event, give_phones, pushed, put_trigger, tell, tell_all, waiting_for


def stored(product):
    return {name: product.local.cloud.store.firestore.count(Query(name)) for name in ("events", "waits", "due_pushes")}


def test_erasure_removes_a_persons_events_waits_and_values_at_once(product):
    crowd, erased = [f"user-{n}" for n in range(60)], "carol@example.com"
    give_phones(product, erased, *crowd)
    put_trigger(product, "sold", "item_sold", "{{ event.item }}")
    put_trigger(product, "cart", "item_sold", "{{ event.item }}", after_seconds=HOUR)
    events = [event("item_sold", erased, key="private-key", values={"item": "private"})]
    tell_all(product, *events, *(event("item_sold", it, values={"item": "sent"}) for it in crowd))
    product.advance(5)
    tell_all(product, *events, event("item_sold", "bob", values={"item": "due"}))

    product.ok("DELETE", f"/v1/users/{erased}")

    assert not holding(product, erased, "private")
    assert stored(product) == {"events": 61, "waits": 61, "due_pushes": 1}
    give_phones(product, erased)
    assert Counter(pushed(product, 2 * HOUR)) == {"private": 1, "sent": 120, "due": 2}
    assert product.items(f"/v1/users/{erased}/messages") == []


def test_someone_who_signs_up_again_keeps_their_new_wait(product):
    put_trigger(product, "day-3", "signed_up", after_seconds=3 * DAY)
    product.ok("DELETE", "/v1/users/ann")
    give_phones(product, "ann")
    tell(product, "signed_up")
    for _ in range(2):
        product.local.scheduler.run_sweep()
        product.advance(DAY)
    assert pushed(product, 2 * DAY) == ["Hello"]


def test_the_sweep_deletes_old_events_and_ended_digests_and_nothing_that_is_waiting(product):
    put_trigger(product, "likes", "liked", digest_seconds=MINUTE)
    put_trigger(product, "renew", "liked", after_seconds=100 * DAY)
    tell(product, "liked", values={"by": "someone"})
    product.advance(6 * DAY)
    product.local.scheduler.run_sweep()
    assert stored(product) == {"events": 1, "waits": 1, "due_pushes": 0}

    product.advance(2 * DAY)
    product.local.scheduler.run_sweep()

    assert (stored(product), waiting_for(product)) == ({"events": 0, "waits": 1, "due_pushes": 0}, [("renew", None)])


@pytest.mark.stand_in
def test_someone_who_is_erased_while_their_push_is_gathered_gets_nothing_and_is_forgotten(product):
    crowd, erased = [f"user-{n}" for n in range(30)], "carol@example.com"
    give_phones(product, erased, *crowd)
    put_trigger(product, "sold", "item_sold", "{{ event.item | default: 'other' }}")
    tell_all(product, event("item_sold", erased, values={"item": "private"}), *(event("item_sold", it) for it in crowd))
    raced = once(product, lambda *call: writes_to("devices", *call), lambda: run_next_task(product) and None)

    product.ok("DELETE", f"/v1/users/{erased}")

    assert raced() and not holding(product, erased, "private")
    assert pushed(product) == ["other"] * 30


def test_erasure_reaches_a_push_that_was_put_off(product):
    put_trigger(product, "welcome", "signed_up")
    tell(product, "signed_up", "carol@example.com")
    product.advance(5)
    assert holding(product, "carol@example.com")
    product.ok("DELETE", "/v1/users/carol@example.com")
    assert not holding(product, "carol@example.com")


@pytest.mark.stand_in
def test_erasure_reaches_a_push_that_is_put_off_again(product):
    start_of_day(product)
    erased = "carol@example.com"
    give_phones(product, erased)
    put_trigger(product, "sold", "sold", "{{ event.by }}", **NIGHT)
    tell(product, "sold", erased, values={"by": "private"})
    product.advance(5)
    skip(product, 8 * HOUR)
    raced = once(product, lambda *call: writes_to("put_off_pushes", *call), lambda: run_next_task(product) and None)
    product.ok("DELETE", f"/v1/users/{erased}")
    assert raced()
    left = bool(holding(product, erased, "private"))
    give_phones(product, erased)
    assert (left, pushed(product, 5 * MINUTE)) == (False, [])
