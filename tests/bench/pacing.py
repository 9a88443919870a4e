"""The rate as FCM counts it, in good times and through an outage."""

import time

from tests.bench.report import Report
from tests.bench.rig import deployed
from tests.support.product import MINUTE, tokens

CAP, RAMP_SECONDS, WATCHED_SECONDS = 2_000, 10, 18


def pacing(fcm, report: Report):
    """Two overlapping reservations on two `send` processes; then both are paused and resumed."""
    rates = {}
    with deployed(fcm, processes=2, max_per_second=CAP, ramp_seconds=RAMP_SECONDS) as product:
        ids = [product.book(tokens(50_000, start=start), 600) for start in (0, 50_000)]
        for id in ids:
            product.verb(id, "pause")
        product.advance(610)
        for phase in ("from the start", "after a pause"):
            fcm.reset()
            for id in ids:
                product.verb(id, "resume")
            time.sleep(WATCHED_SECONDS + 1.5)
            rates[phase] = fcm.stats()["per_second"][:WATCHED_SECONDS]
            for id in ids:
                product.verb(id, "pause")
            time.sleep(5)
    allowed = [min(CAP, CAP // RAMP_SECONDS * (second + 1)) for second in range(WATCHED_SECONDS)]
    report.table(
        ["second", *range(1, WATCHED_SECONDS + 1)],
        [["allowed", *allowed], *([name, *row] for name, row in rates.items())],
    )
    for phase, row in rates.items():
        ratios = [sent / limit for sent, limit in zip(row, allowed, strict=True)]
        report.target(f"highest second over the budget, {phase}", max(ratios), at_most=1.1)
        report.target(f"lowest second over the budget, {phase}", min(ratios), at_least=0.9)


def outage(fcm, report: Report):
    """100,000 recipients, default settings, and 503 for everything during the first 40 minutes."""
    with deployed(fcm) as product:
        fcm.reset(status=503)
        id = product.book(tokens(100_000))
        product.local.advance(40 * MINUTE)
        requests = fcm.stats()["requests"]
        fcm.reset()
        counts = product.finished(id, 600)["counts"]
    report.target("requests during the outage", requests, at_most=9_999)
    report.target("not accepted in the end", counts["total"] - counts["accepted"], at_most=999)
