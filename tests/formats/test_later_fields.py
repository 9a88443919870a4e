"""Today's code on what a later release stored: new fields are carried along unseen, and a new format is refused."""

import json
import re

import pytest

from pushahead.model.audiences import Audience
from pushahead.model.project.settings import StoredSettings
from pushahead.model.records import FORMAT
from pushahead.model.reservations import Reservation
from pushahead.model.schedules import Schedule
from pushahead.model.shards import Shard
from pushahead.people.devices import Device
from tests.formats.documents import body_of, document_of, documents, edit_body, set_fields, stamp
from tests.formats.samples import SAMPLES, WEBHOOK_SECRET, pushes, restore
from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE

LATER, VALUE = "added_later", {"percent": 1, "names": ["é", None]}
COLLECTIONS = (
    *("reservations", "schedules", "shards", "chunks", "orphans", "audiences", "devices", "withdrawals"),
    *("notices", "receipts", "ledgers", "system", "probes", "seats", "waiters", "caps", "opens", "history"),
    *("users", "installations", "moves", "backups", "erasures"),
)
# A key added to one of these would be data, and not a field.
MAPS_OF_RECORDS = {"wakes", "parts", "memories", "seats", "changes", "removed", "counts"}
PLAIN_DATA = {"message", "locales", "value", "data", "answer", "notes", "faults", "reasons", "requests"}
PLAIN_DATA |= {"attributes", "categories", "variables", "variants", "before", "after"}
PLAIN_DATA |= {"user_attributes", "user_categories", "sent", "places", "by_variant", "turned_off_at"}

DELIVERY = {"max_retries": 3, "quiet_hours": {"from": "02:00", "to": "02:01"}}
PLAN = {"steps": [{"max_per_second": 4_000}, {"max_per_second": 5_000}]}
BOOKING = {"booking", "booking.to", "booking.to.stored", "booking.delivery", "booking.delivery.quiet_hours"}


def objects_in(value, path=()):
    """Every object in a record's JSON that has named fields, with its path."""
    if isinstance(value, dict) and not (path and path[-1] in MAPS_OF_RECORDS):
        yield ".".join(path), value
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for name, member in list(members):
        if name not in PLAIN_DATA | {LATER}:
            yield from objects_in(member, (*path, str(name)))


def add_later_fields(product):
    """To every document, and at every level of its record."""
    for collection in COLLECTIONS:
        for document in documents(product, collection):
            if body := json.loads(document.text("body") or "null"):
                for _, fields in list(objects_in(body)):
                    fields[LATER] = VALUE
                set_fields(product, collection, document.key, {"body": json.dumps(body), LATER: "column"})
    product.local.cloud.settings(fresh=True)


def kept(product, kind, id):
    """The paths that still have their field. The document's own, and the record's, must always be there."""
    paths = {path for path, fields in objects_in(body_of(product, kind, id)) if fields.get(LATER) == VALUE}
    assert document_of(product, kind, id).text(LATER) == "column"
    assert "" in paths
    return paths - {""}


def shown(product, method, path, body=None):
    reply = product.ok(method, path, body)
    assert not re.findall(f".{{0,80}}{LATER}", json.dumps(reply))
    return reply


def errors(product):
    return [line for line in map(json.loads, product.log_lines) if line["severity"] == "ERROR"]


@pytest.fixture
def booked(product):
    id = product.book(["one", "two"], HOUR, delivery=DELIVERY, time_zone="UTC")
    add_later_fields(product)
    return id


@pytest.fixture
def scheduled(product):
    body = {"cron": "0 9 * * *", "time_zone": "UTC", "to": {"tokens": ["one"]}, "message": MESSAGE}
    id = product.ok("POST", "/v1/schedules", body | {"delivery": DELIVERY})["id"]
    add_later_fields(product)
    return id


@pytest.mark.stand_in
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
@pytest.mark.slow
def test_new_fields_in_every_record_change_no_reply_and_no_push(start_product, tmp_path, webhook, sample):
    expected = restore(sample, tmp_path / "data")
    product = start_product(config={"webhook_url": webhook.url, "webhook_secret": WEBHOOK_SECRET})

    def replies():
        found = {path: shown(product, "GET", path) for path in expected["replies"]}
        return found | {"/v1/settings": found["/v1/settings"] | {"traffic": None}}  # It moves with the clock.

    before = replies()
    add_later_fields(product)
    assert replies() == before
    for replay in expected["replays"]:
        reply = product.call("POST", **replay)
        assert reply.status_code == 200 and LATER not in reply.text

    for paused in product.items("/v1/reservations?status=paused"):
        product.verb(paused["id"], "resume")
    product.advance_to(expected["all_over_at"])
    assert sorted([*push, times] for push, times in pushes(product).items()) == expected["pushes_to_come"]
    assert LATER not in json.dumps(product.local.inbox())
    assert webhook.calls and not any(LATER in str(call.body) for call in webhook.calls)
    assert errors(product) == []


def test_pausing_and_resuming_keep_every_new_field(product, booked):
    for verb in ("pause", "resume"):
        shown(product, "POST", f"/v1/reservations/{booked}/{verb}")
        assert kept(product, Reservation, booked) >= BOOKING | {"time", "plan", "wakes.plan"}


@pytest.mark.parametrize(
    "changes", [{"name": "Edited"}, {"delivery": {"max_retries": 1, "quiet_hours": {"to": "02:02"}}}], ids=str
)
def test_an_edit_keeps_every_new_field(product, booked, changes):
    assert shown(product, "PATCH", f"/v1/reservations/{booked}", changes)["revision"] == 2
    assert kept(product, Reservation, booked) >= BOOKING | {"time", "plan", "wakes.plan"}


