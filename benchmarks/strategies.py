"""`value` beside `flow`, offline, for each stored transfer that they read.

Both crawl the `paper` and `tenfold` graphs of the store of 5 million made-up transfers, at a
made-up price of $2,000. `value` is given no limit of addresses and a least sum of a cent, so that
it reads as much as it can. A transfer counts as read if either party's history was. Each time is
that of a new process, less the time of a crawl that finds nothing. The commands with which
`benchmarks.scale` reads a `flow` graph are also timed on these two of `value`.

The two `busy` graphs are in a second store. Each of their addresses also gets 34 tiny payments, so
that the larger one has 5 million transfers to read.
"""

import json
from pathlib import Path

from benchmarks.harness import query, scamgraph, scratch
from benchmarks.large_store import WIDTHS, fill, seed_of
from benchmarks.scale import reading_commands

BUSY_WIDTHS, DUST = {"busy": 2_000, "busy_tenfold": 20_000}, 34
STRATEGIES = {"flow": (), "value": ("--max-addresses=1000000", "--min-traced=0.01")}
PRICES = """
INSERT INTO prices SELECT '', day, 2000, now()
FROM generate_series(date '2020-09-01', date '2020-09-30', '1 day') AS day
"""
READ = """
WITH read AS (
    SELECT address FROM graph_nodes JOIN graphs ON id = graph_id
    WHERE graphs.name = '{}' AND expanded)
SELECT count(*) FROM transfers WHERE sender IN (TABLE read) OR receiver IN (TABLE read)
"""


def crawl_seconds(url: str, graph: str, strategy: str) -> float:
    words = "--seeds", seed_of(graph), f"--graph={graph}-{strategy}", f"--strategy={strategy}"
    return scamgraph(url, "crawl", *words, *STRATEGIES[strategy], "--offline").seconds


def measure(url: str, widths: dict[str, int]) -> dict[str, float]:
    query(url, PRICES)
    figures, each = {}, {}
    for strategy in STRATEGIES:
        start_up = crawl_seconds(url, "nobody", strategy)
        for graph in widths:
            seconds = crawl_seconds(url, graph, strategy) - start_up
            read = query(url, READ.format(f"{graph}-{strategy}"))
            each[graph, strategy] = seconds / read
            figures[f"{graph}_{strategy}_transfers_read"] = read
            figures[f"{graph}_{strategy}_microseconds_a_transfer"] = seconds / read * 1e6
    for graph in widths:
        figures[f"{graph}_value_vs_flow"] = each[graph, "value"] / each[graph, "flow"]
    small, large = widths
    growth = each[large, "value"] / each[small, "value"]
    return figures | {f"{large}_value_vs_{small}_a_transfer": growth}


def measure_reading(url: str, folder: Path) -> dict[str, float]:
    figures = {}
    for graph in WIDTHS:
        measured = reading_commands(url, f"{graph}-value", seed_of(graph), folder)
        for name, (seconds, megabytes, _) in measured.items():
            figures[f"{graph}_value_{name}_seconds"] = seconds
            figures[f"{graph}_value_{name}_mb"] = megabytes
    return figures


def run() -> dict[str, float]:
    figures = {}
    for widths, dust in ((WIDTHS, 0), (BUSY_WIDTHS, DUST)):
        with scratch() as place:
            fill(url := place.new_database(), widths, dust)
            figures |= measure(url, widths)
            figures |= {} if dust else measure_reading(url, place.folder)
    return figures


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
