"""How time, memory and reads grow with the audience."""

import subprocess
import sys
from datetime import datetime

from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed
from tests.support.product import DAY, tokens

COLUMNS = ["audience", "µs a message", "send CPU s per 10,000", "send peak MB", "reads", "writes", "tasks"]


def _row(name, cost):
    each = f"{cost.seconds / cost.messages * 1e6:.0f}"
    return [
        name,
        each,
        f"{cost.per_10k(cost.send_cpu):.2f}",
        f"{cost.send_megabytes:.0f}",
        f"{cost.reads:,}",
        f"{cost.writes:,}",
        cost.tasks,
    ]


def million(fcm, report: Report):
    """Uploaded audiences, from booking to finish, each on a fresh `send` process."""
    _tenfold(fcm, report, report.scaled(100_000))


def ten_million(fcm, report: Report):
    """The largest audience allowed, against a million."""
    _tenfold(fcm, report, report.scaled(1_000_000))


def _tenfold(fcm, report, smaller):
    costs = {}
    for count in (10 * smaller, smaller):
        with deployed(fcm, **FULL_RATE) as product:
            costs[count] = product.measure(product.upload(count), count)
    report.table(COLUMNS, [_row(f"{count:,} uploaded", cost) for count, cost in costs.items()])
    large, small = costs.values()
    report.target("time per message, large over small", large.seconds / small.seconds / 10, at_least=0.8, at_most=1.2)
    report.target("peak memory, large over small", large.send_megabytes / small.send_megabytes, at_most=1.3)
    report.target("peak MB", large.send_megabytes, at_most=256)
    report.target("Firestore operations per 1,000 recipients", large.operations_per_1000, at_most=8)


def registry(fcm, report: Report):
    """Registered devices in every IANA zone, against a list."""
    costs = {}
    with deployed(fcm, **FULL_RATE) as product:
        count = report.scaled(100_000)
        costs[f"{count:,} in a list"] = product.measure(tokens(count), count)
    for count in (report.scaled(20_000), report.scaled(200_000)):
        with deployed(fcm, **FULL_RATE) as product:
            product.register(tokens(count))
            locales = {"ja": {"title": "春のセール"}}
            costs[f"{count:,} devices"] = product.measure({"all": True}, count, locales=locales)
            if count == report.scaled(200_000):
                day = datetime.fromisoformat(product.after(3 * DAY)).date()
                nine = {"send_at": f"{day} 09:00", "time_zone": "UTC", "delivery": {"local_time": True}}
                costs["the same, at 09:00 local time"] = product.measure({"all": True}, count, jump=5 * DAY, **nine)
                bare_scan = _bare_scan(product, count)
    report.table(COLUMNS, [_row(name, cost) for name, cost in costs.items()])
    listed, small, large, waves = costs.values()
    print(f"Only receiving the devices, with Google's client: {bare_scan / count * 10_000:.2f} CPU s per 10,000.\n")
    for name, cost, most in (("devices", large, 1.4), ("devices in waves", waves, 1.8)):
        report.target(
            f"send CPU, {name} over list", cost.per_10k(cost.send_cpu) / listed.per_10k(listed.send_cpu), at_most=most
        )
        report.target(f"reads per device, {name}", cost.reads / cost.messages, at_most=1.05)
    report.target("peak memory, 200,000 over 20,000", large.send_megabytes / small.send_megabytes, at_most=1.2)


def _bare_scan(product, count):
    config = product.local.cloud.config
    arguments = [config.firestore_emulator_host, config.project, config.database, str(count)]
    command = [sys.executable, "-m", "tests.bench.others.bare_scan", *arguments]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
