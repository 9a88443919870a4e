"""The report and the export agree with the sends, of every feature."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

from tests.soak.extensions import check_history
from tests.support.product import OUTCOMES
from tests.support.reservations import ALL

FIGURES = ("accepted", "failed", "unknown", "skipped", "tracked", "opened")
GROUPINGS = ("day", "week", "push", "category")
PAGE = 1_500  # Rows of the export, so that there are several pages.


def _sends(history):
    return [*history.items(ALL), *history.items(f"{ALL}?origin=trigger")]


def _period(history):
    return f"from={datetime.fromtimestamp(history.rests[0], UTC).date()}&until={history.now().date()}"


def _figures(rows):
    return Counter({name: sum(it.get(name, 0) for it in rows) for name in FIGURES})


@check_history
def the_report_is_the_sum_of_the_sends(history):
    by_category = defaultdict(list)
    for send in _sends(history):
        counts = send["counts"] | {"tracked": send["counts"]["accepted"] if send["track"] else 0}
        if send["status"] != "cancelled" or counts["skipped"] < counts["total"]:
            by_category[send["category"]].append(counts)
    expected = _figures([it for counts in by_category.values() for it in counts])
    reports = {by: history.items(f"/v1/report?by={by}&{_period(history)}") for by in GROUPINGS}
    for by, rows in reports.items():
        assert _figures(rows) == expected, f"the report by {by} has {_figures(rows)}, and the sends have {expected}"
        history.count("rows of reports", len(rows))
    for row in reports["category"]:
        assert _figures([row]) == (sums := _figures(by_category[row["category"]])), f"{row}, and not {sums}"


@check_history
def the_export_has_each_result_once(history):
    exported, client = Counter(), history.local.app.test_client()
    path = f"/v1/results?limit={PAGE}&{_period(history)}"
    while path:
        reply = client.get(path, headers={"Authorization": "Bearer local"})
        assert reply.status_code == 200, f"{path}: {reply.text}"
        exported.update((it["reservation_id"], it["outcome"]) for it in map(json.loads, reply.text.splitlines()))
        path = reply.headers.get("Link", "").partition(">")[0].removeprefix("<")
    counted = Counter({(it["id"], outcome): it["counts"][outcome] for it in _sends(history) for outcome in OUTCOMES})
    assert exported == counted, f"the export lacks {counted - exported}, and has too many of {exported - counted}"
    history.count("rows exported", exported.total())
