from datetime import datetime, timedelta

import pytest

from tests.support.audiences import register
from tests.support.clock import days, go_to, hours, skip_to
from tests.support.problems import error_of
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import arrivals, titles
from tests.support.schedules import planned_times, schedule, schedule_body


def test_a_schedule_shows_its_next_runs_and_each_becomes_an_ordinary_reservation(product, day):
    reply = product.call("POST", "/v1/schedules", schedule_body(name="Evening"))
    made = reply.json()
    assert (reply.status_code, reply.headers["ETag"], made["status"]) == (201, '"1"', "active")
    assert list(map(datetime.fromisoformat, made["next_runs"])) == [day + hours(9) + days(n) for n in range(5)]
    assert [product.ok("GET", reply.headers["Location"])] == product.items("/v1/schedules") == [made]
    product.advance(DAY)
    run = product.get(f"{made['id']}-{day:%Y%m%d}T090000Z")
    assert (run["status"], run["name"], run["schedule_id"]) == ("sent", "Evening", made["id"])
    assert arrivals(product) == {"ok-1": [day + hours(9)]}


def test_a_key_makes_one_schedule(product):
    def post(**fields):
        return product.call("POST", "/v1/schedules", schedule_body(**fields), {"Idempotency-Key": "k"})

    first, again = post(), post()
    assert (first.status_code, again.status_code, again.json()["id"]) == (201, 200, first.json()["id"])
    assert error_of(post(name="other")) == (409, "idempotency_key_reused")
    product.ok("DELETE", first.headers["Location"])
    assert post().status_code == 410


def test_what_could_never_run_is_refused(product):
    for field, fields in [
        ("cron", {"cron": "0 0 30 2 *"}),
        ("cron", {"cron": "0 0 18 * * *"}),
        ("time_zone", {"time_zone": "+25:00"}),
        ("time_zone", {"time_zone": None}),
        ("until", {"until": "2020-01-01 00:00"}),
        ("send_at", {"send_at": "now"}),
        ("to.unsent_of", {"to": {"unsent_of": "a"}}),
    ]:
        assert error_of(product.call("POST", "/v1/schedules", schedule_body(**fields))) == (422, field)
    assert product.items("/v1/schedules") == []


def test_an_edit_reaches_the_runs_not_yet_started_and_leaves_past_ones_whole(product, day):
    path = schedule(product)
    go_to(product, day + days(1) + hours(8.9))
    changes = {"message": {"notification": {"title": "New"}}, "to": {"tokens": ["ok-2"]}}
    assert product.ok("PATCH", path, changes, {"If-Match": '"1"'})["revision"] == 2
    assert product.call("PATCH", path, {"name": "a"}, {"If-Match": '"1"'}).status_code == 412
    product.advance(HOUR)
    product.ok("PATCH", path, product.ok("GET", path) | {"cron": "0 6 * * *"})
    go_to(product, day + days(2.5))
    assert arrivals(product) == {"ok-1": [day + hours(9)], "ok-2": [day + hours(33), day + hours(45)]}
    assert titles(product) == ["Spring sale", "New", "New"]
    assert [result["address"] for result in product.results(product.items("/v1/reservations")[0]["id"])] == ["ok-1"]


def test_new_times_never_reach_into_the_past(product, day):
    path = schedule(product)
    go_to(product, day + hours(5))
    product.ok("PATCH", path, {"cron": "0 10 * * *"})
    product.advance(DAY)
    assert planned_times(product) == [day + hours(25)]


@pytest.mark.parametrize(("cron", "sent"), [("0 7,18 * * *", 1), ("0 7 * * *", 0)])
def test_a_run_whose_task_is_late_survives_new_times_that_include_it(product, day, cron, sent):
    path = schedule(product)
    skip_to(product, day + hours(9) + timedelta(seconds=2))
    product.ok("PATCH", path, {"cron": cron})
    product.advance(HOUR)
    assert product.seen().total() == sent


def test_runs_missed_while_paused_are_never_made_up(product, day):
    path = schedule(product)
    for _ in range(2):
        paused = product.ok("POST", f"{path}/pause")
        assert (paused["status"], paused["next_runs"]) == ("paused", [])
    assert product.ok("PATCH", path, {"name": "a"})["status"] == "paused"
    go_to(product, day + days(2) + hours(10))
    assert [product.ok("POST", f"{path}/resume")["status"] for _ in range(2)] == ["active"] * 2
    product.advance(DAY)
    assert arrivals(product) == {"ok-1": [day + days(3) + hours(9)]}


