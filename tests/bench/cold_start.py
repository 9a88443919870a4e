"""What a new instance costs before it has done anything useful."""

from statistics import median

import requests

from pushahead.web.entry import APPS
from tests.bench.report import Report
from tests.bench.rig import FINISHED, deployed
from tests.support.function_process import FunctionProcess
from tests.support.product import until

STARTS = 5


def cold_start(fcm, report: Report):
    """CPU seconds of each function under functions-framework, up to the end of its first request; medians of five."""
    with deployed(fcm) as product:
        seconds = {name: median(_start(name, product) for _ in range(STARTS)) for name in APPS}
    report.table(["function", "CPU s"], [[name, f"{it:.2f}"] for name, it in seconds.items()])
    for name, it in seconds.items():
        report.target(f"CPU s of {name}", it, at_most=0.7)


def _start(name, product):
    usual = product.url, list(product.local.send_urls)
    with FunctionProcess(name, product.local.environment(), product.folder / "send.log") as process:
        url, finishes = process.ready().url, product.logged(FINISHED)
        if name == "create_reservation":
            product.url = url
        elif name == "send":
            product.local.send_urls[:] = [url]
        else:
            _first_request(name, url)
        product.book()
        until(lambda: product.logged(FINISHED) > finishes and not product.local.tasks.waiting())
        product.url, product.local.send_urls[:] = usual
        return process.cpu_seconds()


def _first_request(name, url):
    """A sweep, or a call to a hook that isn't there. An app's first call would also fetch Google's keys."""
    path, status = {"sweep": ("/", 200), "app_gateway": ("/v1/app/hooks/blog", 404)}[name]
    with requests.Session() as session:
        session.trust_env = False
        assert session.post(url + path, json={}, timeout=60).status_code == status
