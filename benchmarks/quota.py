"""The calls that a default crawl takes on the crowd, and their time on a keyless quota.

Each case is crawled twice, into empty databases. The first crawl runs to its end. The second is
stopped and resumed on a budget that grows by a quarter each time, so a milestone's calls are an
upper bound, and include those of resuming. A dollar has its outcome once the unfinished graph
counts it under the outcome that the complete graph does. A mule is found once traced money reaches
it.

The calls are the client's own count. The times are not measured: they are computed from the calls,
at 2 a second and 10,000 a day.

The last figure is for a comparison with BlockchainSpider, which no package registry has. It is the
share of Upbit's mules found in half of the calls that it needed for 95% or more: on the plain
replay, with normal transfers only.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from benchmarks.harness import Scratch, in_new_process, scamgraph, scratch
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, RONIN, UPBIT, Replay, replay
from ingest.transfer import DAY
from scamgraph import Graph, Workspace

CASES = {"upbit": UPBIT, "ronin": RONIN, "consensus": None}
CALLS_A_SECOND, CALLS_A_DAY = 2, 10_000
FIRST_BUDGET, GROWTH = 40, 0.25
SPIDERS_CALLS = 4_131  # by its breadth-first search, the one strategy that found 95%

Milestone = Callable[[Graph], bool]


def keyless_minutes(calls: int) -> float:
    days, on_the_last = divmod(calls - 1, CALLS_A_DAY)
    return (days * DAY + (on_the_last + 1) / CALLS_A_SECOND) / 60


def has_outcomes(graph: Graph, complete: Graph) -> bool:
    so_far, final = graph.summary.outcomes, complete.summary.outcomes
    agreed = sum(min(so_far.get(outcome) or 0, usd or 0) for outcome, usd in final.items())
    return agreed >= 0.9 * complete.summary.left_usd


def upbit_mules() -> set[str]:
    return set((CHAIN / "upbit-mules.txt").read_text().lower().split())


def found_mules(graph: Graph) -> set[str]:
    return upbit_mules() & {UPBIT, *graph.edges().filter(pl.col("traced") > 0)["target"]}


def share_of_mules(graph: Graph) -> float:
    return len(found_mules(graph)) / len(upbit_mules())


@contextmanager
def empty_workspace(place: Scratch, server: Replay) -> Iterator[Workspace]:
    urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
    with Workspace(home=place.folder, database_url=place.new_database(), **urls) as workspace:
        yield workspace


def calls_until(
    milestones: dict[str, Milestone], workspace: Workspace, seed: str | None
) -> dict[str, int]:
    calls, reached = 0, {}
    while waiting := milestones.keys() - reached.keys():
        graph = workspace.crawl(seed, max_calls=max(int(calls * GROWTH), FIRST_BUDGET))
        calls += graph.calls
        reached |= {name: calls for name in sorted(waiting) if milestones[name](graph)}
        if graph.complete and len(reached) < len(milestones):
            raise RuntimeError(f"the complete graph meets only {list(reached)}")
    return reached


def crawl_whole(place: Scratch, crowd: Replay, case: str) -> tuple[Graph, int, float]:
    """By the command, so that the peak of memory is its own. Also gives its calls and megabytes."""
    url, seeds = place.new_database(), filter(None, [CASES[case]])
    words = "crawl", "--seeds", *seeds, "--json", "--explorer", crowd.url, "--mirror", LABELS
    command = partial(scamgraph, url, *words, SCAMGRAPH_PRICE_URL=crowd.prices)
    _, megabytes, output = in_new_process(command)  # a child would inherit this one's peak
    with Workspace(database_url=url) as workspace:
        return workspace.graph(), json.loads(output)["calls"], megabytes


def measure(place: Scratch, crowd: Replay, case: str) -> dict[str, float]:
    whole, whole_calls, megabytes = crawl_whole(place, crowd, case)
    milestones: dict[str, Milestone] = {"90_percent": lambda graph: has_outcomes(graph, whole)}
    if case == "upbit":
        milestones["mules"] = lambda graph: share_of_mules(graph) >= 0.95
    with empty_workspace(place, crowd) as workspace:
        calls = {"complete": whole_calls} | calls_until(milestones, workspace, CASES[case])
    figures = {f"crowd_{case}_mb": megabytes}
    for name, count in calls.items():
        figures[f"crowd_{case}_{name}_calls"] = count
        figures[f"crowd_{case}_{name}_keyless_minutes"] = keyless_minutes(count)
    return figures


def replay_mules(place: Scratch, plain: Replay) -> dict[str, float]:
    with empty_workspace(place, plain) as workspace:
        graph = workspace.crawl(UPBIT, kinds="normal", max_calls=SPIDERS_CALLS // 2)
        return {"replay_upbit_mules_at_half_of_spiders_calls": share_of_mules(graph)}


def run() -> dict[str, float]:
    figures = {}
    with scratch() as place:
        for case in CASES:
            with replay(*EVERYTHING, tool="crowd") as crowd:
                figures |= measure(place, crowd, case)
        with replay(*EVERYTHING) as plain:
            return figures | replay_mules(place, plain)


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
