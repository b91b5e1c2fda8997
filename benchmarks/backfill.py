"""Transactions a second from a node into Postgres, beside ethereum-etl and cryo.

All read the same 300 made-up blocks of 150 transactions, with their receipts, from a mock node that
waits 50 ms before each reply. `backfill --kinds normal` and ethereum-etl's `stream -e
block,transaction -B 20` write to the same Postgres server; cryo writes Parquet. Both peers keep
more columns than we do. Each is timed from its first request, so start-up is left out, and its rows
are counted afterwards. The tuned figure gives ethereum-etl larger batches and more workers than its
defaults. The all-kinds figure adds token and internal transfers, which the peers are not asked for.
Our run and cryo's last a second each, so their figures are medians of seven rounds, taken in turn.
"""

import json
import statistics
import subprocess
import time
from pathlib import Path

import polars as pl
from sqlalchemy import make_url

from benchmarks.harness import query, scamgraph, scratch
from benchmarks.mock_node import TRANSACTIONS_PER_BLOCK, MockNode, Settings, mock_node
from benchmarks.peers import peer_python

BLOCKS, LATENCY, ROUNDS = 300, 0.05, 7
TRANSACTIONS = BLOCKS * TRANSACTIONS_PER_BLOCK
ETL_USUAL = ["--block-batch-size=20"]
ETL_TUNED = ["--block-batch-size=100", "--batch-size=50", "--max-workers=10"]

_ETL_TABLES = """
import sys, sqlalchemy
from ethereumetl.streaming.postgres_tables import metadata
metadata.create_all(sqlalchemy.create_engine(sys.argv[1]))
"""
_CRYO = """
import sys, cryo
cryo.freeze("transactions", blocks=[sys.argv[1]], rpc=sys.argv[2], output_dir=".", verbose=False)
"""


def rate(node: MockNode, ended: float, rows: int | None) -> float:
    if rows != TRANSACTIONS:
        raise RuntimeError(f"{rows} transactions were stored, not {TRANSACTIONS}")
    return TRANSACTIONS / (ended - node.tally()["began"])


def ours(node: MockNode, url: str, kinds: str) -> float:
    blocks = "--from-block=1", f"--to-block={BLOCKS}"
    scamgraph(url, "backfill", *blocks, f"--kinds={kinds}", f"--rpc={node.url}")
    return rate(node, time.time(), query(url, "SELECT count(*) FROM transfers WHERE kind = 0"))


def ethereum_etl(node: MockNode, database: str, options: list[str], folder: Path) -> float:
    python, url = peer_python("ethereum-etl"), make_url(database)
    socket = f"{url.query['host']}/.s.PGSQL.{url.query['port']}"
    output = f"postgresql+pg8000://{url.username}@/{url.database}?unix_sock={socket}"
    subprocess.run([python, "-c", _ETL_TABLES, output], check=True)
    cursor, log = folder / f"{url.database}.cursor", folder / f"{url.database}.log"
    command = [python.with_name("ethereumetl"), "stream", "-p", node.url, "-s", "1", "-o", output]
    command += ["-e", "block,transaction", "-l", cursor, *options]
    with (
        log.open("w") as messages,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages) as stream,
    ):
        try:  # it never ends by itself
            while not cursor.exists() or cursor.read_text().strip() != str(BLOCKS):
                if stream.poll() is not None or "Traceback" in log.read_text():
                    raise RuntimeError(f"ethereum-etl failed: {log.read_text()[-2000:]}")
                time.sleep(0.05)
            ended = time.time()
        finally:
            stream.kill()
    return rate(node, ended, query(database, "SELECT count(receipt_gas_used) FROM transactions"))


def cryo(node: MockNode, folder: Path) -> float:
    folder.mkdir()
    command = [peer_python("cryo"), "-c", _CRYO, f"1:{BLOCKS + 1}", node.url]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    files = list(folder.glob("*.parquet"))
    ended = max(file.stat().st_mtime for file in files)
    return rate(node, ended, pl.read_parquet(files)["gas_used"].count())


def run() -> dict[str, float]:
    with scratch() as place, mock_node(Settings(BLOCKS, LATENCY, "trace")) as node:
        rounds = [
            (
                ours(node, place.new_database(), "normal"),
                cryo(node, place.folder / f"cryo-{number}"),
            )
            for number in range(ROUNDS)
        ]
        normal, parquet = map(statistics.median, zip(*rounds, strict=True))
        everything = ours(node, place.new_database(), "all")
        usual = ethereum_etl(node, place.new_database(), ETL_USUAL, place.folder)
        tuned = ethereum_etl(node, place.new_database(), ETL_TUNED, place.folder)
    return {
        "backfill_vs_ethereum_etl": normal / usual,
        "backfill_vs_tuned_ethereum_etl": normal / tuned,
        "backfill_vs_cryo": normal / parquet,
        "backfill_transactions_per_s": normal,
        "backfill_all_kinds_transactions_per_s": everything,
        "ethereum_etl_transactions_per_s": usual,
        "tuned_ethereum_etl_transactions_per_s": tuned,
        "cryo_parquet_transactions_per_s": parquet,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
