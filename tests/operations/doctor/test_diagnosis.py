import json
import re
from pathlib import Path

import pytest

from pushahead.local.faults import Fault
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.operations.doctor.latency import READ
from tests.support.product import DAY, HOUR

INDEXES = Path(__file__).parents[3] / "firestore.indexes.json"
QUEUES = {"bulk queue", "express queue", "chores queue"}
LATENCIES = {"firestore read latency", "firestore commit latency", "cloud tasks latency"}


@pytest.fixture
def product(start_product):
    product = start_product(background=True)
    product.advance(DAY)
    return product


def failures(diagnosis):
    found = {finding["check"]: finding for finding in diagnosis["findings"] if not finding["ok"]}
    assert diagnosis["ok"] == (not found)
    return {check: f"{finding['detail']} → {finding['remedy']}" for check, finding in found.items()}


def ask(product):
    return failures(product.ok("POST", "/v1/doctor"))


def test_a_healthy_deployment_passes_every_check_and_delivers_nothing(product):
    diagnosis = product.ok("POST", "/v1/doctor")
    assert failures(diagnosis) == {}
    checks = {finding["check"] for finding in diagnosis["findings"]}
    assert checks == {"indexes", "fcm", "apns", "sweep", "repair", *QUEUES, *LATENCIES}
    assert (len(product.fcm.requests), product.fcm.inbox()) == (1, [])
    [apns] = [finding for finding in diagnosis["findings"] if finding["check"] == "apns"]
    assert "Not checked: whether Apple accepts" in apns["detail"] and product.apns.requests == []


def test_a_send_that_apple_stopped_is_reported_until_it_is_resumed(product):
    product.verb(product.book(in_seconds=DAY), "pause")
    topic, product.apns.topic = product.apns.topic, "com.example.other"
    id = product.book({"apns_tokens": ["ok-1"]})
    product.advance(60)
    found = ask(product)
    assert found.keys() == {"stopped sends"}
    assert f"1 ({id})" in found["stopped sends"] and "PUSHAHEAD_APNS_TOPIC" in found["stopped sends"]

    product.apns.topic = topic
    product.verb(id, "resume")
    product.advance(60)
    assert ask(product) == {}


@pytest.mark.stand_in
@pytest.mark.slow
def test_missing_indexes_are_found(start_product, tmp_path):
    whole = json.loads(INDEXES.read_text())
    for collection in {index["collectionGroup"] for index in whole["indexes"]}:
        kept = [index for index in whole["indexes"] if index["collectionGroup"] != collection]
        (file := tmp_path / f"{collection}.json").write_text(json.dumps(whole | {"indexes": kept}))
        product = start_product(collection, indexes_file=file, background=True)
        assert "scripts/deploy" in ask(product)["indexes"]


def test_a_task_that_never_arrives_is_not_hidden_by_an_earlier_one_that_did(product):
    assert ask(product) == {}
    product.local.dispatcher.stop()
    found = failures(diagnose(product.local.cloud, patience=0.3).model_dump())

    assert found.keys() == {"fcm", *QUEUES}
    assert "roles/run.invoker" in found["bulk queue"] and "Not checked" in found["fcm"]


def test_a_queue_that_refuses_tasks_is_named(product):
    product.local.faults.decide = lambda rpc, it: Fault.BEFORE if rpc == "CreateTask" and "bulk" in it.parent else None
    found = ask(product)
    assert found.keys() == {"bulk queue"} and "may enqueue" in found["bulk queue"]


def test_a_missing_permission_is_told_from_an_outage_and_is_gone_once_mended(product):
    for answer, remedy in (("forbidden", "enable fcm.googleapis.com"), ("unavailable", "retry by themselves")):
        product.fcm.script = lambda *_, answer=answer: answer
        found = ask(product)
        assert found.keys() == {"fcm"} and remedy in found["fcm"]
    product.fcm.script = None
    assert ask(product) == {}


def test_a_stale_repair_a_stale_sweep_and_a_pause_fail_the_diagnosis(product):
    product.ok("PATCH", "/_local/scheduler", {"enabled": False})
    product.advance(HOUR)
    assert ask(product).keys() == {"repair"}

    product.advance(26 * HOUR)
    product.settings(paused=True)
    found = ask(product)
    assert found.keys() == {"repair", "sweep", "paused"} and "Cloud Scheduler" in found["sweep"]


@pytest.mark.stand_in
def test_firestore_out_of_reach_is_a_finding_not_an_error(product):
    product.local.faults.decide = lambda *_: Fault.BEFORE
    assert "roles/datastore.user" in ask(product)["firestore"]


@pytest.mark.stand_in
def test_firestore_that_reads_but_does_not_write_is_a_finding(product):
    product.local.faults.decide = lambda rpc, _: Fault.BEFORE if rpc == "Commit" else None
    assert "write as well as read" in failures(diagnose(product.local.cloud, patience=0).model_dump())["firestore"]


@pytest.mark.slow
@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("knob", "delay", "slowed", "assumed"),
    [
        ("read_ms", 65, "firestore read latency", 20),
        ("commit_ms", 185, "firestore commit latency", 60),
        ("task_ms", 155, "cloud tasks latency", 50),
    ],
)
def test_each_latency_is_measured_and_a_slow_one_gets_a_remedy(product, knob, delay, slowed, assumed):
    product.ok("PATCH", "/_local/network", {knob: delay})
    diagnosis = product.ok("POST", "/v1/doctor")

    (slow,) = [finding for finding in diagnosis["findings"] if finding["check"] == slowed]
    measured, stated = map(int, re.findall(r"(\d+) ms", slow["detail"]))
    assert stated == assumed and measured >= delay
    assert diagnosis["ok"] and "region" in slow["remedy"]


def test_one_slow_call_and_latency_at_the_limit_get_no_remedy():
    finding = READ.finding([2.0, 0.060, 0.010])
    assert (finding.detail, finding.remedy) == ("60 ms, the median of 3. Pushahead's figures assume 20 ms.", None)


def test_a_fresh_local_cloud_passes_its_checks(start_product):
    product = start_product(background=True)
    product.local.run_new_chores()
    assert failures(product.ok("POST", "/v1/doctor")) == {}
