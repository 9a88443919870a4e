from datetime import timedelta

import pytest

from tests.support.audiences import register
from tests.support.clock import days, go_to, hours, skip_to, start_of_day
from tests.support.problems import error_of, warning_codes
from tests.support.product import DAY, HOUR
from tests.support.reservations import arrivals, outcomes, starts_at

ZONES = {"tokyo": "Asia/Tokyo", "delhi": "Asia/Calcutta", "london": "Europe/London", "nyc": "America/New_York"}
NIGHT = {"from": "22:00", "to": "08:00"}
ACCEPTED, WITHDRAWN = ("accepted", None), ("skipped", "WITHDRAWN")


def around_the_world(product):
    """Returns midnight UTC on a winter's day."""
    register(product, *({"token": city, "user_id": city, "time_zone": zone} for city, zone in ZONES.items()))
    return start_of_day(product)


def book(product, day, clock, to=None, time_zone="Europe/London", **delivery):
    return product.book(to or {"all": True}, send_at=f"{day:%Y-%m-%d} {clock}", time_zone=time_zone, delivery=delivery)


def test_local_time_is_each_devices_own_and_time_zone_for_one_without(product):
    day = around_the_world(product)
    register(product, "nowhere")
    id = book(product, day, "18:00", time_zone="Europe/Paris", local_time=True)
    go_to(product, day + hours(13))
    assert (product.get(id)["status"], product.counts(id)) == ("sending", {"accepted": 2, "pending": 3})
    product.advance(DAY)
    expected = {"tokyo": 9, "delhi": 12.5, "nowhere": 17, "london": 18, "nyc": 23}
    assert arrivals(product) == {city: [day + hours(hour)] for city, hour in expected.items()}
    assert product.get(id)["status"] == "sent"


def test_the_window_and_the_end_of_editing_follow_the_first_zone_on_earth(product):
    day = around_the_world(product) + days(29)
    near, far = (book(product, day, clock, local_time=True) for clock in ("13:00", "15:00"))
    assert starts_at(product, near) == day - hours(1)
    assert [product.get(id)["status"] for id in (near, far)] == ["enqueued", "pending"]
    skip_to(product, day - hours(2))
    go_to(product, day)
    assert error_of(product.call("PATCH", f"/v1/reservations/{near}", {"name": "a"})) == (409, "already_started")
    assert product.ok("PATCH", f"/v1/reservations/{far}", {"name": "a"})["revision"] == 2
    assert not product.seen()


def test_zones_already_passed_at_booking_are_skipped_and_can_be_sent_afterwards(product):
    day = around_the_world(product)
    go_to(product, day + hours(10))
    id = book(product, day, "18:00", local_time=True)
    assert warning_codes(product.get(id)) == ["zones_passed"]
    product.advance(DAY)
    assert outcomes(product, id) == dict.fromkeys(ZONES, ACCEPTED) | {"tokyo": ("skipped", "TIME_PASSED")}
    assert (product.get(id)["status"], "tokyo" in product.seen()) == ("sent", False)
    product.book({"unsent_of": id})
    product.advance(30)
    assert product.seen() == dict.fromkeys(ZONES, 1)


@pytest.mark.slow
def test_whoever_withdraws_before_their_zone_starts_gets_nothing(product):
    day = around_the_world(product)
    others = ["left", "erased", "unregistered", "returned"]
    register(product, *({"token": name, "user_id": name} for name in others), time_zone="America/New_York")
    id = book(product, day, "18:00", local_time=True)
    go_to(product, day + hours(10))
    register(product, "left", "returned", opted_out=True)
    register(product, "returned", opted_out=False)
    product.ok("DELETE", "/v1/users/erased")
    product.book(["unregistered"])
    product.advance(DAY)
    withdrawn = dict.fromkeys(["left", "(erased)", "unregistered"], WITHDRAWN)
    assert outcomes(product, id) == dict.fromkeys([*ZONES, "returned"], ACCEPTED) | withdrawn
    assert product.seen() == dict.fromkeys([*ZONES, "returned", "unregistered"], 1)


def test_a_device_that_changes_hands_loses_its_last_users_push_but_not_a_broadcast(product):
    day = around_the_world(product)
    personal, broadcast = (book(product, day, "18:00", to, local_time=True) for to in ({"users": ["nyc"]}, None))
    go_to(product, day + hours(10))
    register(product, "nyc", user_id="buyer")
    product.advance(DAY)
    assert (outcomes(product, personal)["nyc"], outcomes(product, broadcast)["nyc"]) == (WITHDRAWN, ACCEPTED)


def test_an_opt_out_stops_a_retry(product):
    register(product, "flaky-1", "flaky-2")
    id = product.book({"all": True})
    product.advance()
    register(product, "flaky-1", opted_out=True)
    product.advance(HOUR)
    assert product.seen() == {"flaky-1": 1, "flaky-2": 2}
    assert product.counts(id) == {"accepted": 1, "failed": 1}


