"""The command line's memory as it uploads an export."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.report import Report
from tests.bench.rig import deployed

HEADER = "id,identifier,session_count,language,device_type,tags,last_active,invalid_identifier,external_user_id\n"
# Linux's own figure for a child's peak starts from its parent's size, so the child reads its own.
MEASURED = """
import atexit, os, re, runpy, sys, time
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), time.process_time(), file=sys.stderr))
runpy.run_module("pushahead", run_name="__main__")
"""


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


def _run(rows, *flags):
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder) / "export.csv.gz"
        with gzip.open(export, "wt", compresslevel=1) as file:
            file.write(HEADER)
            file.writelines(map(_row, range(rows)))
        command = [sys.executable, "-c", MEASURED, "upload", "devices", export, "--json", *flags]
        environment = os.environ | {"XDG_STATE_HOME": folder, "PYTHONPATH": os.pathsep.join(sys.path)}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["count"] == rows - rows // 10
    kilobytes, seconds = ran.stderr.splitlines()[-1].split()
    return int(kilobytes) / 1_024, float(seconds)


def _row(n):
    address, channel = (f"{n}@example.com", 11) if n % 10 == 9 else (f"ok-{n:09}:APA91b{'x' * 134}", 1)
    unsubscribed = "t" if n % 10 == 3 else "f"
    return f'{n},{address},3,en,{channel},"{{""level"": ""{n % 50}""}}",2026-01-05 10:00:00,{unsubscribed},u{n}\n'
