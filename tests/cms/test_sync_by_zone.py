"""Syncing a push that goes by each device's clock, and so starts long before anyone is due."""

from datetime import timedelta, timezone

import pytest

from tests.support.audiences import register
from tests.support.cms import POST, action, sync, wanted
from tests.support.product import DAY, HOUR
from tests.support.reservations import titles

TOKYO = timezone(timedelta(hours=9))
EVERYONE = {"to": {"all": True}}


def in_tokyo(product, seconds):
    return (product.now() + timedelta(seconds=seconds)).astimezone(TOKYO).replace(microsecond=0).isoformat()


def test_a_local_time_sync_that_is_two_seconds_late_still_reaches_its_own_zone(product):
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    sync(product, 1, wanted("Sale", in_tokyo(product, -2), **EVERYONE, delivery={"local_time": True}))
    product.advance(DAY)
    assert titles(product) == ["Sale"], product.results(POST)


def test_a_sync_with_quiet_hours_that_is_two_seconds_late_is_still_valid(product):
    quiet = {"quiet_hours": {"from": "03:00", "to": "04:00"}}
    assert action(product, 1, wanted("Sale", in_tokyo(product, -2), delivery=quiet)) == "booked"


def started_for_nobody_yet(product, held_by):
    """Its push is `sending`, and its one recipient is over an hour from getting it. Returns a booking's maker."""
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    if held_by == "local_time":
        delivery, ahead = {"local_time": True}, 6 * HOUR
    else:
        delivery = {"quiet_hours": {"from": in_tokyo(product, 0)[11:16], "to": in_tokyo(product, 6 * HOUR)[11:16]}}
        ahead = HOUR

    def booking(seconds):
        return wanted("Embargoed", in_tokyo(product, seconds), **EVERYONE, time_zone="Asia/Tokyo", delivery=delivery)

    sync(product, 1, booking(ahead))
    product.advance(2 * HOUR)
    assert (product.get(POST)["status"], titles(product)) == ("sending", [])
    return booking


@pytest.mark.parametrize("held_by", ["local_time", "quiet_hours"])
def test_a_post_that_is_put_off_is_not_pushed_at_its_old_time_and_its_next_save_books_it(product, held_by):
    later = started_for_nobody_yet(product, held_by)(7 * DAY)
    assert action(product, 2, later) == "cancelled"
    product.advance(DAY)
    assert (titles(product), action(product, 3, later)) == ([], "booked")
    product.advance(8 * DAY)
    assert (titles(product), product.counts(POST)) == (["Embargoed"], {"accepted": 1})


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
