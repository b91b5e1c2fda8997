"""Runs the benchmarks, each in a process of its own: `make bench ARGS="--json store crawl"`."""

import argparse
import json
import subprocess
import sys

from benchmarks.harness import environment
from benchmarks.replay import SHARED

USUAL = [
    "commands",
    "store",
    "importing",
    "backfill",
    "node_refresh",
    "crawl",
    "workers",
    "scale",
    "first_release",
    "strategies",
    "engine",
    "shapes",
    "large_theft",
    "casework",
    "quota",
    "crypttrace",
    "cases",
    "thefts",
    "scenes",
    "server",
    "network",
    "embed",
    "detection",
    "detection_alarms",
    "detection_controls",
]
ON_REQUEST = [
    "checks",
    "classify",
    "detection_papers",
    "losses",
    "thresholds",
    "watching",
]  # they take many minutes
NEED_SHARED = {
    "losses",
    "network",
    "scenes",
    "thresholds",
    "thefts",
    "cases",
    "checks",
    "classify",
    "quota",
    "crypttrace",
    "commands",
    "crawl",
    "detection",
    "detection_alarms",
    "detection_controls",
    "detection_papers",
    "first_release",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"default: {' '.join(USUAL)}; also {' '.join(ON_REQUEST)}"
    )
    parser.add_argument("--json", action="store_true", help="end with one line of JSON")
    arguments = parser.parse_args()
    figures, failed = {}, []
    for name in arguments.names or USUAL:
        if name in NEED_SHARED and not SHARED.is_dir():
            print(f"{name}: skipped, since ../shared is not there", flush=True)
            continue
        print(name, flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, env=environment(""))
        if done.returncode:
            failed.append(name)
            continue
        measured = json.loads(done.stdout)
        for figure, value in measured.items():
            print(f"  {figure:<48}{value:>14,.{0 if value >= 1_000 else 3}f}", flush=True)
        figures |= measured
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr, flush=True)
    if arguments.json:
        print(json.dumps(figures))
    return bool(failed)


sys.exit(main())
