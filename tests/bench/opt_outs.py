"""What opt-outs cost a list."""

from pushahead.local.network import INSTANT
from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed
from tests.support.product import tokens, until

ONE_IN = 40


def opt_outs(fcm, report: Report):
    """An upload of a million, with nobody opted out and then with 25,000 of them, on a fresh `send` process each."""
    count, costs = report.scaled(1_000_000), {}
    for refusing in (range(0), range(0, count, ONE_IN)):
        with deployed(fcm, **FULL_RATE) as product:
            opt_out(product, [tokens(1, start=number)[0] for number in refusing])
            costs[len(refusing)] = product.measure(product.upload(count), count - len(refusing))
    rows = [
        [f"{opted_out:,}", f"{it.reads:,}", f"{it.writes:,}", f"{it.seconds:.0f}", f"{it.per_10k(it.send_cpu):.2f}"]
        for opted_out, it in costs.items()
    ]
    report.table(["opt-outs", "reads", "writes", "s, booking to finish", "send CPU s per 10,000 sent"], rows)
    none, some = costs.values()
    more = (some.reads + some.writes - none.reads - none.writes) / count * 1_000
    report.target("more Firestore operations per 1,000 recipients", more, at_most=10)
    report.target(
        "send CPU a message, with over without", some.per_10k(some.send_cpu) / none.per_10k(none.send_cpu), at_most=1.1
    )


def opt_out(product, addresses):
    """And waits until FCM's topics have been told, which is no part of a send's cost."""
    with product.latency(INSTANT):
        for first in range(0, len(addresses), 10_000):
            devices = [{"token": token, "opted_out": True} for token in addresses[first : first + 10_000]]
            product.ok("POST", "/v1/devices", {"devices": devices})
        until(lambda: not product.local.tasks.waiting(), 600)
