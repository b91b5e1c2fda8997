"""Every command that reads or builds a graph, on a small and a large one. Needs the replay.

The small graph follows 30 consensus seeds for two hops, and the large one all of them for ten, both
with `--strategy flow`. Each time is that of a new process. Start-up is the best of five runs.
"""

import json

from benchmarks.harness import python, scamgraph, scratch
from benchmarks.replay import EVERYTHING, LABELS, replay

SMALL_SEEDS = 30


def start_up() -> dict[str, float]:
    ours = min(python("-m", "scamgraph", "--help").seconds for _ in range(5))
    web3 = min(python("-c", "import web3").seconds for _ in range(5))
    return {"help_vs_import_web3": ours / web3, "help_seconds": ours}


def commands(place, explorer: str, size: str) -> dict[str, float]:
    url, folder, seconds = place.new_database(), place.folder / size, {}
    folder.mkdir()
    provider = {"SCAMGRAPH_EXPLORER": explorer, "SCAMGRAPH_NO_SYNC": "1"}

    def timed(name: str, *words: object) -> str:
        seconds[f"{size}_{name}_seconds"], _, output = scamgraph(url, *words, **provider)
        return output

    timed("labels_sync", "labels", "sync", "--mirror", LABELS)
    seeds = [seed["address"] for seed in json.loads(timed("seeds", "seeds", "--json"))]
    model = folder / "model"
    which = (*seeds[:SMALL_SEEDS], "--max-hops=2") if size == "small" else ()
    which += ("--strategy=flow",)
    timed("crawl", "crawl", "--seeds", *which)
    timed("crawl_again", "crawl", "--seeds", *which)
    timed("refresh", "refresh")
    timed("controls", "controls")
    for kind in ("csv", "parquet", "edgelist", "graphml", "pyg"):
        timed(f"export_{kind}", "export", "--format", kind, "--out", folder / kind)
    timed("report", "report", "--out", folder / "report.html")
    timed("show", "show", seeds[0])
    timed("status", "status")
    timed("embed", "embed", "--out", folder / "vectors.parquet")
    timed("evaluate", "evaluate")
    timed("train", "train", "--force", "--out", model)
    timed("score", "score", model, "--offline")
    timed("labels_import", "labels", "import", folder / "edgelist/labels.txt", "--source=own")
    timed("import", "import", folder / "csv/edges.csv")
    counts = json.loads((folder / "csv/manifest.json").read_text())["counts"]
    return seconds | {f"{size}_{what}": number for what, number in counts.items()}


def run() -> dict[str, float]:
    figures = start_up()
    with scratch() as place:
        figures["demo_seconds"] = scamgraph("", "demo", "--out", place.folder / "demo").seconds
        with replay(*EVERYTHING) as running:
            for size in ("small", "large"):
                figures |= commands(place, running.url, size)
    return figures


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
