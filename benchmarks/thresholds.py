"""How far the outcomes move when each threshold of the policy is halved and doubled.

A figure is the share of a case's dollars that changes its outcome. Those of zero are left out. A
threshold that a case's crawl never reads cannot move it, and is not tried on it.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields

from benchmarks import cases
from benchmarks.harness import scratch
from benchmarks.replay import CRYPTOPIA, EVERYTHING, LABELS, RONIN, UPBIT, replay
from graphgen.rules.policy import POLICY, Policy
from scamgraph import Workspace

KUCOIN = "0xeb31973e0febf3e3d7058234a5ebbae1ab4b8c23"
THEFTS = {"upbit": UPBIT, "ronin": RONIN, "cryptopia": CRYPTOPIA, "kucoin": KUCOIN}


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    read = set()

    class Watched(Policy):
        def __getattribute__(self, name: str) -> object:
            read.add(name)
            return object.__getattribute__(self, name)

    object.__setattr__(POLICY, "__class__", Watched)
    yield read
    object.__setattr__(POLICY, "__class__", Policy)


def moved(server, database_url: str, seeds) -> dict[str, float]:
    urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
    with Workspace(database_url=database_url, **urls) as workspace:
        with noting_reads() as read:
            graph = workspace.crawl(seeds)
        usual, found = graph.summary, {}
        for limit in (one for one in fields(Policy) if one.name in read):
            for change, factor in (("halved", 0.5), ("doubled", 2)):
                value = limit.default * factor
                is_share = limit.metadata["unit"] == "share"
                object.__setattr__(POLICY, limit.name, min(value, 1) if is_share else value)
                outcomes = graph.crawl().summary.outcomes
                lost = (max(usd - outcomes[name], 0) for name, usd in usual.outcomes.items())
                found[f"{limit.name}_{change}"] = sum(lost) / usual.left_usd
            object.__setattr__(POLICY, limit.name, limit.default)
    return found


def measure(new_database: Callable[[], str]) -> dict[str, float]:
    found = {}
    for case in cases.CASES:
        with replay(*cases.rows_of(case)) as server:
            found[case] = moved(server, new_database(), cases.FOLDER / f"{case}-seeds.txt")
    with replay(*EVERYTHING) as server:
        found |= {name: moved(server, new_database(), seed) for name, seed in THEFTS.items()}
    return {
        f"{change}_moves_{case}": share
        for case, own in found.items()
        for change, share in own.items()
        if share >= 1e-6
    }


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database), indent=2))
