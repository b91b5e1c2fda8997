"""Four workers against one, and four that share a key.

The graph is a made-up tree of 1,200 addresses, 35 to a branch. Each key has an explorer of its own,
which refuses more than 10 calls in any second and answers after 0.1 s. The time is that of the
whole `crawl --distributed --strategy flow --kinds normal` command, with the workers running.
"""

import json
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import ExitStack

from benchmarks.harness import environment, scamgraph, scratch
from ingest.address import to_hex
from ingest.transfer import ETH, Kind, Transfer
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer, refusal
from scamgraph.demo.server import serve

ADDRESSES, BRANCH, RATE, LATENCY = 1_200, 35, 10, 0.1


def address(number: int) -> bytes:
    return (number + 2**100).to_bytes(20)


class LimitedExplorer:
    def __init__(self) -> None:
        tree = [
            Transfer(
                n, n, n.to_bytes(32), Kind.NORMAL, address((n - 1) // BRANCH), address(n), ETH, 1
            )
            for n in range(1, ADDRESSES)
        ]
        self._explorer = DemoExplorer(MadeUpChain(tree, head=2 * ADDRESSES))
        self._accepted: deque[float] = deque([0.0] * RATE, RATE)
        self._turn = threading.Lock()
        self.calls = self.refused = 0

    def answer(self, query):
        with self._turn:
            now = time.monotonic()
            is_too_fast = now - self._accepted[0] < 1
            self.calls += 1
            self.refused += is_too_fast
            if not is_too_fast:
                self._accepted.append(now)
        time.sleep(LATENCY)
        return refusal("Max rate limit reached") if is_too_fast else self._explorer.answer(query)


def crawl(place, workers: int, keys: int) -> tuple[float, float]:
    """Seconds, and the share of calls that were refused."""
    database, explorers = place.new_database(), [LimitedExplorer() for _ in range(keys)]
    with ExitStack() as running:
        urls = [running.enter_context(serve(explorer.answer)) for explorer in explorers]
        for number in range(workers):
            command = [sys.executable, "-m", "scamgraph", "worker", f"--rate={RATE}"]
            command.append(f"--explorer={urls[number % keys]}?apikey=made-up-{number % keys}")
            worker = subprocess.Popen(command, env=environment(database), stderr=subprocess.PIPE)
            running.enter_context(worker)
            running.callback(worker.terminate)
            worker.stderr.readline()
        words = ("--seeds", to_hex(address(0)), "--kinds=normal", "--no-sync", "--distributed")
        seconds = scamgraph(database, "crawl", *words, "--strategy=flow").seconds
    return seconds, sum(one.refused for one in explorers) / sum(one.calls for one in explorers)


def run() -> dict[str, float]:
    with scratch() as place:
        one, _ = crawl(place, workers=1, keys=1)
        four, _ = crawl(place, workers=4, keys=4)
        shared, refused = crawl(place, workers=4, keys=1)
    return {
        "four_workers_vs_one": one / four,
        "four_workers_one_key_vs_one": one / shared,
        "four_workers_one_key_share_refused": refused,
        "one_worker_seconds": one,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
