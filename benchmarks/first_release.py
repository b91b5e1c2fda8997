"""Three commands beside the first release, commit 88b0c1c. Needs the replay, and git's history.

Both versions run on today's libraries, each with databases of its own. `controls` follows a `flow`
crawl of the consensus seeds on the replay, and the calls are the replay's own count. The crawls and
the CSV export with features are those of `benchmarks.scale`. Each ratio is today's figure over that
of the first release, so less is better.
"""

import io
import json
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Measured, Scratch, python, query, scratch
from benchmarks.large_store import WIDTHS, seed_of
from benchmarks.replay import EVERYTHING, LABELS, Replay, replay

COMMIT = "88b0c1c"
CHECKOUT = Path(__file__).resolve().parents[1]
_FILL = "import sys; from benchmarks.large_store import fill; fill(sys.argv[1])"


class Version(NamedTuple):
    source: Path
    by_flow: tuple[str, ...]  # the options that choose that strategy

    def python(self, url: str, *words: object) -> Measured:
        return python("-P", *words, database_url=url, PYTHONPATH=str(self.source))

    def run(self, url: str, *words: object) -> Measured:
        return self.python(url, "-m", "scamgraph", *words)


def released(commit: str, folder: Path) -> Version:
    files = subprocess.run(
        ["git", "archive", commit], cwd=CHECKOUT, check=True, capture_output=True
    )
    with tarfile.open(fileobj=io.BytesIO(files.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return Version(folder, ())


def controls(version: Version, place: Scratch, running: Replay) -> dict[str, float]:
    url, provider = place.new_database(), f"--explorer={running.url}"
    version.run(url, "labels", "sync", "--mirror", LABELS)
    version.run(url, "crawl", "--seeds", *version.by_flow, provider)
    running.control(reset=1)
    seconds = version.run(url, "controls", provider).seconds
    count = query(url, "SELECT cardinality(controls) FROM graphs")
    return {
        "controls_seconds": seconds,
        "controls_drawn": count,
        "controls_calls_each": running.control()["calls"] / count,
    }


def at_scale(version: Version, place: Scratch) -> dict[str, float]:
    url, figures = place.new_database(), {}
    version.python(url, "-c", _FILL, url)
    for graph in WIDTHS:
        words = "--seeds", seed_of(graph), *version.by_flow, "--offline", f"--graph={graph}"
        figures[f"{graph}_crawl_seconds"] = version.run(url, "crawl", *words).seconds
    seconds, megabytes, _ = version.run(
        url, "export", "--format=csv", "--out", place.folder / "csv"
    )
    return figures | {"tenfold_features_seconds": seconds, "tenfold_features_mb": megabytes}


def measure(version: Version, running: Replay) -> dict[str, float]:
    with scratch() as place:
        return controls(version, place, running) | at_scale(version, place)


def run() -> dict[str, float]:
    with scratch() as place, replay(*EVERYTHING) as running:
        then = measure(released(COMMIT, place.folder / COMMIT), running)
        now = measure(Version(CHECKOUT, ("--strategy=flow",)), running)
    ratios = {f"{name}_vs_first_release": now[name] / then[name] for name in now}
    return ratios | {f"first_release_{name}": figure for name, figure in then.items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
