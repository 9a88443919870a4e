"""Syncing a push that goes by each device's clock, and so starts long before anyone is due."""

import pytest

from tests.support.audiences import register
from tests.support.cms import EVERYONE, POST, action, in_tokyo, put_hook, save, started_for_nobody_yet, sync, wanted
from tests.support.faults import once, writes_to
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import titles
from tests.support.tasks import run_next_task


def test_a_local_time_sync_that_is_two_seconds_late_still_reaches_its_own_zone(product):
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    sync(product, 1, wanted("Sale", in_tokyo(product, -2), **EVERYONE, delivery={"local_time": True}))
    product.advance(DAY)
    assert titles(product) == ["Sale"], product.results(POST)


def test_a_sync_with_quiet_hours_that_is_two_seconds_late_is_still_valid(product):
    quiet = {"quiet_hours": {"from": "03:00", "to": "04:00"}}
    assert action(product, 1, wanted("Sale", in_tokyo(product, -2), delivery=quiet)) == "booked"


@pytest.mark.parametrize("held_by", ["local_time", "quiet_hours"])
def test_a_post_that_is_put_off_goes_once_at_its_new_time(product, held_by):
    later = started_for_nobody_yet(product, held_by)(7 * DAY)
    assert [action(product, 2, later), action(product, 2, later)] == ["edited", "booked"]
    product.advance(6 * DAY)
    assert (titles(product), action(product, 3, later)) == ([], "unchanged")
    product.advance(3 * DAY)
    assert (titles(product), product.counts(POST)) == (["Embargoed"], {"accepted": 1})


@pytest.mark.parametrize("last", ["booking", "null", "a person's cancel"])
def test_calls_that_come_while_it_is_being_stopped_count_as_any_others(product, last):
    booking = started_for_nobody_yet(product, "quiet_hours")
    assert [action(product, 2, None), action(product, 3, booking(0))] == ["cancelled", "booked"]
    if last == "null":
        sync(product, 4, None)
    elif last != "booking":
        product.verb(POST, "cancel")
    product.advance(DAY)
    assert titles(product) == (["Embargoed"] if last == "booking" else [])
    assert not product.local.tasks.waiting()


def test_a_post_that_is_published_again_at_once_is_booked_within_seconds(product):
    booking = started_for_nobody_yet(product, "quiet_hours")
    assert [action(product, 2, None), action(product, 3, booking(HOUR))] == ["cancelled", "booked"]
    product.advance(10)
    assert product.get(POST)["status"] == "enqueued"


def test_repair_books_it_again_if_the_tasks_are_lost(product):
    sync(product, 2, started_for_nobody_yet(product, "quiet_hours")(HOUR))
    product.ok("DELETE", "/_local/tasks")
    product.advance(5 * MINUTE)
    product.local.scheduler.run_repair()
    product.advance(DAY)
    assert titles(product) == ["Embargoed"]


@pytest.mark.parametrize(("a_person_cancels_too", "expected"), [(False, "booked"), (True, "stopped")])
def test_a_post_that_was_withdrawn_before_anyone_was_due_can_be_booked_again(product, a_person_cancels_too, expected):
    booking = started_for_nobody_yet(product, "quiet_hours")
    sync(product, 2, None)
    if a_person_cancels_too:
        product.verb(POST, "cancel")
    product.advance(5)
    assert action(product, 3, booking(HOUR)) == expected
    product.advance(DAY)
    assert len(titles(product)) == (expected == "booked")


def test_a_push_that_some_zones_have_had_is_never_booked_again(product):
    register(
        product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"}, {"token": "ok-2", "time_zone": "UTC"}
    )
    fields = EVERYONE | {"delivery": {"local_time": True}}
    sync(product, 1, wanted("Sale", in_tokyo(product, HOUR), **fields))
    product.advance(2 * HOUR)
    later = wanted("Sale", in_tokyo(product, DAY), **fields)
    assert [action(product, 2, later), action(product, 3, None)] == ["amended", "cancelled"]
    product.advance(5)
    assert (action(product, 4, later), product.seen()) == ("too_late", {"ok-1": 1})


def quiet_hook(product):
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    quiet = {"quiet_hours": {"from": in_tokyo(product, -60)[11:16], "to": in_tokyo(product, 6 * HOUR)[11:16]}}
    put_hook(product, booking=EVERYONE | {"time_zone": "Asia/Tokyo", "delivery": quiet})
    save(product, 1, product.after(0))
    product.advance(HOUR)
    assert (product.get("news:42")["status"], titles(product)) == ("sending", [])


def test_a_live_post_whose_date_is_set_to_now_in_quiet_hours_is_still_pushed(product):
    quiet_hook(product)
    save(product, 2, product.after(0))
    product.advance(DAY)
    assert titles(product) == ["Tea"]


def test_an_unusable_save_that_puts_off_a_held_push_stops_it(product):
    quiet_hook(product)
    assert save(product, 2, product.after(7 * DAY), {"title": ""})["action"] == "failed"
    product.advance(DAY)
    assert titles(product) == []


def test_a_sync_that_makes_a_held_push_a_draft_holds_it(product):
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    booking = wanted("Sale", in_tokyo(product, 4 * HOUR), **EVERYONE, delivery={"local_time": True})
    sync(product, 1, booking)
    product.advance(MINUTE)
    action(product, 2, booking | {"paused": True})
    product.advance(DAY)
    assert titles(product) == []


def test_a_local_time_post_that_is_brought_forward_goes_at_its_new_time(product):
    sync(product, 2, started_for_nobody_yet(product, "local_time")(HOUR))
    product.advance(HOUR + MINUTE)
    assert titles(product) == ["Embargoed"]


def test_an_erasure_closes_a_withdrawn_push_that_had_started(product):
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo", "user_id": "ann"})
    booking = wanted("For Ann", in_tokyo(product, 4 * HOUR), to={"users": ["ann"]}, delivery={"local_time": True})
    sync(product, 1, booking)
    product.advance(MINUTE)
    assert sync(product, 2, None)["reservation"]["started_at"]
    product.advance(5)
    product.ok("DELETE", "/v1/users/ann")
    assert action(product, 3, booking) == "stopped"


@pytest.mark.stand_in
def test_a_slow_worker_of_the_old_send_does_not_end_the_new_one(product):
    product.without_chores().settings(categories={"news": {"cap": {"max": 1, "per_seconds": DAY}}})
    register(product, {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    product.book({"all": True}, category="news")  # It fills the cap, so the old send skips everyone.
    product.advance(23 * HOUR)
    sync(product, 1, wanted("Post", product.after(0), **EVERYONE, category="news"))
    later = wanted("Post", in_tokyo(product, 3 * HOUR), **EVERYONE, category="news", delivery={"local_time": True})
    actions = []

    def withdraw_and_book_again():
        for version, booking in ((2, None), (3, later)):
            actions.append(action(product, version, booking))
            for task in product.local.tasks.waiting():
                if task.schedule_time <= product.now():
                    product.local.dispatcher.deliver(task)

    def finishing(rpc, request):
        writes = request.writes if writes_to("reservations", rpc, request) else ()
        return any(it.update.fields["finished"].boolean_value for it in writes if "finished" in it.update.fields)

    once(product, finishing, withdraw_and_book_again)
    run_next_task(product)
    product.advance(DAY)
    assert (actions, titles(product)[-1]) == (["cancelled", "booked"], "Post")
