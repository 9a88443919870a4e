"""What it costs to bring devices in: the command line's memory and CPU, and the whole product's CPU."""

import csv
import gzip
import tempfile
import time
from pathlib import Path
from zoneinfo import available_timezones

from tests.bench.command_line import run_command
from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed
from tests.support.product import tokens

HEADER = "id,identifier,session_count,language,device_type,tags,last_active,invalid_identifier,external_user_id\n"


def upload(fcm, report: Report):
    """`pushahead upload devices` with a gzipped OneSignal export. A tenth is unsubscribed, and a tenth is email."""
    small, large = report.scaled(100_000), report.scaled(1_000_000)
    runs = {("dry run", rows): _run(rows, "--dry-run") for rows in (small, large)}
    with deployed(fcm) as product:
        runs["stored", small] = _run(small, "--url", product.url)
    table = [[how, f"{rows:,}", f"{peak:.0f}", f"{cpu:.1f}"] for (how, rows), (peak, cpu) in runs.items()]
    report.table(["run", "rows", "client's peak MB", "client's CPU s"], table)
    report.target("MB more for ten times the rows", runs["dry run", large][0] - runs["dry run", small][0], at_most=25)
    report.target("peak MB", max(peak for peak, _ in runs.values()), at_most=200)
    report.target("CPU s for a dry run of a million rows", runs["dry run", large][1] / large * 1e6, at_most=50)


def importing(fcm, report: Report):
    """The whole local product's CPU to import devices into an empty registry, against sending to as many in a list."""
    count = report.scaled(100_000)
    with deployed(fcm, **FULL_RATE) as product:
        sending = product.measure(tokens(count), count).all_cpu
    devices = _devices(count)
    costs = {
        "POST /v1/devices": _import_cost(fcm, _post, devices),
        "pushahead upload devices": _import_cost(fcm, _upload, devices),
    }
    rows = [
        [how, *(f"{cpu:.1f}" for cpu in (*parts, sum(parts))), f"{sum(parts) / sending:.1f}"]
        for how, parts in costs.items()
    ]
    report.table(
        [f"CPU s for {count:,}", "caller", "API", "local cloud", "all", "times a list"],
        [["sending to a list", "", "", "", f"{sending:.1f}", "1.0"], *rows],
    )
    report.target("CPU to import, over sending to a list", sum(costs["POST /v1/devices"]) / sending, at_most=4)


def _devices(count):
    zones, locales = sorted(zone for zone in available_timezones() if "/" in zone), ("ja_JP", "en-US", "de")
    return [
        {
            "token": token,
            "user_id": f"user-{n}",
            "platform": ("android", "ios")[n % 2],
            "locale": locales[n % 3],
            "time_zone": zones[n % len(zones)],
            "tags": ["news", f"team-{n % 20}"][: 1 + n % 2],
        }
        for n, token in enumerate(tokens(count))
    ]


def _import_cost(fcm, load, devices):
    """Seconds of CPU in the caller, which `load` gives, in the API, and in the local cloud."""
    with deployed(fcm) as product, product.own_api() as api:
        product.ok("GET", "/v1/devices")  # An instance connects once in its life, so that is not counted.
        api_cpu, cloud_cpu = api.cpu_seconds(), _other_threads_cpu()
        caller_cpu = load(product, devices)
        return caller_cpu, api.cpu_seconds() - api_cpu, _other_threads_cpu() - cloud_cpu


def _other_threads_cpu():
    return time.process_time() - time.thread_time()


def _post(product, devices):
    began = time.thread_time()
    for first in range(0, len(devices), 10_000):
        batch = devices[first : first + 10_000]
        assert product.ok("POST", "/v1/devices", {"devices": batch})["created"] == len(batch)
    return time.thread_time() - began


def _upload(product, devices):
    path = product.folder / "devices.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, devices[0])
        writer.writeheader()
        writer.writerows(device | {"tags": ";".join(device["tags"])} for device in devices)
    ran = run_command("upload", "devices", path, "--url", product.url)
    assert ran.answer["created"] == len(devices)
    return ran.cpu


def _run(rows, *flags):
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder) / "export.csv.gz"
        with gzip.open(export, "wt", compresslevel=1) as file:
            file.write(HEADER)
            file.writelines(map(_row, range(rows)))
        ran = run_command("upload", "devices", export, *flags)
    assert ran.answer["count"] == rows - rows // 10
    return ran.megabytes, ran.cpu


def _row(n):
    address, channel = (f"{n}@example.com", 11) if n % 10 == 9 else (f"ok-{n:09}:APA91b{'x' * 134}", 1)
    unsubscribed = "t" if n % 10 == 3 else "f"
    return f'{n},{address},3,en,{channel},"{{""level"": ""{n % 50}""}}",2026-01-05 10:00:00,{unsubscribed},u{n}\n'
