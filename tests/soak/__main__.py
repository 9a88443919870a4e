"""Runs seeded histories of bookings and faults, and checks each against docs/reference/guarantees.md."""

import argparse
import math
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.soak.run import ROUNDS, run_history

DEFAULT_SEEDS = range(1, 11)


def seed_range(text):
    first, _, last = text.partition("-")
    if not (seeds := range(int(first), int(last or first) + 1)):
        raise argparse.ArgumentTypeError("the first seed must not be above the last")
    return seeds


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--seeds", type=seed_range, help="such as 7 or 1-50. Default: 1-10, or 1 upward with a limit")
    parser.add_argument("--faults", type=int, help="start no more histories once this many faults have hit")
    parser.add_argument("--minutes", type=float, help="start no more histories after this long")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="rounds of bookings in a history (%(default)s)")
    options = parser.parse_args()
    faults, work, failed, began = Counter(), Counter(), [], time.monotonic()
    for seed in options.seeds or (count(1) if options.faults or options.minutes else DEFAULT_SEEDS):
        with TemporaryDirectory(prefix="soak-") as folder:
            report = run_history(seed, Path(folder), rounds=options.rounds)
        faults, minutes = faults + report.faults, (time.monotonic() - began) / 60
        work.update(report.work)  # Unlike a sum, this keeps the zeros, which show what was never used.
        verdict = f"{len(report.violations)} VIOLATIONS" if report.violations else "ok"
        print(f"seed {seed}: {verdict}, {report.faults.total():,} faults ({faults.total():,} in {minutes:.1f} min)")
        for violation in report.violations[:3]:
            print(violation)
        sys.stdout.flush()
        failed += [seed] if report.violations else []
        if faults.total() >= (options.faults or math.inf) or minutes >= (options.minutes or math.inf):
            break
    print(f"\n{faults.total():>9,}  faults")
    for kind, hits in sorted(faults.items()):
        print(f"{hits:>9,}    {kind}")
    for what, amount in work.items():
        print(f"{amount:>9,}  {what}")
    print(f"{time.process_time():>9,.0f}  seconds of CPU")
    print(f"Violations in seeds {failed}" if failed else "No violations")
    if missed := faults.total() < (options.faults or 0):
        print(f"Stopped short of {options.faults:,} faults")
    return 1 if failed or missed else 0


if __name__ == "__main__":
    sys.exit(main())
