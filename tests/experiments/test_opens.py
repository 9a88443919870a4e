"""Receipts go out with tracked pushes, and come back as opens."""

import csv
import io
import json
import re
from collections import Counter
from datetime import datetime
from types import SimpleNamespace

import pytest

from pushahead.cloud.firestore import Query
from pushahead.reservations.reservation import Reservation
from tests.support.audiences import register
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.reservations import ALL


def sent(product, to, **fields):
    """The id of a tracked push that has finished, and each address's receipt."""
    id = product.book(to, track=True, **fields)
    product.advance()
    product.finished(id)
    return id, {it["address"]: it["message"]["data"].get("pushahead") for it in product.fcm.inbox()}


def tap(product, receipt):
    return product.call("POST", "/v1/app/opens", {"receipt": receipt}, key=None)


def stored_opens(product):
    return product.local.cloud.store.firestore.count(Query("opens"))


def test_a_recipient_counts_once_and_shows_in_counts_results_and_history(product_without_ramp):
    product, (anns, bos) = product_without_ramp, tokens(2)
    register(product, {"token": anns, "user_id": "ann"}, {"token": bos, "user_id": "bo"})
    id, receipts = sent(product, {"users": ["ann", "bo"]})
    assert all(re.fullmatch("[0-9a-f]{1,100}", it) for it in receipts.values()) and receipts[anns] != receipts[bos]
    assert product.get(id)["counts"]["opened"] == 0
    assert [tap(product, receipts[anns]).status_code for _ in range(2)] == [204, 204]
    assert product.ok("POST", "/v1/opens", {"receipts": [receipts[anns]] * 2}) == {"recorded": 1, "expired": 0}

    assert product.get(id)["counts"]["opened"] == product.items(ALL)[0]["counts"]["opened"] == 1
    assert {it["user_id"]: it["opened"] for it in product.results(id)} == {"ann": True, "bo": False}
    assert [product.items(f"/v1/users/{user}/messages")[0]["opened"] for user in ("ann", "bo")] == [True, False]
    key = product.local.cloud.store.get(Reservation, id).receipt_key
    assert key not in json.dumps([product.get(id), product.fcm.inbox(), list(product.log_lines)])


def test_each_variant_has_its_own_opens(product_without_ramp):
    product, variants = product_without_ramp, {"a": {}, "b": {"message": {"data": {"post": "43"}}}}
    id, receipts = sent(product, tokens(40), variants=variants)
    openers = product.results(id)[:30]
    product.ok("POST", "/v1/opens", {"receipts": [receipts[it["address"]] for it in openers]})
    shown = product.get(id)
    assert shown["counts"]["opened"] == 30
    counted = Counter({name: it["opened"] for name, it in shown["variant_counts"].items()})
    assert counted == Counter(it["variant"] for it in openers)


def test_a_changed_receipt_is_refused_and_costs_a_batch_nothing(product):
    id, receipts = sent(product, tokens(1))
    (good,) = receipts.values()
    changed = [good[:at] + ("0" if good[at] != "0" else "1") + good[at + 1 :] for at in range(len(good))]
    for bad in (changed[5], changed[41], changed[-1], "", "é" * 67, good + "0", 7, None):
        reply = tap(product, bad)
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "receipt")
    assert stored_opens(product) == 0
    reply = product.call("POST", "/v1/opens", {"receipts": [*changed, good]})
    assert reply.status_code == 422
    assert [it["field"] for it in reply.json()["errors"]] == [f"receipts[{at}]" for at in range(len(good))]
    assert product.get(id)["counts"]["opened"] == stored_opens(product) == 1


def made_up(number):
    return f"1{number:032x}".ljust(67, "0")


@pytest.mark.stand_in
def test_made_up_and_repeated_receipts_cost_no_read_and_no_write(product):
    (good,) = sent(product, tokens(1))[1].values()
    product.local.scheduler.enabled = False
    assert tap(product, good).status_code == 204
    before = product.local.usage.totals()
    assert {tap(product, it).status_code for it in (*map(made_up, range(20)), good[:-24] + "0" * 24)} == {422}
    assert tap(product, good).status_code == 204
    assert product.local.usage.totals() == before


@pytest.mark.stand_in
@pytest.mark.parametrize(("looked_at", "during_a_flood"), [(500, 204), (1, 429)])
def test_a_reservation_with_a_key_of_its_own_still_counts_opens(product, monkeypatch, looked_at, during_a_flood):
    monkeypatch.setattr("pushahead.experiments.signing_keys.RESERVATIONS_LOOKED_AT", looked_at)
    monkeypatch.setattr("pushahead.experiments.taps.MISS_SECONDS", 30)
    with monkeypatch.context() as earlier_release:
        own_key = SimpleNamespace(key_for=lambda _: "5" * 32)
        earlier_release.setattr("pushahead.experiments.signing_keys.project_key", lambda _: own_key)
        id, receipts = sent(product, tokens(2))
    first, second = receipts.values()
    new = sent(product, tokens(1, start=5))[1][tokens(1, start=5)[0]]
    product.local.scheduler.enabled = False
    assert tap(product, first).status_code == 204
    before = product.local.usage.totals()["reads"]
    assert [tap(product, made_up(number)).status_code for number in range(10)] == [422] + [429] * 9
    assert product.local.usage.totals()["reads"] == before + 1
    assert (tap(product, new).status_code, tap(product, second).status_code) == (204, during_a_flood)
    product.advance(60)
    assert (tap(product, second).status_code, product.get(id)["counts"]["opened"]) == (204, 2)