def test_zones_expire_separately(product):
    product.local.scheduler.enabled = True
    day = around_the_world(product)
    id = book(product, day, "18:00", local_time=True, expires_after_seconds=HOUR)
    go_to(product, day + hours(10))
    product.verb(id, "pause")
    go_to(product, day + hours(18.5))
    product.verb(id, "resume")
    product.advance(DAY)
    assert arrivals(product) == {"tokyo": [day + hours(9)], "london": [day + hours(18.5)], "nyc": [day + hours(23)]}
    assert (product.get(id)["status"], outcomes(product, id)["delhi"]) == ("expired", ("skipped", "EXPIRED"))


def test_a_cancel_between_zones_ends_it_at_once(product):
    day = around_the_world(product)
    id = book(product, day, "18:00", local_time=True)
    go_to(product, day + hours(10))
    product.verb(id, "cancel")
    product.advance(30)
    assert product.get(id)["finished_at"]
    product.advance(DAY)
    assert (product.counts(id), product.seen()) == ({"accepted": 1, "skipped": 3}, {"tokyo": 1})


def test_a_later_zone_whose_task_is_lost_is_sent_by_repair(product):
    product.local.scheduler.enabled = True
    day = around_the_world(product)
    book(product, day, "18:00", local_time=True)
    go_to(product, day + hours(19))
    product.local.tasks.lose_all()
    go_to(product, day + hours(23) + timedelta(minutes=5))
    assert product.seen() == dict.fromkeys(ZONES, 1)


def test_quiet_hours_hold_only_those_asleep_and_expiry_counts_from_their_end(product):
    day = around_the_world(product)
    register(product, "nowhere")
    book(product, day, "04:00", quiet_hours=NIGHT, expires_after_seconds=600)
    product.advance(DAY)
    expected = {"tokyo": 4, "delhi": 4, "london": 8, "nowhere": 8, "nyc": 13}
    assert arrivals(product) == {city: [day + hours(hour)] for city, hour in expected.items()}


def test_a_list_follows_time_zone_whatever_the_registry_says(product):
    day = around_the_world(product)
    quiet = book(product, day, "04:00", ["tokyo"], quiet_hours=NIGHT)
    local = book(product, day, "18:00", ["nyc"], local_time=True)
    assert starts_at(product, quiet) == day + hours(8)
    assert warning_codes(product.get(local)) == ["registry_bypassed"]
    product.advance(DAY)
    assert arrivals(product) == {"tokyo": [day + hours(8)], "nyc": [day + hours(18)]}


def test_a_retry_is_held_until_quiet_hours_end(product):
    day = around_the_world(product)
    product.fcm.script = lambda address, attempt: "throttled" if attempt == 1 else "ok"
    id = book(product, day, "11:59:20", {"users": ["london"]}, quiet_hours={"from": "12:00", "to": "12:30"})
    product.advance(DAY)
    assert arrivals(product) == {"london": [day + timedelta(hours=11, minutes=59), day + hours(12.5)]}
    assert product.counts(id) == {"accepted": 1}


def test_a_retry_held_past_its_hour_is_given_up(product):
    day = around_the_world(product)
    product.fcm.script = lambda address, attempt: "throttled" if attempt == 1 else "ok"
    id = book(product, day, "21:59:20", {"users": ["london"]}, quiet_hours=NIGHT)
    product.advance(2 * DAY)
    assert (product.counts(id), product.seen()) == ({"failed": 1}, {"london": 1})


def test_a_send_resumed_at_night_waits_for_each_zones_morning(product):
    product.local.scheduler.enabled = True
    day = around_the_world(product)
    id = book(product, day, "12:00", quiet_hours=NIGHT)
    product.verb(id, "pause")
    go_to(product, day + hours(22.5))
    product.verb(id, "resume")
    product.advance(DAY)
    expected = {"nyc": 22.5, "tokyo": 23, "delhi": 26.5, "london": 32}
    assert arrivals(product) == {city: [day + hours(hour)] for city, hour in expected.items()}


def test_every_zone_avoids_its_peak(product):
    day = around_the_world(product)
    book(product, day, "18:00", local_time=True, avoid_peaks=True)
    product.advance(DAY)
    assert [[moment.minute for moment in moments] for moments in arrivals(product).values()] == [[2], [32], [2], [2]]


def test_local_time_needs_devices_that_we_can_see(product):
    for to in ({"topic": "news"}, {"condition": "'a' in topics"}):
        body = product.body(to, delivery={"local_time": True})
        assert error_of(product.call("POST", "/v1/reservations", body)) == (422, "delivery.local_time")
