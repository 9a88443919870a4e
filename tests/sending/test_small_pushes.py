"""A push to a few people starts in one write, whatever its audience."""

import pytest

from tests.support.audiences import register
from tests.support.product import tokens
from tests.support.reservations import HELLO, VARIANTS, titles_by_address
from tests.support.tasks import run_next_task


@pytest.mark.parametrize("size", [1, 10, 11])
def test_each_recipient_gets_the_variant_that_the_results_show(product_without_ramp, size):
    product = product_without_ramp
    id = product.book(tokens(size), variants=VARIANTS)
    foretold = {it["address"]: it["variant"] for it in product.results(id)}
    product.advance(1)
    got = titles_by_address(product)
    assert got == foretold == {it["address"]: it["variant"] for it in product.results(id)}
    assert sum(it["accepted"] for it in product.get(id)["variant_counts"].values()) == size


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("fields", "writes"),
    [
        ({"to": ["ok-1"]}, 3),
        ({"to": ["ok-1"], "category": "orders"}, 3),
        ({"to": {"topic": "news"}}, 3),
        ({"to": {"users": ["u"]}}, 4),  # Planning stores the chunk.
        ({"to": {"users": ["u"]}, "template": True, "message": HELLO, "category": "orders"}, 4),
    ],
)
def test_starting_takes_one_write_and_finishing_two(product, fields, writes):
    product.settings(categories={"orders": {}})
    register(product, "ok-1", user_id="u", attributes={"name": "Aki"})
    product.local.scheduler.enabled = False
    id = product.book(**fields)
    before = product.local.usage.totals()["writes"]
    product.advance(1)
    assert product.local.usage.totals()["writes"] - before == writes
    assert product.counts(id) == {"accepted": 1}


def test_those_whom_a_filter_skips_are_not_sent_to_though_the_claim_cleared_them(product):
    product.settings(categories={"offers": {}})
    register(product, "a", {"token": "c", "categories": {"offers": False}}, user_id="u", attributes={"name": "Aki"})
    register(product, "b", user_id="u")
    id = product.book({"users": ["u"]}, template=True, message=HELLO, category="offers")
    product.advance(1)
    reasons = {it["address"]: it["reason"] for it in product.results(id)}
    assert (reasons, product.seen()) == ({"a": None, "b": "MISSING_ATTRIBUTE"}, {"a": 1})


@pytest.mark.stand_in
def test_a_push_for_now_to_one_token_makes_five_writes_and_one_task(product):
    before = product.local.usage.totals()
    id = product.book(["ok-1"])
    assert run_next_task(product) == 204
    used = {name: count - before[name] for name, count in product.local.usage.totals().items()}
    assert (used["writes"], used["commits"], used["tasks"]) == (5, 3, 1)
    assert (product.get(id)["status"], product.seen()) == ("sent", {"ok-1": 1})
