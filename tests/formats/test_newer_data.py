"""Today's code on what a later release stored: wider values open, and a new format is refused."""

import pytest

from pushahead.cloud.records import FORMAT
from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from tests.formats.documents import document_of, edit_body, stamp
from tests.support.clock import skip
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE

PLAN = {"steps": [{"max_per_second": 4_000}, {"max_per_second": 5_000}]}


@pytest.fixture
def booked(product):
    return product.book(["one", "two"], HOUR)


@pytest.fixture
def scheduled(product):
    body = {"cron": "0 9 * * *", "time_zone": "UTC", "to": {"tokens": ["one"]}, "message": MESSAGE}
    return product.ok("POST", "/v1/schedules", body)["id"]


def test_an_unknown_field_is_ignored(product, booked):
    edit_body(product, Reservation, booked, lambda body: body["booking"]["delivery"].update(unheard_of=1))
    assert "unheard_of" not in product.get(booked)["delivery"]
    product.advance(2 * HOUR)
    assert product.seen() == {"one": 1, "two": 1}


def test_a_stored_setting_beyond_todays_range_does_not_block_the_stop(product):
    def widen(body):
        body["values"]["max_workers"] = 500
        body["values"]["traffic_plan"]["rollback"]["p95_ms"] = 120_000

    product.settings(traffic_plan=PLAN)
    edit_body(product, StoredSettings, "settings", widen)
    product.book(["held"], MINUTE)
    settings = product.settings(paused=True)
    product.advance(10 * MINUTE)

    assert (settings["paused"], settings["max_workers"], product.seen()) == (True, 500, {})
    assert product.call("PATCH", "/v1/settings", {"max_workers": 499}).status_code == 422


def test_a_stored_delivery_beyond_todays_range_is_read_and_cancelled(product):
    id = product.book(in_seconds=HOUR)
    edit_body(product, Reservation, id, lambda body: body["booking"]["delivery"].update(max_retries=50))
    assert product.get(id)["delivery"]["max_retries"] == 50
    assert product.verb(id, "cancel")["status"] == "cancelled"


def test_a_newer_format_is_refused_and_left_whole_while_the_rest_carries_on(product, booked, scheduled):
    newer = {Reservation: booked, Schedule: scheduled}
    for kind, id in newer.items():
        stamp(product, kind, id, FORMAT + 1)
    versions = [document_of(product, *record).version for record in newer.items()]
    plain = product.book(["plain"], HOUR)

    one, recurring = f"/v1/reservations/{booked}", f"/v1/schedules/{scheduled}"
    calls = [("GET", one), ("PATCH", one, {"name": "Edited"}), ("PUT", one, product.body()), ("POST", f"{one}/cancel")]
    calls += [("PATCH", recurring, {"name": "Edited"}), ("DELETE", recurring)]
    assert [call[:2] for call in calls if product.call(*call).ok] == []
    skip(product, DAY)
    product.advance()
    assert product.local.scheduler.run_sweep() == 200

    assert product.seen() == {"plain": 1}
    assert [it["id"] for it in product.items("/v1/reservations")] == [plain]
    assert [document_of(product, *record).version for record in newer.items()] == versions
