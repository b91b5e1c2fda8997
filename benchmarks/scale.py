"""Whole commands on a store of 5 million transfers: against networkx, and at ten times the size.

Every time is that of a new process, start-up included. `crawl --strategy flow --offline` also
traces value and stores the graph, which the networkx script does not; both must give the same
edges. `refresh` reads 100 new blocks from a mock node, which hold nothing of the graph;
`refresh_news` reads 100 more, in which the seed makes one payment. In each of the 100 that
`refresh_busy` reads, another address of the graph pays: half to new addresses, and half within the
graph. The edge list export has no features, and the CSV export has them.
"""

import json
from pathlib import Path

import psycopg

from benchmarks.harness import Measured, python, query, scamgraph, scratch
from benchmarks.large_store import CHAIN_HOPS, HOPS, LAST_BLOCK, WIDTHS, address_of, fill, seed_of
from benchmarks.mock_node import Settings, mock_node
from benchmarks.networkx_peer import digest

NEW_BLOCKS = 100
REFRESHES = ("refresh", "refresh_news", "refresh_busy")
_DIGEST = """
SELECT sum(hashtext((to_jsonb(own) - 'graph')::text)) + (
    SELECT sum(hashtext((to_jsonb(own) - 'graph')::text)) FROM readable_outcomes AS own
    WHERE graph = '{0}')
FROM readable_edges AS own WHERE graph = '{0}'
"""
_DEEPEST = "SELECT address FROM readable_nodes WHERE graph = '{}' ORDER BY hop DESC LIMIT 1"


def offline_commands(url: str, graph: str, folder: Path) -> dict[str, Measured]:
    hops = f"--max-hops={CHAIN_HOPS if graph == 'chain' else 10}"
    words = "--seeds", seed_of(graph), hops, "--strategy=flow", "--offline", "--graph", graph
    crawled = scamgraph(url, "crawl", *words)
    return {"crawl": crawled} | reading_commands(url, graph, seed_of(graph), folder)


def reading_commands(url: str, graph: str, seed: str, folder: Path) -> dict[str, Measured]:
    words = {
        "export": ("export", "--format=edgelist", "--out", folder / graph),
        "features": ("export", "--format=csv", "--out", folder / graph),
        "report": ("report", "--out", folder / f"{graph}.html"),
        "show": ("show", seed),
        "show_deepest": ("show", query(url, _DEEPEST.format(graph))),
    }
    return {name: scamgraph(url, *some, "--graph", graph) for name, some in words.items()}


def our_edges(url: str, graph: str) -> str:
    with psycopg.connect(url) as db:
        rows = db.execute(
            "SELECT tx_hash FROM graph_edges JOIN graphs ON id = graph_id WHERE name = %s", [graph]
        )
        return digest([tx_hash for (tx_hash,) in rows])


def news(block: int, index: int) -> tuple[str, str, int] | None:
    graph, number = dict(enumerate(WIDTHS)).get(index), block - LAST_BLOCK - NEW_BLOCKS
    if graph and number == 1:
        return seed_of(graph), seed_of(f"payee of {graph}"), 10**18
    if graph and number > NEW_BLOCKS:
        payee = (number + 3) % HOPS + 1 if number % 4 < 2 else "new"
        sender = address_of(graph, number % (HOPS - 1) + 1, number)
        return sender, address_of(graph, payee, number + NEW_BLOCKS), 10**15
    return None


def measure_refreshes(url: str, found: dict[str, dict[str, Measured]]) -> None:
    chain = Settings(LAST_BLOCK + 3 * NEW_BLOCKS, 0, "trace", news, first=LAST_BLOCK + 1)
    with mock_node(chain) as node:
        for rounds, name in enumerate(REFRESHES, 1):
            node.tally(head=LAST_BLOCK + rounds * NEW_BLOCKS)
            for graph in found if name == "refresh" else WIDTHS:
                words = "refresh", "--graph", graph, "--rpc", node.url, "--no-sync"
                found[graph][name] = scamgraph(url, *words)
    if query(url, "SELECT count(*) FROM events WHERE details ->> 'kind' = 'seed_moved'") != 2:
        raise RuntimeError("the refreshes did not find just the seeds' payments")
    words = "--seeds", seed_of("paper"), "--strategy=flow", "--offline", "--graph=anew"
    scamgraph(url, "crawl", *words)
    if query(url, _DIGEST.format("paper")) != query(url, _DIGEST.format("anew")):
        raise RuntimeError("the refreshed graph differs from a new one")


def measure(url: str, folder: Path) -> dict[str, float]:
    found = {graph: offline_commands(url, graph, folder) for graph in (*WIDTHS, "star", "chain")}
    peer = python("-m", "benchmarks.networkx_peer", url, seed_of("paper"))
    if peer.output.strip() != our_edges(url, "paper"):
        raise RuntimeError("networkx gives other edges")
    measure_refreshes(url, found)
    figures = {
        "expand_vs_networkx": peer.seconds / found["paper"]["crawl"].seconds,
        "networkx_seconds": peer.seconds,
        "networkx_mb": peer.megabytes,
        "large_status_seconds": scamgraph(url, "status").seconds,
    }
    for graph, measured in found.items():
        for name, (seconds, megabytes, _) in measured.items():
            figures |= {f"{graph}_{name}_seconds": seconds, f"{graph}_{name}_mb": megabytes}
    for name in REFRESHES:
        large = found["tenfold"]
        figures[f"tenfold_{name}_vs_crawl"] = large[name].seconds / large["crawl"].seconds
    for name, small in found["paper"].items():
        figures[f"tenfold_{name}_vs_paper"] = found["tenfold"][name].seconds / small.seconds
    return figures


def run() -> dict[str, float]:
    with scratch() as place:
        fill(url := place.new_database())
        return measure(url, place.folder)


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
