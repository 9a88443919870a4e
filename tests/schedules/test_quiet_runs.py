"""Runs that quiet hours hold, and days that have had their runs."""

from datetime import datetime

import pytest

from tests.support.audiences import register
from tests.support.clock import days, go_to, hours
from tests.support.problems import warning_codes
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import arrivals
from tests.support.schedules import schedule

NIGHT = {"from": "22:00", "to": "08:00"}


@pytest.fixture
def product(product):
    return product.without_chores()


def next_runs(shown):
    return [datetime.fromisoformat(it) for it in shown["next_runs"]]


@pytest.mark.parametrize("to", [{"tokens": ["ok-1"]}, {"all": True}])
@pytest.mark.parametrize("whose", ["own", "category"])
def test_an_hourly_schedule_sends_one_push_when_the_night_ends(product, day, to, whose):
    product.settings(categories={"news": {"quiet_hours": NIGHT}})
    register(product, "ok-1")
    go_to(product, day + hours(4.5))
    rule = {"delivery": {"quiet_hours": NIGHT}} if whose == "own" else {"category": "news"}
    shown = product.ok("GET", schedule(product, "0 * * * *", "UTC", to=to, **rule))
    assert (next_runs(shown), warning_codes(shown)) == ([day + hours(n) for n in range(8, 13)], [])
    go_to(product, day + hours(9.5))
    assert arrivals(product) == {"ok-1": [day + hours(8), day + hours(9)]}
    assert not product.events("schedule.runs_missed")


def test_each_zone_gets_the_latest_run_that_was_held_there(product, day):
    product.local.scheduler.enabled = True
    register(product, {"token": "london", "time_zone": "UTC"}, {"token": "tokyo", "time_zone": "Asia/Tokyo"})
    path = schedule(product, "0 1,5 * * *", "UTC", to={"all": True}, delivery={"quiet_hours": NIGHT})
    product.advance(DAY)
    assert arrivals(product) == {"tokyo": [day + hours(1), day + hours(5)], "london": [day + hours(8)]}
    first = product.results(f"{path.rpartition('/')[2]}-{day:%Y%m%d}T010000Z")
    assert {it["address"]: it["reason"] or it["outcome"] for it in first} == {
        "tokyo": "accepted",
        "london": "SUPERSEDED",
    }


def test_at_local_time_the_next_run_is_on_each_devices_clock(product, day):
    register(
        product, {"token": "la", "time_zone": "America/Los_Angeles"}, {"token": "tokyo", "time_zone": "Asia/Tokyo"}
    )
    delivery, until = {"quiet_hours": NIGHT, "local_time": True}, f"{day + days(2):%Y-%m-%d}"
    go_to(product, day + hours(6))
    schedule(product, f"0 1,5 {day.day + 2} * *", "UTC", to={"all": True}, delivery=delivery, until=until)
    product.advance(4 * DAY)
    assert arrivals(product) == {"tokyo": [day + days(2) - hours(1)], "la": [day + days(2) + hours(16)]}


def test_the_last_run_of_all_is_sent_though_it_was_held(product, day):
    until = (day + hours(3)).isoformat()
    schedule(product, "0 * * * *", "UTC", delivery={"quiet_hours": NIGHT}, until=until)
    product.advance(DAY)
    assert arrivals(product) == {"ok-1": [day + hours(8)]}


def test_those_whom_the_night_cut_off_get_only_the_mornings_run(product, day):
    go_to(product, day + hours(20))
    delivery = {"quiet_hours": NIGHT, "spread_seconds": 4 * 3_600}
    schedule(product, "0 8,21 * * *", "UTC", to={"tokens": ["first", "second"]}, delivery=delivery)
    product.advance(DAY)
    assert arrivals(product) == {"first": [day + hours(21), day + hours(32)], "second": [day + hours(34)]}


def test_a_schedule_wholly_inside_its_quiet_hours_says_so_and_shows_when_it_really_goes(product, day):
    shown = product.ok("GET", schedule(product, "30 3 * * *", "UTC", delivery={"quiet_hours": NIGHT}))
    assert (next_runs(shown), warning_codes(shown)) == (
        [day + days(n) + hours(8) for n in range(5)],
        ["in_quiet_hours"],
    )
    go_to(product, day + hours(4))
    assert next_runs(product.ok("GET", f"/v1/schedules/{shown['id']}"))[0] == day + hours(8)


def test_a_local_time_inside_its_quiet_hours_says_so(product, day):
    register(product, "a")
    when = {"send_at": f"{day + days(2):%Y-%m-%d} 23:00", "time_zone": "Asia/Tokyo"}
    shown = product.get(product.book({"all": True}, **when, delivery={"local_time": True, "quiet_hours": NIGHT}))
    assert (warning_codes(shown), "until 08:00" in shown["warnings"][0]["message"]) == (["in_quiet_hours"], True)


def test_lifting_a_categorys_hours_wakes_its_schedules(product, day):
    product.settings(categories={"news": {"quiet_hours": NIGHT}})
    schedule(product, "0 3 * * *", "UTC", category="news")
    product.settings(categories={"news": {"quiet_hours": None}})
    product.advance(DAY)
    assert arrivals(product) == {"ok-1": [day + hours(3)]}


