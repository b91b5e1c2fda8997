"""How the cost of `value` grows with its input, on the made-up chains of `benchmarks.made_up`.

Each shape is crawled offline at one size and at ten times that, from a store that holds it whole.
A figure is the larger crawl's cost over the smaller one's: the processor time of the whole build,
with start-up left out; the peak of memory; and the disk that the graph's tables take.
"""

import json
import resource
import time
from functools import partial
from typing import NamedTuple

from benchmarks import made_up
from benchmarks.harness import Scratch, in_new_process, query, scratch
from benchmarks.made_up import Shape, address, label_services, store_whole
from ingest.address import to_hex
from scamgraph import Workspace

SHAPES: dict[str, tuple[Shape, int]] = {
    "collector": (made_up.collector, 500),
    "collector_in_turns": (partial(made_up.collector, in_turns=True), 500),
    "lending": (made_up.lending, 150),
    "swaps": (made_up.swaps, 300),
    "tokens": (made_up.tokens, 300),
    "trading": (made_up.trading, 300),
    "nfts": (made_up.nfts, 300),
    "loops": (made_up.loops, 300),
    "crossings": (made_up.crossings, 1_000),
    "long_seed": (made_up.long_seed, 20_000),
}
_DISK = """
SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relname ^@ 'graph' AND relkind = 'r'
"""


class Cost(NamedTuple):
    seconds: float
    mb: float
    disk_mb: float


def fill(url: str, shape: Shape, size: int) -> list[str]:
    store_whole(url, chain := shape(size))
    return [to_hex(address(seed)) for seed in chain.seeds]


def crawl(url: str, seeds: list[str]) -> Cost:
    with Workspace(database_url=url, offline=True) as workspace:
        workspace.crawl(to_hex(address("nobody")), graph="start-up")
        began = time.process_time()
        if not workspace.crawl(seeds, graph="shape").complete:
            raise RuntimeError("the graph is incomplete")
        seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Cost(seconds, peak, float(query(url, _DISK)) / 2**20)


def measure(place: Scratch, labelled: str, name: str) -> dict[str, float]:
    (shape, size), costs = SHAPES[name], []
    for times in (1, 10):
        url = place.new_database(like=labelled)
        costs.append(in_new_process(crawl, url, in_new_process(fill, url, shape, size * times)))
    figures = {}
    for unit, small, large in zip(Cost._fields, *costs, strict=True):
        figures |= {f"{name}_tenfold_{unit}": large, f"{name}_{unit}_growth": large / small}
    return figures


def run(names=SHAPES) -> dict[str, float]:
    with scratch() as place:
        label_services(labelled := place.new_database(), place.folder)
        return {k: v for name in names for k, v in measure(place, labelled, name).items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
