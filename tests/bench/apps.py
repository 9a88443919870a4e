"""What an app's PUT costs."""

import time

from pushahead.project.current import current_settings
from tests.bench.report import Report
from tests.bench.rig import deployed, seeded
from tests.support.firebase import Installation
from tests.support.product import tokens

CALLS = 20


def app_put(fcm, report: Report):
    """A signed-in app's PUT among 200,000 devices, at typical latency. Its ID token is unsigned."""
    count = report.scaled(200_000)
    with seeded(fcm, tokens(count)) as seed, deployed(fcm, seed=seed, categories={"marketing": {}}) as product:
        product.local.scheduler.enabled = False
        phones = [Installation(product, token, f"app-{n}") for n, token in enumerate(tokens(CALLS, start=count))]
        off = {"categories": {"marketing": False}}
        costs = {"first launch": _cost(product, phones), "later launch": _cost(product, phones)}
        costs |= {
            "a category turned off": _cost(product, phones, **off),
            "the same again": _cost(product, phones, **off),
        }
        for phone in phones:
            phone.token = phone.token.replace("x", "y")
        costs["token refresh"] = _cost(product, phones)
    rows = [[name, *(f"{figure:.1f}" for figure in cost)] for name, cost in costs.items()]
    report.table(["PUT", "reads", "writes", "ms"], rows)
    for name in ("later launch", "the same again"):
        report.target(f"reads, {name}", costs[name][0], at_most=2)
        report.target(f"writes, {name}", costs[name][1], at_most=0)


def _cost(product, phones, **fields):
    """The mean of each. An instance reads the settings every 2 s however many apps call, so that is left out."""
    reads = writes = seconds = 0
    for phone in phones:
        current_settings(product.local.cloud, fresh=True)
        before, began = product.local.usage.totals(), time.monotonic()
        phone.put(platform="android", locale="ja-JP", time_zone="Asia/Tokyo", **fields)
        seconds, after = seconds + time.monotonic() - began, product.local.usage.totals()
        reads, writes = reads + after["reads"] - before["reads"], writes + after["writes"] - before["writes"]
    return reads / len(phones), writes / len(phones), 1_000 * seconds / len(phones)