def test_hours_that_come_to_cover_the_whole_day_send_nothing_and_hang_nothing(product, day):
    product.local.scheduler.enabled = True
    product.settings(categories={"news": {}})
    path = schedule(product, "0 12 * * *", "UTC", category="news", delivery={"quiet_hours": NIGHT})
    product.settings(categories={"news": {"quiet_hours": {"from": "08:00", "to": "22:00"}}})
    product.advance(6 * DAY)
    assert (product.seen(), product.ok("GET", path)["status"]) == ({}, "active")


@pytest.mark.parametrize(
    ("before", "edited_at", "edits", "sent_at"),
    [
        ("18", 18.5, ["19"], [18]),
        ("18", 18.5, ["19", "20"], [18]),
        ("18", 18.5, ["10", "20"], [18]),
        ("18", 18.5, ["18,20"], [18]),
        ("18", 17.5, ["19"], [19]),
        ("9,18", 12, ["10,19"], [9, 19]),
        ("9,18", 12, ["13,19"], [9, 19]),
        ("9,18", 12, ["9,15,18"], [9, 15, 18]),
        ("9,18", 18.5, ["9,19"], [9, 18]),
    ],
)
def test_changing_the_times_adds_no_run_to_a_day_that_has_had_its_runs(product, day, before, edited_at, edits, sent_at):
    path = schedule(product, f"0 {before} * * *", "UTC")
    go_to(product, day + hours(edited_at))
    for edit in edits:
        shown = product.ok("PATCH", path, {"cron": f"0 {edit} * * *"})
    tomorrow = [24 + int(hour) for hour in edits[-1].split(",")]
    assert next_runs(shown)[0] == day + hours(next(it for it in sent_at + tomorrow if it > edited_at))
    go_to(product, day + days(2))
    assert arrivals(product) == {"ok-1": [day + hours(it) for it in sent_at + tomorrow]}


def test_a_day_that_has_had_no_run_gets_the_new_one(product, day):
    go_to(product, day + hours(18.5))
    shown = product.ok("PATCH", schedule(product, "0 18 * * *", "UTC"), {"cron": "0 19 * * *"})
    assert (next_runs(shown)[0], warning_codes(shown)) == (day + hours(19), [])


def test_changing_the_zone_does_not_repeat_the_days_run_either(product, day):
    path = schedule(product, "0 7 * * *", "Asia/Tokyo")
    go_to(product, day + hours(23))
    shown = product.ok("PATCH", path, {"time_zone": "Europe/London"})
    assert (next_runs(shown)[0], warning_codes(shown)) == (day + days(2) + hours(7), ["run_not_repeated"])


def test_an_edit_at_night_keeps_a_held_run_that_the_new_times_have(product, day):
    path = schedule(product, "0 1,5 * * *", "UTC", delivery={"quiet_hours": NIGHT})
    go_to(product, day + hours(3))
    product.ok("PATCH", path, {"cron": "0 1,12 * * *"})
    go_to(product, day + hours(13))
    assert arrivals(product) == {"ok-1": [day + hours(8), day + hours(12)]}


def test_an_edit_at_night_keeps_the_latest_held_run_that_the_new_times_have(product, day):
    path = schedule(product, "0 1,5 * * *", "UTC", delivery={"quiet_hours": NIGHT})
    go_to(product, day + hours(6))
    product.ok("PATCH", path, {"cron": "0 1 * * *"})
    go_to(product, day + hours(13))
    assert arrivals(product) == {"ok-1": [day + hours(8)]}


@pytest.mark.parametrize("to", [{"tokens": ["a"]}, {"all": True}])
@pytest.mark.parametrize("change", ["until", "cron"])
def test_a_run_is_not_superseded_by_one_that_is_never_made(product, day, to, change):
    register(product, "a")
    path = schedule(product, "0 1,5 * * *", "UTC", to=to, delivery={"quiet_hours": NIGHT})
    go_to(product, day + hours(3))
    product.ok("PATCH", path, {"until": (day + hours(4)).isoformat()} if change == "until" else {"cron": "0 1 * * *"})
    go_to(product, day + hours(13))
    assert arrivals(product) == {"a": [day + hours(8)]}


def test_an_edit_at_night_does_not_put_two_runs_at_the_nights_end(product, day):
    register(product, "a")
    path = schedule(product, "0 23 * * *", "UTC", to={"all": True}, delivery={"quiet_hours": NIGHT})
    go_to(product, day + hours(23.5))
    product.ok("PATCH", path, {"cron": "0 8 * * *"})
    go_to(product, day + hours(36))
    assert arrivals(product) == {"a": [day + hours(32)]}


@pytest.mark.parametrize("then", ["continue", "ask"])
def test_the_rest_of_a_superseded_trial_is_superseded_too(product, day, then):
    register(product, *tokens(30))
    trial = {"percent": 30, "wait_seconds": 2 * HOUR, "then": then}
    path = schedule(product, "0 7,8 * * *", "UTC", to={"all": True}, delivery={"quiet_hours": NIGHT}, trial=trial)
    go_to(product, day + hours(13))
    first = f"{path.rpartition('/')[2]}-{day:%Y%m%d}T070000Z"
    assert product.counts(first) == {"skipped": 30}
    assert {it["reason"] for it in product.results(first)} == {"SUPERSEDED"}
