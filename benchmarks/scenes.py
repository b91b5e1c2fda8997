"""How a default crawl fares on real DeFi transactions and NFT sales, and on rows that mislead.

Each case is crawled from its seed, on a replay of its scene, and held against the scene's key.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
import polars as pl

from benchmarks.harness import scratch
from benchmarks.replay import LABELS, SHARED, replay
from scamgraph import Graph, ScamgraphError, Workspace

SCENES = SHARED / "data/scenes"
MOST = 0.9  # of the money, for a case to have an outcome


@contextmanager
def scene(name: str, database_url: str) -> Iterator[Workspace]:
    with replay(SCENES / name, tool="scene") as server:
        urls = {"explorer": server.url, "price_url": server.prices, "label_mirror": LABELS}
        with Workspace(database_url=database_url, **urls) as workspace:
            yield workspace


def share(graph: Graph, *, outcome: str = "", owner: str = "") -> float:
    summary = graph.summary
    usd = sum(one.usd or 0 for one in summary.exits if one.owner == owner)
    return (summary.outcomes[outcome] if outcome else usd) / (summary.left_usd or 1)


def defi(database_url: str) -> dict[str, dict[str, bool]]:
    """For each outcome of the key: whether each transaction's case had it."""
    found = {}
    with scene("defi", database_url) as workspace:
        for case in pl.read_csv(SCENES / "defi/key.csv", infer_schema=False).to_dicts():
            graph, outcome = workspace.crawl(case["seed"]), case["outcome"]
            wanted = {"owner": "Binance"} if outcome == "exchange" else {"outcome": outcome}
            is_right = graph.complete and share(graph, **wanted) >= MOST
            found.setdefault(outcome, {})[case["hash"]] = is_right
    return found


def nft_sales(database_url: str) -> dict[str, dict[str, bool]]:
    """By each sale's hash: whether its buyer holds the money, and whether its seller is clear."""
    held, clear = {}, {}
    with scene("nft-sales", database_url) as workspace:
        for case in pl.read_csv(SCENES / "nft-sales/key.csv", infer_schema=False).to_dicts():
            graph, seller = workspace.crawl(case["seed"]), case["seller"]
            summary, outcomes = graph.summary, graph.outcomes()
            at_buyer = outcomes.filter(address=case["buyer"], outcome="held")["usd"].sum()
            held[case["hash"]] = graph.complete and at_buyer >= MOST * summary.left_usd
            named = msgspec.json.encode([summary.dead_ends, summary.leads]).decode()
            is_read = graph.nodes().filter(address=seller, history=True).height
            is_blamed = seller in named or seller in outcomes["address"] or is_read
            clear[case["hash"]] = not (is_blamed or share(graph, owner="Kraken"))
    return {"held": held, "clear": clear}


def tricks(database_url: str) -> dict[str, bool]:
    with scene("tricks", database_url) as workspace:
        cases = json.loads((SCENES / "tricks/key.json").read_text())
        return {c["name"]: _is_right(workspace, c) for c in cases}


def _is_right(workspace: Workspace, case: dict) -> bool:
    """The thief's exchange is Binance, and Kraken's customers are innocent."""
    pointed_at = case.get("or_point_at", ())
    try:
        graph = workspace.crawl(case["seed"])
    except ScamgraphError as error:
        return case["name"] == "bundle" and error.exit_code == 2 and pointed_at[0] in str(error)
    summary = graph.summary
    seeds = set(graph.nodes().filter(role="seed")["address"])
    accused = share(graph, owner="Kraken") * summary.left_usd
    if not graph.complete or accused > 100 or seeds - {*case.get("seeds", [case["seed"]])}:
        return False
    if "outcome" in case:
        return share(graph, outcome=case["outcome"]) >= MOST
    named = msgspec.json.encode([summary.dead_ends, summary.held, summary.deposited]).decode()
    return share(graph, owner="Binance") >= MOST or any(a in named for a in pointed_at)


def measure(new_database: Callable[[], str]) -> dict[str, float]:
    found = defi(new_database()) | {"tricks": tricks(new_database())}
    found |= nft_sales(new_database())
    names = {"exchange": "defi_trades_reach_binance", "deposited": "defi_deposits_are_deposited"}
    names |= {"bridge": "defi_bridges_are_bridges", "tricks": "tricks_right"}
    names |= {"held": "nft_sales_end_as_held", "clear": "nft_sellers_left_alone"}
    return {names[key]: sum(own.values()) / len(own) for key, own in found.items()}


if __name__ == "__main__":
    with scratch() as place:
        print(json.dumps(measure(place.new_database), indent=2))
