"""Event pushes in Gaurun's protocol, and single reservations."""

import time
from contextlib import contextmanager
from itertools import count
from statistics import median, quantiles

from tests.bench.opt_outs import opt_out
from tests.bench.report import Report
from tests.bench.rig import deployed
from tests.support.product import tokens, until

CALLS, STREAM_SECONDS = 60, 10


def gaurun(fcm, report: Report):
    """POST /push with one token in each entry: one call at a time on an idle system, then back to back."""
    numbers, rows, latencies = count(), [], {}

    def push(entries):
        addresses = [tokens(1, start=next(numbers))[0] for _ in range(entries)]
        notifications = [
            {"token": [address], "platform": 2, "message": f"Order {address[3:11]} has shipped"}
            for address in addresses
        ]
        began = time.time()
        product.ok("POST", "/push", {"notifications": notifications})
        return began, time.time() - began, addresses

    with deployed(fcm) as product:
        for entries in (1, 100):
            calls, to_fcm = [], []
            for _ in range(CALLS):
                fcm.reset(watch=True)
                began, latency, addresses = push(entries)
                until(lambda: not product.local.tasks.waiting())
                arrivals = fcm.stats()["arrivals"]
                calls.append(latency)
                to_fcm += [arrivals[address] - began for address in addresses]
            fcm.reset()
            ends, sent = time.monotonic() + STREAM_SECONDS, 0
            while time.monotonic() < ends:
                sent += len(push(entries)[2])
            until(lambda: not product.local.tasks.waiting(), 300)
            assert fcm.stats()["requests"] == sent
            latencies[entries] = median(calls)
            milliseconds = (median(calls), median(to_fcm), quantiles(to_fcm, n=20)[-1])
            rows.append([entries, *(f"{value * 1_000:.0f}" for value in milliseconds), f"{fcm.rate():,.0f}"])
        product.local.dispatcher.stop()  # So that only the call's own commits are counted.
        before = product.local.usage.totals()["commits"]
        push(100)
        commits = product.local.usage.totals()["commits"] - before
    report.table(["entries", "answer, median ms", "to FCM, median ms", "to FCM, p95 ms", "pushes a second"], rows)
    report.target("commits before the answer to 100 entries", commits, at_most=2)
    report.target("latency of 100 entries over one", latencies[100] / latencies[1], at_most=5)


def one_push(fcm, report: Report):
    """A reservation for now, to one token, on an idle system with 1,000 opt-outs."""
    trips, rows = [], []
    with deployed(fcm) as product:
        opt_out(product, tokens(1_000, start=100))
        round_trip = product.local.network.round_trip

        @contextmanager
        def timed(kind, *rest):
            began = time.time()
            with round_trip(kind, *rest):
                yield
            if kind != "task_ms":
                trips.append((time.time(), began))

        product.local.network.round_trip = timed
        for number in range(10):
            time.sleep(gap := 2.5 if number < 5 else 0.2)  # After the longer gap the settings in hand are stale.
            fcm.reset(watch=True)
            trips.clear()
            writes, began = product.local.usage.totals()["writes"], time.time()
            product.book(tokens(1, start=number + 1))
            product.arrived(1)
            until(lambda: not product.local.tasks.waiting())
            arrival = fcm.stats()["first"]
            writes = product.local.usage.totals()["writes"] - writes
            rows.append([gap, _in_sequence(trips, arrival), writes, round((arrival - began) * 1_000)])
    report.table(["s since the last", "Firestore round trips before FCM", "writes", "ms to FCM"], rows)
    report.target("Firestore round trips in sequence before FCM", median(row[1] for row in rows[5:]), at_most=3)
    report.target("the most of them after a gap", max(row[1] for row in rows[:5]), at_most=3)
    report.target("writes", median(row[2] for row in rows[5:]), at_most=5)
    report.target("writes after a gap, with the check of the settings", median(row[2] for row in rows[:5]), at_most=6)


def _in_sequence(trips, arrival):
    """The longest chain of calls that ended before the arrival. Calls made side by side count once."""
    length, free_at = 0, 0
    for ended, began in sorted(trips):
        if began >= free_at and ended <= arrival:
            length, free_at = length + 1, ended
    return length


def usage(fcm, report: Report):
    """What docs/reference/costs.md prices, at the default settings."""
    with deployed(fcm) as product:
        time.sleep(2.5)  # Past the cache of the settings.
        costs = {"one recipient": product.measure(tokens(1), 1)}
    with deployed(fcm, processes=2) as product:
        before = product.local.usage.totals()
        audience = product.upload(size := report.scaled(1_000_000))
        upload_writes = product.local.usage.totals()["writes"] - before["writes"]
        costs[f"{size:,} uploaded"] = product.measure(audience, size)
    report.table(
        ["send", "seconds", "send CPU s", "reads", "writes", "tasks"],
        [
            [name, f"{it.seconds:.1f}", f"{it.send_cpu:.2f}", f"{it.reads:,}", f"{it.writes:,}", it.tasks]
            for name, it in costs.items()
        ],
    )
    print(f"The upload took {upload_writes:,} writes.")
