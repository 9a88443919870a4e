"""Approval beside late requests, planning, held runs and a rule that changes."""

from datetime import timedelta

import pytest

from tests.support.approval import APPROVED, LIMIT, WAITING, approve, booked, by, standing
from tests.support.audiences import register
from tests.support.faults import once, writes_to
from tests.support.product import HOUR, MINUTE, tokens
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule_body

# Only the first 300 users are sampled, so a count finds nobody.
FOOLS_THE_SAMPLE = {"users": [*(f"nobody-{n}" for n in range(300)), *"abcde"]}


def scheduled(product, cron, key="author", **fields):
    return "/v1/schedules/" + by(product, key, "POST", "/v1/schedules", schedule_body(cron, "UTC", **fields))["id"]


def clock_in(product, seconds):
    return f"{product.now() + timedelta(seconds=seconds):%H:%M}"


def daily_in_an_hour(product):
    return "{1} {0} * * *".format(*map(int, clock_in(product, HOUR).split(":")))


@pytest.mark.parametrize("ending", ["approval", "a smaller audience", "no rule"])
def test_a_run_that_quiet_hours_hold_outlasts_a_wait_however_that_ends(product, ending):
    night = {"quiet_hours": {"from": clock_in(product, 600), "to": clock_in(product, 8 * HOUR)}}
    path = scheduled(product, daily_in_an_hour(product), to={"tokens": tokens(3)}, delivery=night)
    assert approve(product, path).ok
    product.advance(2 * HOUR)
    by(product, "author", "PATCH", path, {"message": titled("Mnded")})
    by(product, "reviewer", "POST", f"{path}/reject")
    by(product, "author", "PATCH", path, {"message": titled("Mended")})
    if ending == "approval":
        assert approve(product, path).ok
    elif ending == "no rule":
        product.settings(approval=None)
        by(product, "author", "POST", f"{path}/resume")
    else:
        by(product, "author", "PATCH", path, {"to": {"tokens": tokens(2)}})
    product.advance(8 * HOUR)
    assert titles(product) == ["Mended"] * (2 if ending == "a smaller audience" else 3)


def test_a_late_repeat_of_a_rejection_or_an_edit_undoes_nothing(product):
    for path in (booked(product, tokens(3), in_seconds=HOUR), scheduled(product, "0 2 * * *", to={"topic": "news"})):
        rejection = ("POST", f"{path}/reject", {"comment": "No"}, {"Idempotency-Key": "first"}, "reviewer")
        assert product.call(*rejection).ok
        by(product, "author", "PATCH", path, {"message": titled("Mended")})
        assert product.call(*rejection).ok and approve(product, path).ok
        by(product, "author", "PATCH", path, {"message": titled("Mended")})
        assert standing(product, path) == APPROVED


def test_a_new_rule_stops_a_push_that_has_started_for_nobody_but_not_one_under_way(product):
    product.settings(approval=None)
    register(product, *tokens(3), time_zone="UTC")
    by_zone = booked(product, {"all": True}, in_seconds=10 * HOUR, time_zone="UTC", delivery={"local_time": True})
    booked(product, tokens(3, start=3), delivery={"spread_seconds": 3 * HOUR})
    product.advance(MINUTE)
    product.settings(approval={"over": LIMIT})
    product.advance(11 * HOUR)
    assert (standing(product, by_zone), product.seen().keys()) == (WAITING, set(tokens(3, start=3)))


@pytest.mark.stand_in
def test_an_amendment_between_the_gate_and_its_step_meets_the_gate_too(product):
    product.settings(approval={"except": ["cms"]})
    register(product, *({"token": f"ok-{it}", "user_id": it} for it in "abcde"))
    scheduled(product, daily_in_an_hour(product), "cms", to=FOOLS_THE_SAMPLE)

    def amend():
        by(product, "author", "POST", f"{ALL}/{product.items(ALL)[0]['id']}/amend", {"message": titled("Unapproved")})

    happened = once(product, lambda rpc, request: writes_to("shards", rpc, request), amend)
    product.advance(2 * HOUR)
    assert (happened(), titles(product), product.items(ALL)[0]["paused_by"]) == (True, [], "approval")


def test_a_schedule_that_fools_the_sample_stops_making_runs(product):
    register(product, *({"token": f"ok-{it}", "user_id": it} for it in "abcde"))
    path = scheduled(product, "0 * * * *", to=FOOLS_THE_SAMPLE)
    product.advance(5 * HOUR)
    assert (standing(product, path), product.seen()) == (WAITING, {})
    assert len(product.items(ALL)) <= 2
