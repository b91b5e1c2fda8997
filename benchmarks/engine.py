"""`value`, offline, beside that of commit 768abd9, which kept no grounds. Needs git's history.

Both crawl a graph like `paper` of `benchmarks.strategies`, from stores that hold nothing else. A
time is the processor's, for each stored transfer that is read, less that of a crawl that finds
nothing. It is the best of three rounds, taken in turn.
"""

import json
from functools import partial

from benchmarks.first_release import CHECKOUT, Version, released
from benchmarks.harness import by_processor_time, query, scratch
from benchmarks.large_store import seed_of
from benchmarks.strategies import PRICES, READ, STRATEGIES

COMMIT, WIDTH, ROUNDS = "768abd9", 2_000, 3
_FILL = f"""
import sys
from benchmarks import large_store
large_store.TRANSFERS = large_store.STAR_RAYS = large_store.CHAIN_HOPS = 0
large_store.fill(sys.argv[1], {{"paper": {WIDTH}}})
"""


def crawl_seconds(version: Version, url: str, seed: str, graph: str) -> float:
    words = "crawl", "--seeds", seed_of(seed), f"--graph={graph}", *STRATEGIES["value"], "--offline"
    return by_processor_time(partial(version.run, url, *words)).seconds


def run() -> dict[str, float]:
    with scratch() as place:
        versions = [released(COMMIT, place.folder / COMMIT), Version(CHECKOUT, ())]
        stores = {version: place.new_database() for version in versions}
        for version, url in stores.items():
            version.python(url, "-c", _FILL, url)
            query(url, PRICES)
        seconds = {(version, seed): [] for version in versions for seed in ("nobody", "paper")}
        for number in range(ROUNDS):
            for (version, seed), own in seconds.items():
                own.append(crawl_seconds(version, stores[version], seed, f"{seed}-{number}"))
        then, now = (
            (min(seconds[version, "paper"]) - min(seconds[version, "nobody"]))
            / query(url, READ.format("paper-0"))
            for version, url in stores.items()
        )
    return {"value_vs_768abd9": now / then, "value_processor_microseconds_a_transfer": now * 1e6}


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
