"""How much of three real laundering cases a default crawl finds, and in how many calls.

Each case is crawled from its seeds, on a replay of its own rows. An address of the experts' key is
found if it is a node of the graph.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import LABELS, SHARED, replay
from scamgraph import Workspace

FOLDER = SHARED / "data/cases"
CASES = ("txphish", "harmony", "xscam")


class Found(NamedTuple):
    found: int
    listed: int
    calls: int


def rows_of(case: str) -> tuple[object, ...]:
    """The replay's arguments."""
    return FOLDER / f"{case}.parquet", "--internal", FOLDER / f"{case}-internal.parquet"


def crawl_case(case: str, database_url: str) -> Found:
    with replay(*rows_of(case)) as server:
        urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, **urls) as workspace:
            graph = workspace.crawl(FOLDER / f"{case}-seeds.txt")
            nodes = graph.nodes()["address"]
    if not graph.complete:
        raise RuntimeError(f"{case} is incomplete: {graph.summary.problems}")
    key = pl.read_csv(FOLDER / f"{case}-key.csv")["address"]
    return Found(len({*key} & {*nodes}), len(key), graph.calls)


def measure(new_database: Callable[[], str]) -> dict[str, float]:
    cases = {case: crawl_case(case, new_database()) for case in CASES}
    found, listed, _ = map(sum, zip(*cases.values(), strict=True))
    return {"cases_share_found": found / listed} | {
        f"{case}_{name}": value
        for case, own in cases.items()
        for name, value in own._asdict().items()
    }


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database), indent=2))
