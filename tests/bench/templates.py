"""What personal text costs a send."""

from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, MESSAGE, deployed
from tests.support.product import tokens

PART = 50_000
TEXT = {"title": 'Hello {{ first_name | default: "there" }}', "body": "Your code {{ coupon }} ends tonight."}


def template(fcm, report: Report):
    """A tracked template with two variables, against a plain send to as many."""
    count, costs = report.scaled(200_000), {}
    personal = {"message": MESSAGE | {"notification": TEXT}, "template": True, "track": True}
    with deployed(fcm, **FULL_RATE) as product:
        product.measure(_upload(product, 100), 100, **personal)  # Imports are paid for once an instance, not per send.
        costs["plain"] = product.measure(product.upload(count), count)
        costs["template, tracked"] = product.measure(_upload(product, count), count, **personal)
    rows = [
        [name, f"{it.per_10k(it.send_cpu):.2f}", f"{it.send_megabytes:.0f}", f"{it.reads:,}", f"{it.writes:,}"]
        for name, it in costs.items()
    ]
    report.table([f"send to {count:,}", "CPU s per 10,000", "peak MB", "reads", "writes"], rows)
    plain, templated = costs.values()
    report.target("send CPU, template over plain", templated.send_cpu / plain.send_cpu, at_most=1.6)


def _upload(product, count):
    return product.upload(count, PART, lines=_rows, query="?keep=first_name,coupon")


def _rows(count, start):
    numbered = enumerate(tokens(count, start=start), start)
    return ["token,first_name,coupon", *(f"{token},Zoë {n},C-{n}" for n, token in numbered)]
