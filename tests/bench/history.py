"""What it costs to ask what one person was sent."""

import time

from pushahead.local.network import INSTANT, TYPICAL
from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed
from tests.support.product import tokens

BULK_SENDS = 30


def history(fcm, report: Report):
    """The history of a user with two devices, among 30 sends to 200,000 devices and 10,000 one-offs to others."""
    everyone = tokens(max(4, report.scaled(200_000)))
    with deployed(fcm, latency=INSTANT, **FULL_RATE) as product:
        product.register(everyone)
        product.ok("POST", "/v1/devices", {"devices": [{"token": it, "user_id": "asker"} for it in everyone[:2]]})
        audiences = [{"all": True}, {"segment": {"tags": ["news"]}}, product.upload(len(everyone))]
        for number in range(BULK_SENDS):
            product.finished(product.book(audiences[number % len(audiences)]), 900)
        for number in range(report.scaled(10_000)):
            product.book([everyone[2 + number % (len(everyone) - 2)]])
        product.advance()

        with product.latency(TYPICAL):
            reads, began = product.local.usage.totals()["reads"], time.monotonic()
            page = product.ok("GET", "/v1/users/asker/messages")
            seconds, reads = time.monotonic() - began, product.local.usage.totals()["reads"] - reads
    report.target("messages found", len(page["items"]), at_least=2 * BULK_SENDS, at_most=2 * BULK_SENDS)
    report.target("reads", reads, at_most=199)
    report.target("seconds", seconds, at_most=2)
