"""Measures the product, prints Markdown, and exits 1 if a target is missed."""

import argparse
import os
import shutil
import sys

from tests.bench.apps import app_put
from tests.bench.campaign import campaign, export
from tests.bench.caps import caps
from tests.bench.cold_start import cold_start
from tests.bench.control import control, control_lists
from tests.bench.events import gaurun, one_push, usage
from tests.bench.history import history
from tests.bench.hooks import hook
from tests.bench.inputs import inputs
from tests.bench.opens import opens
from tests.bench.opt_outs import opt_outs
from tests.bench.pacing import outage, pacing
from tests.bench.report import Report
from tests.bench.rig import running_fcm
from tests.bench.scale import million, registry, ten_million
from tests.bench.segments import segment
from tests.bench.senders import senders
from tests.bench.sharing import many_sends, many_workers, priority, ramp, ramp_slow, too_many_workers
from tests.bench.slowest_template import slowest_template
from tests.bench.storage import dead_tokens, one_worker, quick_storage, silence, stall
from tests.bench.templates import template
from tests.bench.triggers import event_in_broadcast, event_stream, million_waiting, single_events, waiting_events
from tests.bench.uploads import importing, upload

USUAL = (
    *(senders, million, registry, segment, pacing, outage, gaurun, usage, inputs, one_push, app_put, hook),
    *(ramp, ramp_slow, many_sends, many_workers, priority, one_worker, dead_tokens, stall, silence),
    *(event_stream, single_events, waiting_events, event_in_broadcast),
    importing,
    caps,
    control,
    opt_outs,
    quick_storage,
    cold_start,
    opens,
    template,
    slowest_template,
)
ON_REQUEST = (too_many_workers, ten_million, history, upload, million_waiting, control_lists, campaign, export)
PARTS = {part.__name__: part for part in (*USUAL, *ON_REQUEST)}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, those from too_many_workers on are left out"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks sizes, to try a part; figures mean little")
    arguments = parser.parse_args()
    names = arguments.parts or [part.__name__ for part in USUAL]
    if not set(names) <= PARTS.keys():
        parser.error(f"the parts are: {' '.join(PARTS)}")
    if not shutil.which("node") or sys.platform != "linux":
        sys.exit("The benchmark needs Node.js for its FCM server, and Linux for its readings of CPU and memory.")
    for name in [name for name in os.environ if name.startswith(("PUSHAHEAD_", "FIRESTORE_"))]:
        del os.environ[name]
    report = Report(arguments.scale)
    with running_fcm() as fcm:
        for name in names:
            print(f"\n## {name}\n{PARTS[name].__doc__}\n", flush=True)
            PARTS[name](fcm, report)
    sys.exit(bool(report.missed))


main()
