"""Latency, the queue of commits at a document, and connections that die in silence."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.api_core.exceptions import DeadlineExceeded, FailedPrecondition

from pushahead.cloud.config import Misconfigured
from pushahead.local.network import INSTANT, TYPICAL
from tests.local.firestore_calls import connected
from tests.support.problems import invalid_fields


@pytest.fixture
def things(product):
    with connected(product.local.cloud.config.firestore_emulator_host) as things:
        things.put("warm", {})
        yield things


def side_by_side(*calls):
    """The seconds after which each call had ended, soonest first."""
    start = time.monotonic()

    def timed(call):
        call()
        return time.monotonic() - start

    with ThreadPoolExecutor(len(calls)) as threads:
        return sorted(threads.map(timed, calls))


def commit_within(seconds, things, id, fields):
    request = {"database": things.database, "writes": [things.update(id, fields)]}
    things.client.commit(request, retry=None, timeout=seconds)


def test_a_patch_changes_only_the_latencies_that_it_names(product):
    assert product.ok("GET", "/_local/network") == INSTANT
    assert product.ok("PATCH", "/_local/network", TYPICAL) == TYPICAL
    assert product.ok("PATCH", "/_local/network", {"read_ms": 0.5}) == TYPICAL | {"read_ms": 0.5}
    for value in (-1, 60_001, "20", True, None):
        reply = product.call("PATCH", "/_local/network", {"read_ms": 1, "task_ms": value})
        assert invalid_fields(reply) == ["task_ms"]
    assert invalid_fields(product.call("PATCH", "/_local/network", {"write_ms": 1})) == ["write_ms"]
    assert product.ok("GET", "/_local/network") == TYPICAL | {"read_ms": 0.5}


def test_a_booking_waits_for_its_task(product):
    product.local.network.set(task_ms=300)
    assert side_by_side(product.book)[0] >= 0.3


def test_reads_and_commits_to_different_documents_wait_side_by_side(product, things):
    product.local.network.set(read_ms=1000, commit_ms=1000)
    commits = [lambda id=id: things.put(f"d{id}", {}) for id in range(100)]
    ends = side_by_side(*commits, *[lambda: things.get("d0")] * 100)
    assert 1 <= ends[0] <= ends[-1] < 20  # One after another, they would take 200 s.


def test_commits_to_one_document_queue_whatever_else_they_write(product, things):
    product.local.network.set(commit_ms=100)
    pairs = ["ab", "ba", "ac", "ca", "aa"]
    ends = side_by_side(*[lambda ids=ids: things.commit(*(things.update(id, {}) for id in ids)) for ids in pairs])
    assert all(end >= 0.1 * place for place, end in enumerate(ends, 1))


def test_a_precondition_is_checked_at_the_head_of_the_queue_and_a_failure_takes_as_long(product, things):
    version, refused = things.put("a", {}), []
    product.local.network.set(commit_ms=100)

    def claim(owner):
        try:
            things.put("a", {"owner": owner}, update_time=version)
        except FailedPrecondition:
            refused.append(owner)

    assert side_by_side(*[lambda owner=owner: claim(owner) for owner in range(3)])[-1] >= 0.3
    assert sorted([things.get("a")["owner"], *refused]) == [0, 1, 2]


def test_a_commit_that_has_left_outlives_its_deadline_and_one_still_queued_does_not(product, things):
    product.local.network.set(commit_ms=1500)
    for field in ("left", "queued"):
        with pytest.raises(DeadlineExceeded):
            commit_within(0.25, things, "a", {field: True})
    product.local.network.set(commit_ms=1)
    things.put("a", {"last": True}, mask=["last"])
    assert things.get("a") == {"left": True, "last": True}


def test_a_silenced_connection_swallows_calls_while_a_new_one_works(start_product):
    local = start_product(cables=True, migrate=False).local  # So that only this test has a connection.
    host = local.cloud.config.firestore_emulator_host
    with connected(host) as things:
        things.put("a", {"n": 1})
        assert (local.silence("tasks"), local.silence("firestore")) == (0, 1)
        for _ in range(2):
            with pytest.raises(DeadlineExceeded):
                commit_within(0.1, things, "a", {"n": 2})
        with connected(host, things.database.split("/")[1]) as anew:
            assert anew.get("a") == {"n": 1}


def test_silencing_says_what_it_needs(product):
    with pytest.raises(Misconfigured, match="cables=True"):
        product.local.silence("firestore")
