"""The alerts and the dashboard watch lines that the code really logs."""

import re
from datetime import timedelta

from pushahead.cloud.logs import Event
from pushahead.project.heartbeats import OLDEST
from tests.deployment.functions import ROOT
from tests.deployment.terraform import source, table
from tests.support.product import HOUR, MINUTE, tokens

METRICS, ALERTS = table("metrics.tf", "metrics"), table("alerts.tf", "alerts")


def measured(product, name):
    """What Cloud Logging would make of the lines so far."""
    metric = METRICS[name]
    lines = product.events(metric["event"])
    if "where" in metric:
        lines = [line for line in lines if line.get(metric["where"].removesuffix("=true")) is True]
    return sum(line[metric["sum"]] for line in lines) if "sum" in metric else len(lines)


def test_every_metric_counts_an_event_that_is_logged():
    code = "".join(path.read_text() for path in (ROOT / "functions").rglob("*.py"))
    logged = {Event[name].label for name in re.findall(r"\bEvent\.([A-Z_]+)\b", code)}
    assert {metric["event"] for metric in METRICS.values()} <= logged


def test_every_metric_is_watched_or_charted():
    charted = set(re.findall(r'"(\w+)"', source("dashboard.tf"))) & METRICS.keys()
    assert {alert["metric"] for alert in ALERTS.values()} | charted == METRICS.keys()


def test_every_alert_has_a_runbook_entry():
    assert ALERTS.keys() <= set(re.findall(r"^## (.*)", (ROOT / "docs" / "runbook.md").read_text(), re.M))


def test_the_alert_and_doctor_give_repair_equally_long():
    assert timedelta(minutes=ALERTS["No repair"]["minutes"]) == OLDEST["repair"]


def test_a_sweep_missing_for_26_hours_is_reported_by_repair(product):
    scheduler = product.local.scheduler
    scheduler.enabled = False
    scheduler.run_sweep()
    product.advance(26 * HOUR - 10 * MINUTE)
    scheduler.run_repair()
    assert [measured(product, name) for name in ("sweeps", "repairs", "sweep_overdue")] == [1, 1, 0]
    product.advance(11 * MINUTE)
    scheduler.run_repair()
    assert measured(product, "sweep_overdue") == 1
    scheduler.run_sweep()
    scheduler.run_repair()
    assert measured(product, "sweep_overdue") == 1


def test_a_sweep_that_has_never_run_is_reported_too(product):
    product.local.scheduler.run_repair()
    assert measured(product, "sweep_overdue") == 1


def test_one_off_pushes_are_counted_with_dead_addresses_apart(product):
    for kind, count in {"ok": 3, "unregistered": 2, "mismatch": 1}.items():
        product.book(tokens(count, kind))
    product.advance()
    sums = {name: measured(product, name) for name, metric in METRICS.items() if "sum" in metric}
    assert sums == {"requests": 6, "accepted": 3, "dead_addresses": 2, "failed": 1}
