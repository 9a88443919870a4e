"""Each recipient's result, as JSON and as CSV."""

import csv
import io

from tests.support.problems import invalid_fields
from tests.support.product import HOUR, tokens
from tests.support.reservations import ALL


def test_results_give_each_recipients_outcome_and_can_be_filtered(product):
    id = product.book(["ok-1", "unregistered-1", "flaky-1"], HOUR)
    assert [(it["outcome"], it["attempts"]) for it in product.results(id)] == [("pending", 0)] * 3
    product.advance(2 * HOUR)
    assert [(it["address"], it["outcome"], it["reason"], it["attempts"], it["dead"]) for it in product.results(id)] == [
        ("ok-1", "accepted", None, 1, False),
        ("unregistered-1", "failed", "UNREGISTERED", 1, True),
        ("flaky-1", "accepted", None, 2, False),
    ]
    expected = {
        "outcome=accepted": ["ok-1", "flaky-1"],
        "outcome=skipped": [],
        "address=flaky-1": ["flaky-1"],
        "address=flaky-1&outcome=failed": [],
        "user_id=7": [],
    }
    assert {query: [it["address"] for it in product.results(id, query)] for query in expected} == expected


def test_results_page_across_shards_before_and_after_planning(product):
    id = product.book(tokens(5_001), HOUR)
    for outcome in ("pending", "skipped"):
        found = product.items(f"{ALL}/{id}/results?outcome={outcome}", 625)
        assert [it["address"] for it in found] == tokens(5_001)
        product.verb(id, "cancel")
    other_lists = product.ok("GET", f"{ALL}/{id}/results")["next_cursor"]
    assert invalid_fields(product.call("GET", f"{ALL}?cursor={other_lists}")) == ["cursor"]


def test_csv_is_paged_by_a_link_and_holds_nothing_that_a_spreadsheet_would_run(product):
    formulas, plain = ["=1+1", "+1", "-1", "@SUM(A1)"], ['a,"b"\nc', "端末"]
    id = product.book(formulas + plain, HOUR)
    path, rows = f"{ALL}/{id}/results?format=csv&limit=4&outcome=pending", []
    while path:
        reply = product.call("GET", path)
        assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
        rows += csv.DictReader(io.StringIO(reply.text, newline=""))
        path = reply.links.get("next", {}).get("url")
    assert [row["address"] for row in rows] == [f"'{cell}" for cell in formulas] + plain
    assert rows[-1] == {"address": "端末", "outcome": "pending", "reason": "", "attempts": "0", "user_id": ""}


def test_csv_has_a_path_of_its_own(product):
    id = product.book(["ok-1", "ok-2"])
    product.advance(60)
    results = f"/v1/reservations/{id}/results"
    first = product.call("GET", f"{results}.csv?limit=1")
    assert first.text == product.call("GET", f"{results}?limit=1&format=csv").text
    assert product.call("GET", first.links["next"]["url"]).headers["Content-Type"].startswith("text/csv")
