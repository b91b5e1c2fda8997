"""`controls` beside release 0.3.0, commit 768abd9. Needs the replay, and git's history.

Each version crawls one hop from the consensus seeds, and then draws with no options, on today's
libraries. Today's draw also takes 400 listed scams, whose cost is counted against its controls.
Each ratio is today's figure over the old one, so less is better.
"""

import json
import subprocess
from pathlib import Path

from benchmarks.harness import Scratch, python, query, scratch
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, Replay, replay

COMMIT = "768abd9"
CHECKOUT = Path(__file__).resolve().parents[1]


def draw(source: Path, place: Scratch, running: Replay) -> dict[str, float]:
    url, explorer = place.new_database(), f"--explorer={running.url}"

    def command(*words: object) -> float:
        words = "-P", "-m", "scamgraph", *words
        return python(*words, database_url=url, PYTHONPATH=str(source)).seconds

    command("labels", "sync", "--mirror", LABELS)
    command("crawl", "--seeds", "--max-hops=1", explorer)
    running.control(reset=1)
    seconds = command("controls", explorer)
    count = query(url, "SELECT cardinality(controls) FROM graphs")
    calls = running.control()["calls"]
    return {"drawn": count, "seconds_each": seconds / count, "calls_each": calls / count}


def run() -> dict[str, float]:
    files = [*EVERYTHING[:-2], CHAIN / "recent.parquet", *EVERYTHING[-2:]]
    with scratch() as place, replay(*files) as running:
        (old := place.folder / COMMIT).mkdir()
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        then, now = (draw(source, place, running) for source in (old, CHECKOUT))
    ratios = {f"controls_{name}_vs_{COMMIT}": now[name] / then[name] for name in now}
    return ratios | {f"controls_{name}": figure for name, figure in now.items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
