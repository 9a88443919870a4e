"""What a cap costs a send."""

from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed, seeded
from tests.support.product import DAY, tokens

CATEGORIES = {"free": {}, "capped": {"cap": {"max": 3, "per_seconds": DAY}}}


def caps(fcm, report: Report):
    """One worker sends to 200,000 registered devices in a category with no cap, and then twice under a cap."""
    count, costs = report.scaled(200_000), {}
    with seeded(fcm, tokens(count)) as seed, deployed(fcm, seed=seed, categories=CATEGORIES, **FULL_RATE) as product:
        for name, category in (("no cap", "free"), ("cap, first push", "capped"), ("cap, second push", "capped")):
            costs[name] = product.measure({"all": True}, count, category=category)
    rows = [
        [name, f"{it.reads:,}", f"{it.writes:,}", f"{it.seconds:.1f}", f"{it.per_10k(it.send_cpu):.2f}"]
        for name, it in costs.items()
    ]
    report.table(["send", "reads", "writes", "s, booking to finish", "CPU s per 10,000"], rows)
    free, *capped = (cost.operations_per_1000 for cost in costs.values())
    report.target("more Firestore operations per 1,000 recipients", max(capped) - free, at_most=25)
