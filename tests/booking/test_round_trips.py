"""Lists and look-ups don't make their calls one after another."""

import threading

import pytest

from pushahead.operations import settings
from pushahead.operations.wiring import connect
from pushahead.project.callers import Caller
from pushahead.project.settings import StoredSettings
from pushahead.reservations import chunks
from tests.support.audiences import register
from tests.support.faults import deciding
from tests.support.product import tokens
from tests.support.reservations import ALL

pytestmark = pytest.mark.stand_in


def meeting(product, wanted, calls):
    """Calls of this name fail unless so many of them are under way together."""
    together = threading.Barrier(calls, timeout=5)

    def decide(rpc, _):
        if rpc == wanted:
            together.wait()

    return deciding(product, decide)


def test_live_counts_are_fetched_together_and_each_goes_to_its_own_reservation(product_without_ramp, impatient):
    product = product_without_ramp
    ids = [product.book([*tokens(n), "unavailable-1"]) for n in range(1, 5)]
    product.advance()
    with meeting(product, "RunAggregationQuery", 4):
        listed = product.items(f"{ALL}?status=sending")
    assert {it["id"]: it["counts"]["accepted"] for it in listed} == dict(zip(ids, range(1, 5), strict=True))


def test_devices_are_registered_several_commits_at_a_time(product, impatient):
    with meeting(product, "Commit", 4):
        assert register(product, *tokens(400))["created"] == 400


def test_a_search_reads_many_shards_at_a_time_and_a_plain_page_only_one(product_without_ramp, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 2)
    product, everyone, reads = product_without_ramp, tokens(90), []
    id = product.book(everyone)
    assert [it["address"] for it in product.results(id)] == everyone
    product.advance(60)
    assert [it["address"] for it in product.results(id, "outcome=accepted")] == everyone

    with deciding(product, lambda _, request: reads.append(len(getattr(request, "documents", ())))):
        assert [it["address"] for it in product.results(id, f"address={everyone[-1]}")] == everyone[-1:]
        assert len(reads) <= 18 + 2 * 3  # Each of its two pages also looks the address up in the registry.
        reads.clear()
        assert len(product.ok("GET", f"{ALL}/{id}/results?limit=1")["items"]) == 1
        assert reads == [1, 1, 1]  # The reservation, a shard and its chunk.


def after_a_quiet_spell(product, **changed_elsewhere):
    """Another instance may change the settings meanwhile."""
    product.book(in_seconds=3_600)
    if changed_elsewhere:
        other = connect(product.local.cloud.config, clock=product.local.clock)
        settings.change(changed_elsewhere, other, by=Caller(name="admin"))
    product.local.clock.jump_to(product.local.clock.seconds() + 10)


def test_a_push_for_now_is_stored_in_one_round_trip_after_a_quiet_spell(product):
    product.settings(ramp_seconds=7)
    before, calls = product.local.cloud.store.get(StoredSettings, "settings"), []
    after_a_quiet_spell(product)
    with deciding(product, lambda rpc, _: calls.append(rpc)):
        product.book()
    assert calls == ["Commit", "CreateTask"]
    assert product.local.cloud.store.get(StoredSettings, "settings") == before


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_it_still_goes_by_settings_that_changed_meanwhile(product, method):
    def book(name, **fields):
        return product.call(method, ALL + f"/{name}" * (method == "PUT"), product.body(**fields)).status_code

    after_a_quiet_spell(product, categories={"news": {}})
    assert book("a", category="news") == 201
    after_a_quiet_spell(product, require_category=True)
    assert book("b") == 422
    assert len(product.items(ALL)) == 3
