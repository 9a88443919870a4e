"""A category's quiet hours, and the project's time zone."""

import pytest

from tests.support.audiences import register, upload
from tests.support.clock import go_to, hours, start_of_day
from tests.support.problems import error_of, warning_codes
from tests.support.product import DAY, HOUR, tokens, until
from tests.support.reservations import arrivals, starts_at

NIGHT = {"from": "21:00", "to": "08:00"}
RULES = {"time_zone": "Asia/Tokyo", "categories": {"marketing": {"quiet_hours": NIGHT}, "orders": {}}}


@pytest.fixture
def night(product):
    """03:00 in Tokyo, which is 18:00 in London. The clock is at 09:00 on the day before."""
    return start_of_day(product) + hours(18)


def book(product, to, at, **fields):
    return product.book(to, send_at=at.isoformat(), **{"category": "marketing"} | fields)


def test_a_categorys_hours_hold_every_push_in_it_by_each_devices_clock_or_else_the_projects(product, night):
    product.settings(**RULES)
    register(product, "no-zone", {"token": "london", "time_zone": "Europe/London"})
    listed = book(product, ["listed"], night)
    book(product, {"audience": upload(product, ["uploaded"])}, night)
    book(product, {"all": True}, night)
    book(product, ["order"], night, category="orders")
    book(product, ["own-zone"], night, time_zone="UTC")
    assert (starts_at(product, listed), warning_codes(product.get(listed))) == (night + hours(5), ["in_quiet_hours"])
    product.advance(2 * DAY)
    at_once, at_eight = [night], [night + hours(5)]
    assert arrivals(product) == dict.fromkeys(["london", "order", "own-zone"], at_once) | dict.fromkeys(
        ["listed", "uploaded", "no-zone"], at_eight
    )


def test_a_pushs_own_hours_add_to_its_categorys(product, night):
    product.settings(**RULES)
    book(product, ["later"], night, delivery={"quiet_hours": {"from": "07:00", "to": "10:00"}})
    book(product, ["shorter"], night, delivery={"quiet_hours": {"from": "04:00", "to": "05:00"}})
    product.advance(2 * DAY)
    assert arrivals(product) == {"later": [night + hours(7)], "shorter": [night + hours(5)]}
    all_day = product.body(category="marketing", delivery={"quiet_hours": {"from": "08:00", "to": "21:00"}})
    assert "no time of day" in product.call("POST", "/v1/reservations", all_day).json()["detail"]


@pytest.mark.parametrize("send_at", ["now", "2035-03-01T11:00Z", "2035-03-01T11:00+00:00"])
def test_quiet_hours_with_no_zone_are_refused(product, send_at):
    assert warning_codes(product.settings(categories=RULES["categories"])) == ["fast_ramp", "no_time_zone"]
    bodies = [
        product.body(send_at=send_at, **it) for it in ({"category": "marketing"}, {"delivery": {"quiet_hours": NIGHT}})
    ]
    for body in bodies:
        for path in ("/v1/reservations", "/v1/preview"):
            assert error_of(product.call("POST", path, body)) == (422, "time_zone")
    assert product.settings(time_zone="asia/tokyo")["time_zone"] == "Asia/Tokyo"
    assert [product.ok("POST", "/v1/reservations", body)["time_zone"] for body in bodies] == [None, None]


def test_an_offset_stands_in_for_a_zone_only_until_the_project_has_one(product):
    body = product.body(send_at="2035-03-01T11:00-05:00", delivery={"quiet_hours": NIGHT})
    booked = product.ok("POST", "/v1/reservations", body)
    assert (booked["starts_at"], warning_codes(booked)) == ("2035-03-01T16:00:00Z", ["no_time_zone"])
    product.settings(time_zone="Asia/Tokyo")
    assert product.ok("POST", "/v1/reservations", body)["starts_at"] == "2035-03-01T23:00:00Z"


def test_the_settings_cannot_leave_a_booked_push_with_quiet_hours_and_no_zone(product, night):
    product.settings(categories={"marketing": {}})
    id = book(product, ["a"], night)
    reply = product.call("PATCH", "/v1/settings", {"categories": RULES["categories"]})
    assert (error_of(reply), id in reply.text) == ((422, "time_zone"), True)
    product.settings(**RULES)
    assert error_of(product.call("PATCH", "/v1/settings", {"time_zone": None})) == (422, "time_zone")
    assert error_of(product.call("PATCH", "/v1/settings", {"time_zone": "Mars"})) == (422, "time_zone")


@pytest.mark.parametrize("retimed", [True, False])
def test_hours_that_are_added_later_reach_what_is_booked(product, night, retimed):
    product.local.scheduler.enabled = True
    product.settings(categories={"marketing": {}})
    register(product, "registered")
    id = book(product, ["listed"], night, delivery={"expires_after_seconds": 600})
    book(product, {"all": True}, night, delivery={"expires_after_seconds": 600})
    product.settings(**RULES)
    if not retimed:  # The chore that corrects starts_at is lost, with every other task.
        product.ok("DELETE", "/_local/tasks")
    product.advance(HOUR)
    assert starts_at(product, id) == night + hours(5) * retimed
    go_to(product, night + hours(0.1))  # Which ends with a repair.
    product.advance(DAY)
    assert arrivals(product) == {"listed": [night + hours(5)], "registered": [night + hours(5)]}


def test_lifting_the_hours_frees_what_they_held(product, night):
    product.settings(**RULES)
    book(product, ["held"], night, delivery={"expires_after_seconds": 600})
    book(product, ["ahead"], night + hours(2))
    go_to(product, night + hours(1))
    product.settings(categories={"marketing": {"quiet_hours": None}})
    product.advance(DAY)
    assert arrivals(product) == {"held": [night + hours(1)], "ahead": [night + hours(2)]}


def test_a_removed_category_keeps_its_hours(product, night):
    product.settings(**RULES)
    register(product, "a")
    book(product, {"all": True}, night)
    product.settings(categories={"marketing": None})
    product.advance(2 * DAY)
    assert arrivals(product) == {"a": [night + hours(5)]}


def test_hours_that_are_added_in_mid_send_stop_it_until_they_end(product, night):
    product.settings(categories={"marketing": {}})
    register(product, *tokens(4), time_zone="Asia/Tokyo")
    id = book(product, {"all": True}, night, delivery={"spread_seconds": 4 * HOUR})
    go_to(product, night + hours(1.5))
    product.settings(**RULES)
    go_to(product, night + hours(4.9))
    assert product.counts(id) == {"accepted": 2, "pending": 2}
    product.advance(HOUR)
    assert product.counts(id) == {"accepted": 4}


@pytest.mark.slow
def test_a_worker_notices_new_hours_within_seconds(start_product):
    product = start_product(background=True)
    product.advance_to((start_of_day(product) + hours(18)).isoformat())
    product.settings(ramp_seconds=0, categories={"marketing": {}})
    product.book(tokens(2_000), category="marketing", delivery={"max_per_second": 50})
    until(product.seen)
    product.settings(**RULES)
    changed_at = product.local.clock.seconds()
    until(lambda: product.local.clock.seconds() > changed_at + 7)
    assert max(arrival.at for arrival in product.fcm.requests) < changed_at + 5


def test_devices_with_no_zone_get_a_local_time_on_the_projects_clock(product, night):
    product.settings(**RULES)
    register(product, "a")
    id = book(product, {"all": True}, night, category=None, delivery={"local_time": True})
    product.advance(2 * DAY)
    assert (arrivals(product), warning_codes(product.get(id))) == ({"a": [night - hours(9)]}, [])