def test_a_deleted_schedule_makes_no_more_runs_but_a_started_one_carries_on(product, day):
    path = schedule(product, to={"tokens": tokens(2)}, delivery={"spread_seconds": 4 * DAY})
    go_to(product, day + hours(10))
    assert product.call("DELETE", path).status_code == 204
    product.advance(5 * DAY)
    assert product.seen() == dict.fromkeys(tokens(2), 1)
    calls = [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/pause"), ("POST", "/resume")]
    assert {product.call(method, path + verb, {}).status_code for method, verb in calls} == {404}
    assert product.items("/v1/schedules") == []


@pytest.mark.parametrize(("expiry", "made"), [(10 * DAY, 1), (HOUR, 0)])
def test_after_an_outage_only_the_latest_unexpired_run_is_made(product, day, expiry, made):
    schedule(product, delivery={"expires_after_seconds": expiry})
    product.local.tasks.lose_all()
    skip_to(product, day + days(3) + hours(12))
    product.advance()
    assert planned_times(product) == [day + days(3) + hours(9)] * made
    assert len(product.events("schedule.runs_missed")) == 1
    product.advance(DAY)
    assert (product.seen().total(), len(product.events("schedule.runs_missed"))) == (made + 1, 1)


def test_a_last_run_that_is_missed_is_logged(product, day):
    path = schedule(product, until=f"{day:%Y-%m-%d} 19:00")
    skip_to(product, day + days(3))
    product.advance()
    assert (product.ok("GET", path)["status"], len(product.events("schedule.runs_missed"))) == ("finished", 1)


def test_after_a_project_wide_pause_only_the_latest_run_is_made(product, day):
    schedule(product, "*/10 * * * *")
    product.settings(paused=True)
    product.advance(35 * 60)
    assert not product.seen()
    product.settings(paused=False)
    product.advance(10)
    assert (planned_times(product), product.seen().total()) == ([day + hours(0.5)], 1)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d 18:00", "%Y-%m-%dT09:00:00Z", "%Y/%m/%d"])
def test_until_includes_its_own_moment_or_day_and_can_be_lifted(product, day, spelling):
    path = schedule(product, until=(day + days(1)).strftime(spelling))
    assert len(product.ok("GET", path)["next_runs"]) == 2
    go_to(product, day + days(3.5))
    assert (product.ok("GET", path)["status"], product.local.tasks.waiting()) == ("finished", [])
    assert product.ok("PATCH", path, {"until": None})["status"] == "active"
    product.advance(DAY)
    assert planned_times(product) == [day + days(n) + hours(9) for n in (0, 1, 4)]


def test_runs_may_be_a_minute_apart(product, day):
    schedule(product, "* * * * *")
    go_to(product, day + timedelta(minutes=10, seconds=20))
    assert arrivals(product) == {"ok-1": [day + timedelta(minutes=n) for n in range(1, 11)]}


def test_runs_may_be_a_year_apart_with_no_task_beyond_the_window(product, day):
    schedule(product, "0 18 10 1 *")
    product.advance(DAY)
    assert product.local.tasks.waiting() == []
    next_year = day.replace(year=day.year + 1)
    skip_to(product, next_year - days(31))
    product.advance(4 * DAY)  # A sweep makes its task.
    skip_to(product, next_year)
    go_to(product, next_year + days(1))
    assert arrivals(product) == {"ok-1": [day + hours(9), next_year + hours(9)]}


def test_a_local_time_schedule_reaches_each_zone_once_a_day(product, day):
    zones = {"first": ("Pacific/Kiritimati", 4), "tokyo": ("Asia/Tokyo", 9), "last": ("Etc/GMT+12", 30)}
    register(product, *({"token": name, "time_zone": zone} for name, (zone, _) in zones.items()))
    schedule(product, to={"all": True}, delivery={"local_time": True}, until=f"{day + days(2):%Y-%m-%d}")
    product.advance(5 * DAY)
    assert arrivals(product) == {
        name: [day + days(n) + hours(hour) for n in range(3)] for name, (_, hour) in zones.items()
    }


def test_turning_local_time_on_does_not_wake_the_zones_whose_time_has_gone(product, day):
    register(product, {"token": "tokyo", "time_zone": "Asia/Tokyo"}, "nyc")
    path = schedule(product, time_zone="America/New_York", to={"all": True})
    go_to(product, day + hours(17))
    product.ok("PATCH", path, {"delivery": {"local_time": True}})
    product.advance(DAY)
    assert arrivals(product) == {"nyc": [day + hours(23)], "tokyo": [day + hours(33)]}
