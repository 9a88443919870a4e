"""How workers and reservations share the budget while storage is slow."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from statistics import mean

from pushahead.local.capacity import WIDE
from pushahead.local.network import INSTANT, SLOW, TYPICAL
from tests.bench.report import Report
from tests.bench.rig import LATENCY_MS, MESSAGE, deployed
from tests.support.product import tokens, until

CAP = 4_000  # What two cores can carry beside the server and the local cloud.
RAMP_SECONDS = 60
# FCM's seconds start at the first arrival, and so don't line up with the budget's.
OVER_BUDGET = 1.05


def ramp(fcm, report: Report):
    """The default ramp and workers, to a cap of 4,000 a second, at typical latency."""
    _ramp(fcm, report, TYPICAL, 0.95)


def ramp_slow(fcm, report: Report):
    """The same ramp at slow latency."""
    _ramp(fcm, report, SLOW, 0.8)


def _ramp(fcm, report, latency, share):
    cap, seconds = report.scaled(CAP), report.scaled(RAMP_SECONDS)
    with deployed(fcm, processes=2, latency=latency, max_per_second=cap, ramp_seconds=seconds) as product:
        product.book(product.upload(cap * (seconds // 2 + 20)), message=MESSAGE)
        rates = _watch(product, seconds + 5)
    allowed = [min(cap, cap * (second + 1) / seconds) for second in range(len(rates))]
    shown = sorted({0, 1, *range(4, len(rates), 5), len(rates) - 3, len(rates) - 2})
    report.table(["second", "allowed", "sent"], [[n + 1, f"{allowed[n]:,.0f}", f"{rates[n]:,}"] for n in shown])
    report.target("share of the cap in the last 3 s", mean(rates[-3:]) / cap, at_least=share)
    highest = max(sent / limit for sent, limit in zip(rates, allowed, strict=True))
    report.target("highest second over the budget", highest, at_most=OVER_BUDGET)


def many_workers(fcm, report: Report):
    """16 workers, the most without a warning, with so few requests open that it takes 10 to reach the cap."""
    _many_workers(fcm, report, 16)


def too_many_workers(fcm, report: Report):
    """The same with 32 workers, of which it takes 20."""
    _many_workers(fcm, report, 32)


def _many_workers(fcm, report, workers):
    cap = report.scaled(2_000)
    in_flight = max(1, round(cap * LATENCY_MS / 1_000 / (workers * 5 / 8)))
    settings = {"max_per_second": cap, "ramp_seconds": 0, "max_workers": workers, "max_in_flight": in_flight}
    with deployed(fcm, processes=4, capacity=WIDE, **settings) as product:
        product.book(product.upload(cap * 200), message=MESSAGE)  # Enough shards for every worker.
        rates = _watch(product, report.scaled(30) + 5)
    report.table(["second", *range(1, len(rates) + 1)], [["sent", *rates]])
    report.target("share of the cap in the last 5 s", mean(rates[-5:]) / cap, at_least=0.95)
    report.target("highest second over the budget", max(rates) / cap, at_most=OVER_BUDGET)


def many_sends(fcm, report: Report):
    """100 sends of 1,000 that fall due together, against one of 100,000: from due time to the last arrival."""
    sends, seconds, statuses = report.scaled(100), {}, []
    for count, size in ((1, sends * 1_000), (sends, 1_000)):
        with deployed(fcm, processes=2, max_per_second=CAP, ramp_seconds=0) as product:
            _record_statuses(product.local.tasks, statuses)
            due = product.after(120)
            with product.latency(INSTANT):
                ids = [product.book(tokens(size, start=n * size), send_at=due) for n in range(count)]
            product.local.clock.jump_to(datetime.fromisoformat(due).timestamp() - 1)
            began = time.time() + _until(product, due)
            product.arrived(count * size)
            seconds[count, size] = fcm.stats()["last"] - began
            with product.latency(INSTANT):
                assert sum(product.finished(id)["counts"]["accepted"] for id in ids) == count * size
    report.table(["sends", "of", "seconds"], [[*case, f"{took:.1f}"] for case, took in seconds.items()])
    one, many = seconds.values()
    report.target("time of many over one", many / one, at_most=1.5)
    report.target("handlers that failed", sum(not 200 <= status < 300 for status in statuses), at_most=0)


def priority(fcm, report: Report):
    """A high-priority send that is booked while 20 others are using a budget of 2,000 a second."""
    cap, rates = report.scaled(2_000), []
    with deployed(fcm, processes=2, max_per_second=cap, ramp_seconds=0) as product:
        others = product.upload(cap * 5)
        with product.latency(INSTANT):
            urgent = product.ok("POST", "/v1/audiences", "\n".join(tokens(cap * 15, "urgent")).encode())["id"]
        fcm.reset(sorting=True)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: product.book(others), range(20)))
        product.arrived(cap * 4)
        product.book({"audience": urgent}, delivery={"priority": "high"})
        began, before = time.monotonic(), 0
        for second in range(1, 9):
            time.sleep(max(0, began + second - time.monotonic()))
            sent = fcm.stats()["urgent"]
            rates.append(sent - before)
            before = sent
    report.table(["second", *range(1, len(rates) + 1)], [["high priority", *rates]])
    report.target("its share of the budget in the 3 s after the first 5", mean(rates[5:]) / cap, at_least=0.9)


def _watch(product, seconds):
    """What FCM counts in each of these seconds, from the first arrival."""
    time.sleep(max(0, until(lambda: product.fcm.stats()["first"]) + seconds + 0.1 - time.time()))
    return (product.fcm.stats()["per_second"] + [0] * seconds)[:seconds]


def _until(product, moment):
    return datetime.fromisoformat(moment).timestamp() - product.local.clock.seconds()


def _record_statuses(tasks, statuses):
    record = tasks.record_attempt

    def noted(task, status):
        statuses.append(status)
        record(task, status)

    tasks.record_attempt = noted
