"""How soon `serve` answers on a graph of 450,000 addresses, from the store of `large_store`.

Each figure is the median of five tries, in seconds, and covers every request that the page makes
for that view, one after another. The charts are worked out once, so theirs is a single try.
Where the replay is at hand, it also marks the largest mule of the Upbit graph, fetching nothing,
and waits until the page and its charts have been served anew.
"""

import json
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from benchmarks.harness import query, scamgraph, scratch
from benchmarks.large_store import fill, seed_of
from benchmarks.replay import EVERYTHING, LABELS, SHARED, UPBIT, replay
from scamgraph import Workspace

GRAPH, TRIES = "tenfold", 5
_DEEP_EDGE = """
SELECT json_build_array(hex(receiver), hex(tx_hash), position) FROM graph_edges
WHERE traced > 0 ORDER BY position DESC OFFSET {} LIMIT 1
"""


def views(address: str, tx_hash: str, position: int) -> dict[str, list[str]]:
    seed = seed_of(GRAPH)

    def opening(own: str, side: str) -> list[str]:
        ends = f"/seed-endings?{side}={own}&limit=5"
        return [f"/addresses/{own}", f"/addresses/{own}/transfers?limit=20", ends]

    return {
        "address": opening(address, "address"),
        "seed": opening(seed, "seed"),
        "search_address": [f"/search?q={address}"],
        "search_short_form": [f"/search?q={address[:6]}…{address[-4:]}"],
        "search_digits": [f"/search?q={address[20:28]}"],
        "search_name": ["/search?q=exploiter"],
        "search_hash": [f"/search?q={tx_hash}"],
        "transaction": [f"/transactions/{tx_hash}"],
        "path_of_transfer": [f"/addresses/{address}/transfers/{position}/path"],
        "path_from_seed": [f"/addresses/{address}/seeds/{seed}/path"],
        "path_between": [f"/path?source={seed}&target={address}"],
    }


def seconds(client: httpx.Client, paths: list[str]) -> float:
    """With the request in which the page learns who the addresses in the answers are."""
    began = time.perf_counter()
    texts = (client.get(path).raise_for_status().text for path in paths)
    if addresses := set(re.findall(r'"(0x[0-9a-f]{40})"', " ".join(texts))):
        client.get("/parties", params={"address": sorted(addresses)}).raise_for_status()
    return time.perf_counter() - began


@contextmanager
def serving(url: str, graph: str) -> Iterator[tuple[httpx.Client, str]]:
    """Gives a client of the graph's API, and the URL of its page."""
    with Workspace(database_url=url, offline=True) as workspace, workspace.serve(graph) as server:
        base = f"http://127.0.0.1:{server.port}/api/graphs/{graph}"
        headers = {"Authorization": f"Bearer {server.token}"}
        with httpx.Client(base_url=base, headers=headers, timeout=600, trust_env=False) as client:
            yield client, server.url


def measure_views(url: str) -> dict[str, float]:
    tries = [views(*query(url, _DEEP_EDGE.format(100 * n))) for n in range(TRIES)]
    with serving(url, GRAPH) as (client, page):
        figures = {
            name: statistics.median(seconds(client, each[name]) for each in tries)
            for name in tries[0]
        }
        figures["first_screen"] = statistics.median(seconds(client, [page]) for _ in tries)
        figures["charts"] = seconds(client, ["/charts"])
    return {f"serve_{name}_seconds": value for name, value in figures.items()}


def measure_mark(url: str) -> dict[str, float]:
    with replay(*EVERYTHING) as chain:
        sources = {"explorer": chain.url, "label_mirror": LABELS, "price_url": chain.prices}
        with Workspace(database_url=url, **sources) as workspace:
            edges = workspace.crawl(UPBIT, graph="upbit").edges().filter(source=UPBIT)
    mark = f"/marks/{edges.sort('traced')['target'][-1]}"
    with serving(url, "upbit") as (client, page):

        def shown(method: str, **more: object) -> float:
            began = time.perf_counter()
            client.request(method, mark, **more).raise_for_status()
            while client.get(page.replace("/?", "/api/status?")).json()["job"]["is_running"]:
                time.sleep(0.1)
            seconds(client, [page, "/charts"])
            return time.perf_counter() - began

        tries = [(shown("PUT", json={"kind": "stop"}), shown("DELETE")) for _ in range(TRIES)]
    marking, unmarking = map(statistics.median, zip(*tries, strict=True))
    return {"serve_mark_seconds": marking, "serve_unmark_seconds": unmarking}


def run() -> dict[str, float]:
    with scratch() as place:
        fill(url := place.new_database())
        words = "--seeds", seed_of(GRAPH), "--graph", GRAPH, "--strategy=flow", "--offline"
        scamgraph(url, "crawl", *words)
        return measure_views(url) | (measure_mark(place.new_database()) if SHARED.is_dir() else {})


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
