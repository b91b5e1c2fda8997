"""How soon `refresh --every` alerts a cash-out, and whether its memory grows.

On anvil, a made-up theft fans out to 5,000 addresses, and is crawled with the default strategy.
The command then runs with a webhook. A cash-out is mined five times, and the clock runs from its
block to the webhook's request. After that, one empty block is mined for each of 1,000 rounds.
"""

import json
import os
import queue
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import environment, scratch
from scamgraph import Workspace
from scamgraph.demo.server import serve
from tests.ingest.node.anvil import running_anvil

ADDRESSES, FAN_OUT, CASH_OUTS, ETHER = 5_000, 71, 5, 10**18
ROUNDS = int(os.environ.get("ROUNDS", 1_000))
PLAIN = {"gas": hex(21_000)}


def address(name: object) -> str:
    return "0x" + random.Random(f"address {name}").randbytes(20).hex()


def tell_the_story(anvil) -> None:
    anvil.call("anvil_autoImpersonateAccount", True)
    anvil.send(anvil.accounts[0], address(0), 9_000 * ETHER, **PLAIN)
    for child in range(1, ADDRESSES):
        if child == 1 or child % FAN_OUT == 1:
            anvil.mine()
        parent = (child - 1) // FAN_OUT
        anvil.send(address(parent), address(child), (1 if parent else 100) * ETHER, **PLAIN)
    anvil.mine(100)


def megabytes(process: subprocess.Popen) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def processor_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def await_round(process: subprocess.Popen, block: int) -> None:
    while (graph := json.loads(process.stdout.readline())["graphs"][0])["end_block"] < block:
        pass
    if not graph["complete"]:
        raise RuntimeError(f"the graph is incomplete: {graph['problems']}")


def measure(anvil, folder: Path, database_url: str) -> dict[str, float]:
    tell_the_story(anvil)
    (folder / "exchanges.csv").write_text(f"address,name\n{address('exchange')},Acorn\n")
    with Workspace(database_url=database_url, rpc=anvil.url, no_sync=True) as workspace:
        workspace.labels.import_file(folder / "exchanges.csv", source="mine", category="exchange")
        workspace.backfill(0)
        graph = workspace.crawl(address(0), max_addresses=2 * ADDRESSES)
    if not graph.complete or graph.summary.addresses < ADDRESSES:
        raise RuntimeError(f"the graph is wrong: {graph.summary.addresses} addresses")

    posts: queue.Queue[tuple[float, str]] = queue.Queue()
    with serve(lambda post: posts.put((time.perf_counter(), post["body"])) or {}) as hook:
        command = [sys.executable, "-m", "scamgraph", "refresh", "--every", "0.2s", "--json"]
        command += ["--rpc", anvil.url, "--no-sync", "--alert", hook.replace("http", "json")]
        with subprocess.Popen(
            command, env=environment(database_url), stdout=subprocess.PIPE
        ) as run:
            try:
                await_round(run, anvil.head)
                delays, worked, memory = [], [], []
                for n in range(1, CASH_OUTS + 1):
                    time.sleep(0.3 * n)
                    paid = anvil.send(
                        address(ADDRESSES - n), address("exchange"), ETHER // 2, **PLAIN
                    )
                    before = processor_seconds(run)
                    began, block = time.perf_counter(), anvil.mine()
                    arrived, body = posts.get(timeout=120)
                    if paid not in body:
                        raise RuntimeError(f"the alert is of something else: {body}")
                    delays.append(arrived - began)
                    worked.append(processor_seconds(run) - before)
                    await_round(run, block)
                began = time.perf_counter()
                for _ in range(ROUNDS):
                    await_round(run, anvil.mine())
                    memory.append(megabytes(run))
            finally:
                run.kill()
    tenth = ROUNDS // 10
    return {
        "alert_seconds": median(delays),
        "slowest_alert_seconds": max(delays),
        "alert_processor_seconds": median(worked),
        "quiet_round_seconds": (time.perf_counter() - began) / ROUNDS,
        "watching_megabytes": memory[-1],
        "memory_of_last_tenth_vs_first": median(memory[-tenth:]) / median(memory[:tenth]),
    }


if __name__ == "__main__":
    with scratch() as place, running_anvil(place.folder, "--gas-limit=100000000") as node:
        print(json.dumps(measure(node, place.folder, place.new_database()), indent=2))
