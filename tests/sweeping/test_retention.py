"""What is deleted, when, and what is not."""

import pytest

from pushahead.local.faults import Fault
from tests.support.clock import skip
from tests.support.faults import deciding, writes_to
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import ALL
from tests.support.storage import stored


def sweep_after(product, by):
    skip(product, by)
    assert product.local.scheduler.run_sweep() == 200
    return {name: len(documents) for name, documents in stored(product).items() if documents}


def test_after_retention_only_a_tombstone_is_left_and_replays_get_410(product):
    body, key = product.body(), {"Idempotency-Key": "k"}
    id = product.ok("POST", ALL, body, key)["id"]
    product.ok("PUT", f"{ALL}/mine", body)
    product.advance()
    assert sweep_after(product, 90 * DAY - HOUR) == {"reservations": 2, "chunks": 2}
    assert product.results(id)[0]["outcome"] == "accepted"
    assert sweep_after(product, 2 * HOUR) == {"reservations": 2}
    one = f"{ALL}/{id}"
    for request in (
        ("POST", ALL, body, key),
        ("PUT", f"{ALL}/mine", body),
        ("PATCH", one, {}),
        ("GET", one),
        ("GET", f"{one}/results"),
        ("POST", f"{one}/cancel"),
    ):
        refused(product.call(*request), 410, "gone")
    product.advance(HOUR)
    assert (product.items(ALL), len(product.fcm.requests)) == ([], 2)


def test_unfinished_work_and_what_it_relies_on_outlive_retention(product):
    product.settings(retention_days=1)
    source = product.book(["ok-1"], HOUR)
    product.verb(source, "cancel")
    product.book({"unsent_of": source}, 4 * DAY)
    product.book(["ok-2"], 4 * DAY)
    product.advance(3 * DAY)
    assert product.counts(source) == {"skipped": 1}
    product.advance(DAY + HOUR)
    assert product.seen() == {"ok-1": 1, "ok-2": 1}
    product.advance(3 * DAY)
    assert sweep_after(product, 0) == {"reservations": 3}


def test_the_lists_and_shards_that_edits_leave_behind_are_deleted(product):
    path = f"{ALL}/mine"
    product.ok("PUT", path, product.body(["ok-1"], 5 * DAY))
    product.ok("PATCH", path, {"to": {"tokens": ["ok-2"]}})
    product.ok("PUT", path, product.verb("mine", "cancel"), {"If-Match": "*"})
    assert sweep_after(product, DAY) == {"reservations": 1, "chunks": 1}
    product.advance(5 * DAY)
    assert product.seen() == {"ok-2": 1}


@pytest.mark.stand_in
def test_a_long_list_is_kept_if_its_booking_was_stored_and_deleted_if_not(product, impatient):
    body = product.body(tokens(7_500), 45 * DAY)
    with deciding(product, lambda *call: Fault.BEFORE if writes_to("reservations", *call) else None):
        refused(product.call("POST", ALL, body), 503, "unavailable")
    id = product.ok("POST", ALL, body)["id"]
    assert sweep_after(product, HOUR) == {"reservations": 1, "chunks": 8, "orphans": 1}
    assert sweep_after(product, DAY) == {"reservations": 1, "chunks": 4}  # Three, and their directory.
    assert len(product.results(id, f"address={body['to']['tokens'][-1]}")) == 1
