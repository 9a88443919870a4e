"""What a segment on users' attributes costs."""

from pushahead.local.network import INSTANT
from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed
from tests.support.product import tokens

# Every device passes, so that reads and rates can be set beside a list's.
SEGMENT = {
    "seen_within_days": 30,
    "where": [
        {"attribute": "points", "op": ">=", "value": 100},
        {
            "any": [
                {"attribute": "staff", "op": "=", "value": True},
                {"attribute": "plan", "op": "in", "value": ["gold", "silver"]},
            ]
        },
    ],
}


def segment(fcm, report: Report):
    """A segment on users' attributes, against a list of the same size."""
    count, costs, rates = report.scaled(200_000), {}, {}
    with deployed(fcm, **FULL_RATE) as product:
        _add_users(product, count)
        product.register(tokens(count))
        for name, to in (("list", product.upload(count)), ("segment", {"segment": SEGMENT})):
            costs[name], rates[name] = product.measure(to, count), fcm.rate()
    report.table(
        ["audience", "messages a second", "seconds in all", "send CPU s per 10,000", "reads", "writes"],
        [
            [
                f"{name} of {count:,}",
                f"{rates[name]:,.0f}",
                f"{cost.seconds:.1f}",
                f"{cost.per_10k(cost.send_cpu):.2f}",
                f"{cost.reads:,}",
                cost.writes,
            ]
            for name, cost in costs.items()
        ],
    )
    report.target("reads per device", costs["segment"].reads / count, at_most=1.05)
    report.target("send rate, segment over list", rates["segment"] / rates["list"], at_least=0.9)


def _add_users(product, count):
    for first in range(0, count, 10_000):
        users = [
            {
                "user_id": f"user-{n}",
                "attributes": {"points": str(100 + n), "plan": ("gold", "silver")[n % 2], "first_name": "Aiko"},
            }
            for n in range(first, min(first + 10_000, count))
        ]
        with product.latency(INSTANT):
            product.ok("POST", "/v1/users", {"users": users})
