"""The calls that `refresh` makes to a node, for 45,000 addresses over 300 new blocks.

A made-up theft fans out to 45,000 addresses and is crawled. The mock node then shows 300 more
blocks of 150 transactions, in which those addresses pay each other once a block, and pay 20
addresses that are new. The node counts every call, those inside batches too. The count includes
the blocks that were not yet final, and the new addresses' histories. It is set against the least
that asking about each address could cost: three calls, one for each kind of transfer.

One node has an index of addresses (`trace_filter`); the other, like geth, has only `callTracer`.
"""

import json
import random
import time
from pathlib import Path

from benchmarks.harness import scratch
from benchmarks.mock_node import TRANSACTIONS_PER_BLOCK, Settings, mock_node
from scamgraph.api.workspace import Workspace

ADDRESSES, NEW_BLOCKS, NEW_ADDRESSES, FAN_OUT = 45_000, 300, 20, 10
OLD_BLOCKS = ADDRESSES // TRANSACTIONS_PER_BLOCK
CALLS_BY_ADDRESS = 3 * ADDRESSES


def address(number: int) -> str:
    return "0x" + random.Random(f"address {number}").randbytes(20).hex()


def payments(block: int, index: int) -> tuple[str, str, int] | None:
    if block <= OLD_BLOCKS:
        child = (block - 1) * TRANSACTIONS_PER_BLOCK + index + 1
        return address((child - 1) // FAN_OUT), address(child), 10**18
    draw = random.Random(block)
    if index == 0:
        sender, receiver = draw.sample(range(ADDRESSES), 2)
        return address(sender), address(receiver), 10**17
    if index == 3 and block % (NEW_BLOCKS // NEW_ADDRESSES) == 0:
        return address(draw.randrange(ADDRESSES)), address(ADDRESSES + block), 10**17
    return None


def measure(trace_style: str, folder: Path, database_url: str) -> dict[str, float]:
    settings = Settings(OLD_BLOCKS + NEW_BLOCKS, 0, trace_style, payments)
    with (
        mock_node(settings) as node,
        Workspace(home=folder, database_url=database_url, rpc=node.url, no_sync=True) as workspace,
    ):
        node.tally(head=OLD_BLOCKS)
        workspace.backfill(0)
        before = workspace.crawl(address(0), strategy="flow")
        node.tally(head=OLD_BLOCKS + NEW_BLOCKS)
        began = time.perf_counter()
        (refreshed,) = workspace.refresh().graphs
        seconds, tally = time.perf_counter() - began, node.tally()
    news = refreshed.news
    found = before.complete, refreshed.graph.complete, news.addresses_added, news.edge_change
    if found != (True, True, NEW_ADDRESSES, NEW_BLOCKS + NEW_ADDRESSES):
        raise RuntimeError(f"the refresh is wrong: {found}, {refreshed.problems}")
    calls = sum(tally["calls"].values())
    return {
        "calls_vs_by_address": calls / CALLS_BY_ADDRESS,
        "calls": calls,
        "http_requests": tally["requests"],
        "seconds": seconds,
    }


def run() -> dict[str, float]:
    figures = {}
    for name, trace_style in (("indexed", "trace"), ("plain", "debug")):
        with scratch() as place:
            measured = measure(trace_style, place.folder, place.new_database())
        figures |= {f"{name}_node_refresh_{what}": value for what, value in measured.items()}
    return figures


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
