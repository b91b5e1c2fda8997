"""A made-up theft of Bybit's size, crawled with no options from an explorer, and then refreshed.

The chain is `benchmarks.made_up.theft`, with 12,000 mules, and the demo's explorer serves it with
no limit. Before the refresh, one holder pays an exchange. Times are the processor's, of
the command.
"""

import json
import sys

from benchmarks.harness import Measured, by_processor_time, in_new_process, scamgraph, scratch
from benchmarks.made_up import address, label_services, store_prices, theft
from ingest.address import to_hex
from scamgraph import Workspace
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.demo.server import serve

MULES = 12_000
_QUIET_BLOCKS = 1_000  # so that the theft is final


def command(url: str, *words: str) -> Measured:
    return by_processor_time(lambda: scamgraph(url, *words, SCAMGRAPH_NO_SYNC="1"))


def run(mules: int = MULES) -> dict[str, float]:
    chain, asked = theft(mules), []
    chain.block += _QUIET_BLOCKS
    explorer = DemoExplorer(MadeUpChain(list(chain), head=chain.block))
    with scratch() as place, serve(lambda q: asked.append(q) or explorer.answer(q)) as served:
        label_services(url := place.new_database(), place.folder)
        store_prices(url, chain)
        seeds, provider = f"--seeds={to_hex(address('seed'))}", f"--explorer={served}"
        seconds, megabytes, _ = in_new_process(command, url, "crawl", seeds, provider)
        calls = len(asked)
        spenders = {row.sender for row in chain}
        held = next(
            row
            for row in reversed(chain)
            if row.value and row.receiver not in spenders | {address("exchange")}
        )
        chain.pay(held.receiver, "exchange", held.value, held.asset)
        explorer.load(MadeUpChain(list(chain), head=chain.block))
        refresh_seconds = command(url, "refresh", provider).seconds
        with Workspace(database_url=url) as workspace:
            graph = workspace.graph()
            edges, summary = graph.edges(), graph.summary
    if to_hex(chain[-1].tx_hash) not in edges["tx_hash"] or summary.addresses < mules:
        raise RuntimeError("the graph lacks a mule, or the last payment")
    return {
        "large_theft_calls_an_address": calls / summary.addresses,
        "large_theft_seconds": seconds,
        "large_theft_mb": megabytes,
        "large_theft_refresh_vs_build_calls": (len(asked) - calls) / calls,
        "large_theft_refresh_vs_build": refresh_seconds / seconds,
    }


if __name__ == "__main__":
    print(json.dumps(run(*map(int, sys.argv[1:])), indent=2))
