"""What the first release stored without marks, stretches, departures or bookmarks."""

import json
from datetime import UTC, datetime

import pytest

from pushahead.cloud.writes import Write
from pushahead.project.current import current_settings
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from tests.formats.documents import body_of, documents, edit_body, set_fields, stamp
from tests.formats.samples import HERE
from tests.support.clock import seconds
from tests.support.faults import asks_for, once
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import ALL

pytestmark = pytest.mark.stand_in


def as_the_first_release_stored_it(product, id):
    def strip(body):
        del body["plan"]["stretches"], body["booking"]["to"]["stored"]["marks"]

    edit_body(product, Reservation, id, strip)
    missing = dict.fromkeys(("reach", "finished", "active_until"), ...)
    set_fields(product, "reservations", Reservation.key(id), {"v": 1, "held": False, **missing})
    for document in documents(product, "shards"):
        body = json.loads(document.text("body"))
        body.pop("departures", None)
        set_fields(product, "shards", document.key, {"v": 1, "body": json.dumps(body)})


@pytest.mark.parametrize("name", ["1", "1b"])
def test_every_reservation_of_a_sample_is_indexed_and_its_plan_covers_its_shards(open_sample, name):
    product, _ = open_sample(HERE / name)
    cloud = product.local.cloud
    reservations = [cloud.store.get(Reservation, it["id"]) for it in product.items(ALL)]
    assert any(it.plan.shards for it in reservations)
    for it in reservations:
        assert [number for stretch in it.plan.steps for number in stretch.numbers] == list(range(it.plan.shards))
        if it.booking.to.source == "tokens":
            found = Reservations(cloud.store).reaching_any(it.booking.to.stored.hashes[:1]).first(100)
            assert it.id in [other.id for other in found]


def test_an_old_send_is_in_a_persons_history_and_an_old_booking_is_cancelled_by_their_erasure(product):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "anns", "user_id": "ann"}]})
    sent, to_come = product.book(["anns"], MINUTE), product.book(["anns"], 2 * HOUR)
    product.advance(HOUR)
    [before] = product.items("/v1/users/ann/messages")
    for id in (sent, to_come):
        as_the_first_release_stored_it(product, id)
    product.local.cloud.store.commit(Write("system", "settings", None))
    current_settings(product.local.cloud, fresh=True)
    assert product.items("/v1/users/ann/messages") == []

    product.local.scheduler.run_repair()
    [message] = product.items("/v1/users/ann/messages")
    assert message["reservation_id"] == sent
    assert seconds(message["sent_at"]) == pytest.approx(seconds(before["sent_at"]), abs=2)
    product.ok("DELETE", "/v1/users/ann?everything=true")
    assert product.get(to_come)["status"] == "cancelled"


def test_an_old_shard_says_when_each_recipient_went(product):
    id = product.book([f"ok-{n}" for n in range(6)], delivery={"spread_seconds": 10 * MINUTE})
    product.advance(HOUR)
    shard_id = Shard.id_of(body_of(product, Reservation, id)["run"], 0)

    def times():
        return [product.local.cloud.store.get(Shard, shard_id).sent_at(index).timestamp() for index in range(6)]

    before = times()
    as_the_first_release_stored_it(product, id)
    assert before[-1] - before[0] > 5 * MINUTE
    assert times() == pytest.approx(before, abs=5, rel=0)


@pytest.mark.parametrize("to", [{"all": True}, {"segment": {"tags": ["vip"]}}], ids=str)
def test_a_scan_carries_on_from_a_bare_key(product_without_ramp, monkeypatch, to):
    product, everyone, cursors = product_without_ramp, [f"ok-{n}" for n in range(9)], []
    monkeypatch.setattr("pushahead.audiences.kinds.registry.PAGE", 2)
    product.ok("POST", "/v1/devices", {"devices": [{"token": it, "tags": ["vip"]} for it in everyone]})
    id = product.book(to)

    def leave_a_bare_key():
        cursors.append(body_of(product, Reservation, id)["plan"]["cursor"].partition("~")[0])
        edit_body(product, Reservation, id, lambda body: body["plan"].update(cursor=cursors[0]))
        stamp(product, Reservation, id, 1)

    def between_steps(rpc, request):
        return not cursors and asks_for("devices", rpc, request) and bool(documents(product, "shards"))

    once(product, between_steps, leave_a_bare_key)
    product.advance(HOUR)
    assert cursors[0] and product.seen() == dict.fromkeys(everyone, 1)


def test_the_calendar_finds_the_second_releases_push_to_a_topic(open_sample):
    product, _ = open_sample(HERE / "2")
    year = (datetime(2026, 1, 1, tzinfo=UTC), datetime(2027, 1, 1, tzinfo=UTC))
    found = Reservations(product.local.cloud.store).to_topics(*year).first(10)
    assert [it.booking.to.shown() for it in found] == [{"topic": "news"}]