def test_an_edit_that_removes_quiet_hours_removes_their_new_fields_too(product, booked):
    edited = shown(product, "PATCH", f"/v1/reservations/{booked}", {"delivery": {"quiet_hours": None}})
    assert edited["delivery"]["quiet_hours"] is None
    assert kept(product, Reservation, booked) & BOOKING == BOOKING - {"booking.delivery.quiet_hours"}


def test_a_field_that_storage_keeps_is_still_refused_from_a_caller(product, booked):
    for changes in ({LATER: 1}, {"delivery": {LATER: 1}}, {"delivery": {"quiet_hours": {LATER: 1}}}):
        assert product.call("PATCH", f"/v1/reservations/{booked}", changes).status_code == 422
    for changes in ({LATER: 1}, {"traffic_plan": PLAN | {LATER: 1}}):
        assert product.call("PATCH", "/v1/settings", changes).status_code == 422


def test_a_cancel_works_and_keeps_the_new_fields(product, booked):
    assert shown(product, "POST", f"/v1/reservations/{booked}/cancel")["status"] == "cancelled"
    product.advance(2 * HOUR)
    assert (product.seen(), product.counts(booked)) == ({}, {"skipped": 2})
    assert kept(product, Reservation, booked) >= BOOKING | {"time", "plan"}


def test_a_send_keeps_the_new_fields_of_its_reservation_and_shard(product):
    everyone = [f"spread-{n}" for n in range(6)]
    id = product.book(everyone, delivery=DELIVERY | {"spread_seconds": 10 * MINUTE}, time_zone="UTC")
    product.advance(3 * MINUTE)
    assert 0 < len(product.seen()) < len(everyone)
    add_later_fields(product)
    product.advance(20 * MINUTE)

    assert product.seen() == dict.fromkeys(everyone, 1)
    assert shown(product, "GET", f"/v1/reservations/{id}")["status"] == "sent"
    assert kept(product, Reservation, id) >= BOOKING | {"time", "plan"}
    assert "slot" in kept(product, Shard, Shard.id_of(body_of(product, Reservation, id)["run"], 0))


def test_a_schedule_keeps_its_new_fields_and_passes_its_booking_on_whole(product, scheduled):
    path = f"/v1/schedules/{scheduled}"
    for method, verb, body in (("PATCH", "", {"name": "Edited"}), ("POST", "/pause", None), ("POST", "/resume", None)):
        shown(product, method, path + verb, body)
        assert kept(product, Schedule, scheduled) >= BOOKING
    product.advance(DAY)

    [run] = shown(product, "GET", f"/v1/reservations?schedule_id={scheduled}")["items"]
    assert (run["status"], product.seen()) == ("sent", {"one": 1})
    assert kept(product, Schedule, scheduled) >= BOOKING
    booking = body_of(product, Reservation, run["id"])["booking"]
    assert booking[LATER] == booking["delivery"][LATER] == booking["to"][LATER] == VALUE


def test_a_device_keeps_its_new_fields_when_it_is_updated_or_dies(product):
    register(product, "stays", "leaves", "unregistered-1")
    add_later_fields(product)
    shown(product, "POST", "/v1/devices", {"devices": [{"token": "leaves", "opted_out": True}]})
    product.book({"all": True})
    product.advance()

    assert product.seen() == {"stays": 1, "unregistered-1": 1}
    assert len(shown(product, "GET", "/v1/devices")["items"]) == 3
    assert body_of(product, Device, "unregistered-1")["dead"]
    assert kept(product, Device, "leaves") == kept(product, Device, "unregistered-1") == set()


def test_an_audience_keeps_its_new_fields_when_it_grows_and_is_booked(product):
    id = product.ok("POST", "/v1/audiences", b"first\n")["id"]
    add_later_fields(product)
    shown(product, "PUT", f"/v1/audiences/{id}/parts/1", b"second\n")
    product.book({"audience": id})
    product.advance()
    assert product.seen() == {"first": 1, "second": 1}
    assert kept(product, Audience, id) == {"parts.-1"}


def test_new_settings_block_neither_bookings_nor_the_stop_and_are_kept(product):
    product.settings(traffic_plan=PLAN)
    add_later_fields(product)
    everywhere = kept(product, StoredSettings, "settings")
    assert {"values", "values.traffic_plan.rollback", "values.traffic_plan.steps.1"} <= everywhere

    id = product.book(["held"], MINUTE)
    for changes in ({"max_workers": 2}, {"traffic_plan": {"rollback": {"p95_ms": 900}}}, {"paused": True}):
        shown(product, "PATCH", "/v1/settings", changes)
        assert kept(product, StoredSettings, "settings") == everywhere
    product.advance(10 * MINUTE)
    assert not product.seen()
    product.settings(paused=False)
    product.advance(MINUTE)
    assert product.counts(id) == {"accepted": 1}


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


def test_a_plain_record_is_stamped_with_the_first_format(product, booked, scheduled):
    product.settings(paused=True)
    product.verb(booked, "pause")
    assert {it.number("v") for collection in COLLECTIONS for it in documents(product, collection)} == {1}


def test_a_stamp_stands_for_as_long_as_the_record_has_unknown_fields(product, booked, scheduled, monkeypatch):
    monkeypatch.setattr("pushahead.cloud.store.FORMAT", FORMAT + 1)  # As once a feature has raised it.
    plain = product.book(in_seconds=HOUR)
    for kind, id in ((Reservation, booked), (Reservation, plain), (Schedule, scheduled)):
        stamp(product, kind, id, FORMAT + 1)
    product.advance(DAY)

    [run] = product.items(f"/v1/reservations?schedule_id={scheduled}")
    stamps = [document_of(product, Reservation, id).number("v") for id in (booked, run["id"], plain)]
    assert stamps == [FORMAT + 1, FORMAT + 1, 1]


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
