"""How well `classify` ranks a case's launderers, when it is told a random tenth of them.

`python -m benchmarks.classify [CASE ...]` runs some of the cases. The crowd needs 3 GB.
"""

import json
import sys
from collections.abc import Callable

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks.cases import CASES, FOLDER
from benchmarks.harness import scratch
from benchmarks.replay import CHAIN, EVERYTHING, LABELS, UPBIT, replay
from ingest.address import parse_address
from scamgraph import Workspace
from scamgraph.detect.ranking.scores import score_trail
from scamgraph.jobs.known import read_trail

UPBIT_MULES = CHAIN / "upbit-mules.txt"
DRAWS = 5
# A case's key also holds the services and deposit addresses at which the money ended.
_LAUNDERER = "(?i)^$|hacker|hbh|transit|phishing|terminus"


def launderers(case: str) -> set[str]:
    if case not in CASES:
        return set(UPBIT_MULES.read_text().lower().split())
    key = pl.read_csv(FOLDER / f"{case}-key.csv").fill_null("")
    return set(key.filter(pl.col("label").str.contains(_LAUNDERER))["address"])


def precision_of_the_rest(graph, scams: set[str], draw: int) -> dict[str, float]:
    """Average precision over the addresses that were ranked."""
    among = sorted(scams.intersection(graph.nodes().filter(pl.col("role") != "seed")["address"]))
    told = np.random.default_rng(draw).permutation(among)[: len(among) // 10].tolist()
    rows = graph.classify(told).rows
    with graph.reading() as db:
        facts, known = read_trail(db, graph.stored, dict.fromkeys(map(parse_address, told), 1))
    unwalked = dict(zip(facts.addresses, score_trail(facts, known, None).scores, strict=True))
    truth = [row.address in scams for row in rows]
    orders = {
        "classify": [row.score for row in rows],
        "without_walks": [unwalked[row.address] for row in rows],
        "traced_dollars": [row.traced_usd or 0 for row in rows],
        "chance": [0] * len(rows),
    }
    return {name: average_precision_score(truth, scores) for name, scores in orders.items()}


def measure_graph(case: str, graph) -> dict[str, float]:
    draws = pl.DataFrame(precision_of_the_rest(graph, launderers(case), n) for n in range(DRAWS))
    means = {f"classify_{case}_{name}": draws[name].mean() for name in draws.columns}
    return means | {f"classify_{case}_lowest": draws["classify"].min()}


def measure_case(case: str, database_url: str) -> dict[str, float]:
    rows, seeds = EVERYTHING, UPBIT
    if case in CASES:
        rows = FOLDER / f"{case}.parquet", "--internal", FOLDER / f"{case}-internal.parquet"
        seeds = FOLDER / f"{case}-seeds.txt"
    with replay(*rows, tool="crowd" if case == "crowd" else "explorer") as server:
        urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, **urls) as workspace:
            return measure_graph(case, workspace.crawl(seeds))


def measure(new_database: Callable[[], str], cases=()) -> dict[str, float]:
    found = (measure_case(case, new_database()) for case in cases or ("upbit", "crowd", *CASES))
    return {name: value for own in found for name, value in own.items()}


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database, sys.argv[1:]), indent=2))
