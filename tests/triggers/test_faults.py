"""No acknowledged event is lost or pushed twice, whatever fails."""

from functools import partial

import pytest

from pushahead.local.faults import Fault
from tests.support.clock import skip
from tests.support.faults import asks_for, deciding, failing, once, writes_to
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.tasks import next_task
from tests.support.triggers import (
    counts_of,
    event,
    give_phones,
    pushed,
    put_trigger,
    tell,
    tell_all,
)

TIMINGS = pytest.mark.parametrize("timing", [{}, {"after_seconds": MINUTE}, {"digest_seconds": MINUTE}])


@TIMINGS
@pytest.mark.parametrize("collection", ["events", "reservations"])
@pytest.mark.stand_in
def test_a_commit_whose_reply_is_lost_takes_effect_once(product, timing, collection):
    put_trigger(product, "sold", "item_sold", "{{ event_count }}", **timing)
    lost = once(product, lambda *call: writes_to(collection, *call), lambda: Fault.AFTER)

    assert tell(product, "item_sold") == {"accepted": 1, "repeated": 0, "unheard": 0}
    assert (pushed(product, HOUR), lost(), counts_of(product, "sold")) == (["1"], True, {"accepted": 1})


@TIMINGS
def test_repair_finds_an_event_that_got_no_alarm(product, impatient, timing):
    put_trigger(product, "sold", "item_sold", **timing)
    with failing(product, "CreateTask"):
        assert tell(product, "item_sold")["accepted"] == 1
    assert pushed(product, HOUR) == []

    product.local.scheduler.run_repair()

    assert (pushed(product), len(product.events("repair.overdue"))) == (["Hello"], 1)


def test_a_repeated_call_sets_the_alarm_that_the_first_did_not(product, impatient):
    put_trigger(product, "sold", "item_sold")
    with failing(product, "CreateTask"):
        tell(product, "item_sold", id=1)
    assert (tell(product, "item_sold", id=1)["repeated"], pushed(product)) == (1, ["Hello"])


def test_a_lost_alarm_holds_up_later_waits_only_until_repair(product):
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=HOUR)
    tell_all(product, event("cart_changed", "ann", at=product.after(-30 * MINUTE)), event("cart_changed", "bob"))
    product.local.tasks.lose_all()
    product.advance(35 * MINUTE)
    product.local.scheduler.run_repair()
    assert (pushed(product), pushed(product, 26 * MINUTE)) == (["ann"], ["ann", "bob"])


@TIMINGS
@pytest.mark.parametrize("when", [partial(asks_for, "devices"), partial(writes_to, "reservations")])
@pytest.mark.stand_in
def test_gathering_that_fails_is_tried_again_soon(product, impatient, timing, when):
    put_trigger(product, "sold", "item_sold", **timing)
    tell(product, "item_sold")
    failed = once(product, when, lambda: Fault.BEFORE)
    assert (pushed(product, 2 * MINUTE), failed()) == (["Hello"], True)


@TIMINGS
@pytest.mark.stand_in
def test_a_task_that_is_delivered_twice_at_once_sends_once(product, timing):
    put_trigger(product, "sold", "item_sold", **timing)
    tell(product, "item_sold")
    task = next_task(product)
    again = once(
        product, lambda *call: writes_to("reservations", *call), lambda: product.local.dispatcher.deliver(task) and None
    )
    assert (pushed(product, HOUR), again(), counts_of(product, "sold")) == (["Hello"], True, {"accepted": 1})


def test_a_stop_holds_pushes_and_lifting_it_sends_those_still_wanted(product):
    put_trigger(product, "sold", "item_sold", "Sold")
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=MINUTE, unless=["paid"])
    put_trigger(product, "later", "cart_changed", "Later", after_seconds=5 * HOUR)
    product.settings(paused=True)
    tell_all(product, event("item_sold"), event("cart_changed", "ann"), event("cart_changed", "bob"))
    assert pushed(product, HOUR) == []
    product.local.scheduler.run_repair()
    tell(product, "paid", "ann")

    product.settings(paused=False)

    assert (sorted(pushed(product, 10)), product.events("repair.overdue")) == (["Sold", "bob"], [])
    assert pushed(product, 4 * HOUR)[2:] == ["Later"] * 2


@pytest.mark.stand_in
def test_with_nothing_due_a_trigger_costs_no_task_and_no_write(product):
    def repair_and_sweep():
        skip(product, HOUR)
        before = product.local.usage.totals()
        product.local.scheduler.run_repair()
        product.local.scheduler.run_sweep()
        return {name: count - before[name] for name, count in product.local.usage.totals().items()}

    repair_and_sweep()
    without = repair_and_sweep()
    put_trigger(product, "renew", "subscribed", after_seconds=100 * DAY)
    tell(product, "subscribed")

    assert repair_and_sweep() == without | {"reads": without["reads"] + 8}


def test_a_large_call_waits_for_a_failing_cloud_tasks_only_once(product, impatient):
    for days in range(4):
        put_trigger(product, f"day-{days}", "signed_up", after_seconds=days * DAY)
    with failing(product, "CreateTask"):
        tell_all(product, *(event("signed_up", f"user-{n}") for n in range(210)))
    assert len(product.events("alarm.failed")) == 2


@pytest.mark.stand_in
def test_a_failure_in_an_old_backlog_is_tried_again_soon(product, impatient):
    put_trigger(product, "cart", "cart_changed", after_seconds=MINUTE)
    product.settings(paused=True)
    tell(product, "cart_changed")
    product.advance(HOUR)
    product.settings(paused=False)
    with deciding(product, lambda *call: Fault.BEFORE if asks_for("devices", *call) else None):
        product.advance(8)
    assert pushed(product, 2 * MINUTE) == ["Hello"]


def test_a_tick_that_runs_early_leaves_an_alarm(product):
    put_trigger(product, "cart", "cart_changed", after_seconds=HOUR)
    tell(product, "cart_changed")
    product.local.dispatcher.deliver(next_task(product))
    assert (pushed(product, 59 * MINUTE), pushed(product, 2 * MINUTE)) == ([], ["Hello"])


def test_repair_replaces_a_lost_alarm_before_its_time(product):
    put_trigger(product, "cart", "cart_changed", after_seconds=HOUR)
    tell(product, "cart_changed")
    product.local.tasks.lose_all()
    product.advance(55 * MINUTE)
    product.local.scheduler.run_repair()
    assert pushed(product, 5 * MINUTE + 5) == ["Hello"]


@pytest.mark.stand_in
def test_a_lost_reply_leaves_an_alarm_for_the_second_look(product):
    put_trigger(product, "welcome", "signed_up", after_seconds=MINUTE)
    tell(product, "signed_up", "carol")
    lost = once(product, partial(writes_to, "put_off_pushes"), lambda: Fault.AFTER)
    product.advance(MINUTE + 10)
    give_phones(product, "carol")
    assert (lost(), pushed(product, MINUTE)) == (True, ["Hello"])
