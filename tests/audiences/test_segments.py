from collections import Counter
from functools import partial

import pytest

from pushahead.audiences.kinds import registry
from pushahead.local.faults import Fault
from pushahead.reservations.reservation import Reservation
from tests.formats.documents import body_of
from tests.support.audiences import register
from tests.support.faults import asks_for, deciding
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE
from tests.support.reservations import send

scans = partial(asks_for, "devices")
RICH = {"attribute": "points", "op": ">=", "value": 100}


@pytest.fixture
def product(product):
    return product.without_chores()


def named(prefix, count):
    return [f"{prefix}-{n}" for n in range(count)]


def test_sends_and_head_counts_agree_on_any_tags_attributes_and_activity(product):
    old = product.after(-40 * DAY)
    register(
        product,
        {"token": "ann", "tags": ["news", "sport"], "attributes": {"points": "120", "plan": "gold"}},
        {"token": "bo", "tags": ["sport"], "attributes": {"points": 99, "staff": True}, "last_seen_at": old},
        {"token": "left", "tags": ["news"], "attributes": {"points": 500}, "opted_out": True},
        {"token": "bare"},
    )
    either = [{"attribute": "plan", "op": "in", "value": ["gold"]}, {"attribute": "staff", "op": "=", "value": True}]
    for segment, expected in [
        ({"any_tags": ["news", "sport"]}, "ann bo"),
        ({"any_tags": ["news", *named("unused", 30)]}, "ann"),
        ({"any_tags": ["news"], "tags": ["sport"]}, "ann"),
        ({"where": [RICH]}, "ann"),
        ({"where": [{"any": either}]}, "ann bo"),
        ({"where": [{"attribute": "points", "op": "exists", "value": False}]}, "bare"),
        ({"seen_within_days": 30}, "ann bare"),
        ({"not_seen_for_days": 30}, "bo"),
        ({"not_seen_for_days": 30, "where": [RICH]}, ""),
    ]:
        to = {"segment": segment}
        before, preview = product.seen(), product.ok("POST", "/v1/preview", product.body(to))
        assert product.get(send(product, to))["to"] == to
        assert product.seen() - before == Counter(expected.split()), segment
        assert (preview["head_count"], preview["exact"]) == (len(expected.split()), True), segment


def test_a_schedule_judges_activity_afresh_for_each_run(product):
    register(product, "ann")
    at, to = product.after(HOUR), {"segment": {"not_seen_for_days": 1}}
    body = {"cron": f"{int(at[14:16])} {int(at[11:13])} * * *", "time_zone": "UTC", "to": to, "message": MESSAGE}
    product.ok("POST", "/v1/schedules", body)
    product.advance(2 * HOUR)
    assert not product.seen()
    product.advance(DAY)
    assert product.seen() == {"ann": 1}


def test_an_empty_condition_is_not_stored(product):
    plain = product.book({"segment": {"tags": ["a"], "where": [], "any_tags": None}}, HOUR)
    assert body_of(product, Reservation, plain)["booking"]["to"]["value"] == {"tags": ["a"]}


@pytest.mark.stand_in
def test_the_scan_reads_by_the_rarest_condition_whatever_the_order(product):
    register(product, *named("common", 150), tags=["common"])
    register(product, *named("rare", 5), tags=["common", "rare", "scarce"])
    for segment in (
        {"tags": ["common", "rare"]},
        {"tags": ["rare", "common"]},
        {"tags": ["common"], "any_tags": ["rare", "scarce"]},
        {"tags": ["rare"], "any_tags": ["common", "scarce"]},
    ):
        before = product.local.usage.totals()["reads"]
        assert product.ok("POST", "/v1/preview", product.body({"segment": segment}))["head_count"] == 5
        assert product.counts(send(product, {"segment": segment})) == {"accepted": 5}
        assert product.local.usage.totals()["reads"] - before < 100, segment


@pytest.mark.stand_in
def test_a_scan_counts_once_and_keeps_its_time_from_step_to_step(product, monkeypatch):
    monkeypatch.setattr(registry, "PAGE", 3)
    everyone, counts, pages = named("seen", 30), [], []
    register(product, *everyone, tags=["a", "b"], last_seen_at=product.after(MINUTE - DAY))

    def decide(rpc, request):
        if rpc == "RunAggregationQuery" and "live_tags" in str(request):
            counts.append(rpc)
        if scans(rpc, request):
            pages.append(rpc)
            return Fault.BEFORE if len(pages) > 1 and failing else None
        return None

    with deciding(product, decide), monkeypatch.context() as quickly:
        quickly.setattr("pushahead.cloud.outages.RETRY_SECONDS", 0)
        failing = True
        id = product.book({"segment": {"tags": ["a"], "any_tags": ["a", "b"], "seen_within_days": 1}})
        pages.clear()  # Booking looked for one recipient.
        product.advance(2 * MINUTE)
        assert not product.get(id)["counts"]["complete"]
        failing = False
        product.advance(20 * MINUTE)
    assert (product.seen(), len(counts)) == (Counter(everyone), 2)


@pytest.mark.stand_in
def test_a_count_that_fails_does_not_hold_up_the_send(product, impatient):
    register(product, "both", tags=["a", "b"])
    with deciding(
        product, lambda _, request: Fault.BEFORE if "count" in (text := str(request)) and "live_tags" in text else None
    ):
        send(product, {"segment": {"tags": ["a", "b"]}})
    assert product.seen() == {"both": 1}