def test_the_receipt_reaches_every_platform_and_direct_apns(product):
    own = {"data": {"own": "1"}}
    sent(product, tokens(1), message=MESSAGE | {"android": own, "webpush": own})
    message = product.fcm.inbox()[0]["message"]
    carrying = {"own": "1", "pushahead": message["data"]["pushahead"]}
    assert message["android"]["data"] == message["webpush"]["data"] == carrying
    sent(product, tokens(1, start=1), message=MESSAGE | {"android": {"data": {}, "priority": "high"}})
    assert not any(it["message"]["android"].get("data") for it in product.fcm.inbox() if it["address"] != tokens(1)[0])
    id, _ = sent(product, {"apns_tokens": ["ab" * 32]})
    (receipt,) = re.findall(r'"pushahead": "(\w+)"', json.dumps(product.apns.inbox()))
    assert tap(product, receipt).status_code == 204
    assert product.get(id)["counts"]["opened"] == 1


def test_a_booking_must_leave_room_for_the_receipt(product):
    def size(**fields):
        return product.ok("POST", "/v1/preview", product.body(**fields))["payload_bytes"]

    assert size(track=True) - size() == len("pushahead") + 67
    for message, field in (
        ({"data": {"text": "x" * 4_050}}, "message"),
        ({"data": {"pushahead": "mine"}}, "message.data.pushahead"),
    ):
        assert product.call("POST", ALL, product.body(in_seconds=DAY, message=message)).status_code == 201
        reply = product.call("POST", ALL, product.body(message=message, track=True))
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)


def test_tracking_can_be_added_by_an_edit_and_the_webhook_hears_of_opens_so_far(start_with_receivers, webhook):
    product = start_with_receivers()
    id = product.book(tokens(2), in_seconds=HOUR, delivery={"spread_seconds": 2 * HOUR})
    assert "opened" not in product.get(id)["counts"]
    product.ok("PATCH", f"{ALL}/{id}", {"track": True})
    product.advance(1.5 * HOUR)
    (first,) = product.fcm.inbox()
    assert tap(product, first["message"]["data"]["pushahead"]).status_code == 204
    product.advance(2 * HOUR)
    counts = json.loads(webhook.calls[-1].body)["data"]["counts"]
    assert (counts["accepted"], counts["opened"]) == (2, 1)


def test_opens_are_deleted_with_their_reservation_and_late_ones_are_dropped(product):
    product.settings(retention_days=1)
    old, new = tokens(2)
    late = sent(product, [old])[1][old]
    assert tap(product, late).status_code == 204
    product.advance(4 * DAY)
    assert (tap(product, late).status_code, stored_opens(product)) == (204, 0)
    _, receipts = sent(product, [new])
    assert product.ok("POST", "/v1/opens", {"receipts": [late, receipts[new]]}) == {"recorded": 1, "expired": 1}


@pytest.mark.stand_in
def test_more_opens_than_one_task_has_time_for_are_all_deleted_and_none_is_passed_over_twice(product, monkeypatch):
    monkeypatch.setattr("pushahead.experiments.opens.DELETES_A_STEP", 2)
    monkeypatch.setattr("pushahead.experiments.opens.WORK_SECONDS", 0)
    product.settings(retention_days=1)
    assert product.ok("POST", "/v1/opens", {"receipts": list(sent(product, tokens(5))[1].values())})["recorded"] == 5
    starts = []

    def note(rpc, request):
        if rpc == "RunQuery" and (query := request.structured_query).from_[0].collection_id == "opens":
            starts.append("".join(it.reference_value for it in query.start_at.values))

    with deciding(product, note):
        product.advance(4 * DAY)
    assert starts == sorted(set(starts)) and len(starts) == 3
    assert stored_opens(product) == product.local.cloud.store.firestore.count(Query("orphans")) == 0


def test_results_come_as_ndjson_and_as_csv_with_every_column(product):
    id, _ = sent(product, tokens(3))
    path, rows = f"{ALL}/{id}/results", product.results(id)
    reply = product.call("GET", f"{path}?format=ndjson&limit=2")
    rest = product.call("GET", reply.links["next"]["url"])
    assert [json.loads(line) for line in (reply.text + rest.text).splitlines()] == rows
    started = datetime.fromisoformat(product.get(id)["started_at"])
    assert all(abs((datetime.fromisoformat(it["sent_at"]) - started).total_seconds()) < 30 for it in rows)
    assert product.call("GET", f"{path}.csv").text.startswith("address,outcome,reason,attempts,user_id\r\n")
    first = next(csv.DictReader(io.StringIO(product.call("GET", f"{path}.csv?columns=all").text)))
    assert first.keys() == rows[0].keys()
    assert (first["reservation_id"], first["sent_at"], first["opened"]) == (id, rows[0]["sent_at"], "false")
