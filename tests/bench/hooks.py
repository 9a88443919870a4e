"""How quickly a CMS's call is answered."""

import json
import time
from statistics import median

from tests.bench.report import Report
from tests.bench.rig import deployed
from tests.support.cms import put_hook, signed
from tests.support.function_process import FunctionProcess
from tests.support.product import Product

POSTS = 20
MOST_MS = 500
ARTICLE = {"title": "The bridge reopens", "html": "<p>Traffic is <em>moving</em> again &amp; buses run.</p>" * 1_000}
MESSAGE = {"notification": {"title": "{{ title }}", "body": "{{ entry.html | strip_html | truncate: 120 }}"}}


def hook(fcm, report: Report):
    """A signed call with a 55 KB article, to `app_gateway` in a process of its own, at typical latency."""
    with deployed(fcm) as product:
        product.local.scheduler.enabled = False
        put_hook(product, MESSAGE, delay_seconds=3_600)
        environment = product.local.environment()
        with FunctionProcess("app_gateway", environment, product.folder / "gateway.log") as process:
            gateway = Product(product.local, [])
            gateway.url = process.ready().url
            first = _cost(gateway, ["first"], 1, "booked")
            ids = [f"post-{n}" for n in range(POSTS)]
            costs = {
                "a draft": _cost(gateway, ids, 1, "cancelled", published=False),
                "published": _cost(gateway, ids, 2, "booked"),
                "the same again": _cost(gateway, ids, 2, "unchanged"),
                "edited": _cost(gateway, ids, 3, "edited", entry=ARTICLE | {"title": "The bridge is open"}),
                "unpublished": _cost(gateway, ids, 4, "cancelled", published=False),
                "published again": _cost(gateway, ids, 5, "booked"),
            }
    rows = {"an instance's first call": first} | costs
    report.table(
        ["call", "median ms", "slowest ms", "reads", "writes"],
        [[name, *(f"{it:.0f}" for it in rows[name])] for name in rows],
    )
    report.target("ms for the slowest call to a warm gateway", max(it[1] for it in costs.values()), at_most=MOST_MS)


def _cost(gateway, ids, version, action, published=True, entry=ARTICLE):
    milliseconds, before = [], gateway.local.usage.totals()
    for id in ids:
        body = json.dumps({"id": id, "version": version, "published": published, "entry": entry}).encode()
        began = time.monotonic()
        reply = gateway.call("POST", "/v1/app/hooks/news", body, signed(body), key=None)
        milliseconds.append(1_000 * (time.monotonic() - began))
        assert reply.json()["action"] == action, reply.text
    after = gateway.local.usage.totals()
    return median(milliseconds), max(milliseconds), *((after[it] - before[it]) / len(ids) for it in ("reads", "writes"))
