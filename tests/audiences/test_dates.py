"""Dates in segments and templates: their zone, and those that are relative."""

import pytest

from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from tests.support.audiences import register
from tests.support.problems import warning_codes
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE


def ordered(op, value):
    return {"segment": {"where": [{"attribute": "last_order", "op": op, "value": value}]}}


def lapsed(value):
    return {"notification": {"title": f"{{% if last_order < '{value}' %}}Come back{{% else %}}Thanks{{% endif %}}"}}


def store_with(product, kind, id, **changes):
    """As it could be booked when relative dates were not refused."""
    store = product.local.cloud.store
    record = store.get(kind, id)
    to = record.booking.to.but(value=changes.pop("to")["segment"]) if "to" in changes else record.booking.to
    store.save(record.but(booking=record.booking.but(to=to, **changes)))


def test_a_day_is_in_the_bookings_zone_or_else_the_projects(product):
    register(product, {"token": "a", "attributes": {"last_order": "2026-04-29T20:00:00Z"}})
    product.settings(time_zone="Asia/Tokyo")
    for fields, heads, title in (({}, 1, "Thanks"), ({"time_zone": "Europe/London"}, 0, "Come back")):
        to, before = ordered(">=", "2026-04-30"), product.seen()["a"]
        assert product.ok("POST", "/v1/preview", product.body(to, **fields))["head_count"] == heads
        product.book(to, **fields)
        product.advance(MINUTE)
        assert product.seen()["a"] - before == heads
        earlier = product.fcm.inbox()
        product.book({"all": True}, message=lapsed("2026-04-30"), template=True, **fields)
        product.advance(MINUTE)
        assert [it["message"]["notification"]["title"] for it in product.fcm.inbox() if it not in earlier] == [title]


@pytest.mark.parametrize("value", ["now-30d", "04/05/2026"])
def test_a_relative_or_ambiguous_date_is_refused_wherever_it_is_booked(product, value):
    to = {"segment": {"where": [{"any": ordered("<", value)["segment"]["where"]}]}}
    schedule = {"to": to, "message": MESSAGE, "cron": "7 * * * *", "time_zone": "UTC"}
    for path, body in (("reservations", product.body(to)), ("preview", product.body(to)), ("schedules", schedule)):
        reply = product.call("POST", f"/v1/{path}", body)
        [error] = reply.json()["errors"]
        assert (reply.status_code, error["field"]) == (422, "to.segment.where.0.any.0.value")
        assert "2027-03-01" in error["message"]


def test_equality_with_a_word_such_as_today_is_plain_text_with_a_warning(product):
    register(product, {"token": "a", "attributes": {"last_order": "today"}})
    message = {"notification": {"title": "{% if last_order == 'today' %}Thanks{% endif %}"}}
    reply = product.ok("POST", "/v1/reservations", product.body(ordered("=", "today"), message=message, template=True))
    assert warning_codes(reply) == ["compared_as_text"] * 2
    product.advance(MINUTE)
    assert product.seen() == {"a": 1}


@pytest.mark.parametrize("stored", [{"to": ordered("<", "now-30d")}, {"message": lapsed("now-30d")}], ids=list)
def test_a_stored_push_with_a_relative_date_is_paused_until_it_is_edited(start_with_receivers, webhook, stored):
    product, right = start_with_receivers(), {"to": ordered("<", "2026-04-30"), "message": lapsed("2026-04-30")}
    register(product, {"token": "a", "attributes": {"last_order": "2026-01-01"}})
    id = product.book(in_seconds=HOUR, template=True, **right)
    store_with(product, Reservation, id, **stored)
    for _ in range(2):
        product.advance(HOUR + MINUTE)
        paused = product.get(id)
        assert (paused["status"], product.seen(), "now-30d" in paused["status_reason"]) == ("paused", {}, True)
        product.verb(id, "resume")
    assert [it["type"] for it in webhook.heard()] == ["reservation.paused"] * 2
    product.ok("PATCH", f"/v1/reservations/{id}", right)
    product.advance(MINUTE)
    assert product.seen() == {"a": 1}


@pytest.mark.parametrize(
    ("op", "value", "verb", "ending"), [("!=", "now-30d", "resume", "expired"), ("<", "today", "cancel", "cancelled")]
)
def test_a_stored_schedules_run_with_a_relative_date_sends_nothing_and_says_why(product, op, value, verb, ending):
    register(product, {"token": "a", "attributes": {"last_order": "2026-01-01"}})
    body = {"to": ordered("<", "2026-04-30"), "message": MESSAGE, "cron": "7 * * * *", "time_zone": "UTC"}
    id = product.ok("POST", "/v1/schedules", body)["id"]
    store_with(product, Schedule, id, to=ordered(op, value))
    product.advance(HOUR)
    product.ok("POST", f"/v1/schedules/{id}/pause")
    [run] = product.items("/v1/reservations")
    assert (run["status"], "Edit its schedule" in run["status_reason"]) == ("paused", True)
    product.verb(run["id"], verb)
    product.advance(DAY + HOUR)
    assert (product.get(run["id"])["status"], product.seen()) == (ending, {})
