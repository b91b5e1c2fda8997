"""The crawler's write path against a bare COPY and merge into the same table and indexes.

Both write the same 300,000 made-up transfers, half of them normal and half token or internal, in
commits of 10,000. The bare side is handed rows that are already encoded and keyed. Ours starts from
Python objects, and also numbers equal rows, looks for rows to replace, and records coverage. The
best of three rounds counts.
"""

import json
import random
import time
from itertools import pairwise

from benchmarks.harness import query, scratch
from ingest.kinds import FUNGIBLE_KINDS
from ingest.store.coverage import EVERYONE, Tip
from ingest.store.database import Store, driver
from ingest.store.writer import FetchedPage, write_pages
from ingest.transfer import ETH, Kind, Transfer

ROWS, ROWS_A_COMMIT, ROWS_A_BLOCK, ACCOUNTS = 300_000, 10_000, 250, 100_000
KINDS = [Kind.NORMAL] * 5 + [Kind.TOKEN] * 4 + [Kind.INTERNAL]
_RAW = """
CREATE TEMP TABLE IF NOT EXISTS raw (LIKE transfers) ON COMMIT DELETE ROWS
"""


def made_up_commits() -> list[list[Transfer]]:
    dice = random.Random(1)
    accounts = [dice.randbytes(20) for _ in range(ACCOUNTS)]
    rows = []
    for n in range(ROWS):
        block, kind = n // ROWS_A_BLOCK, KINDS[n % len(KINDS)]
        asset = dice.choice(accounts[:50]) if kind is Kind.TOKEN else ETH
        gas = (21_000, dice.getrandbits(36)) if kind is Kind.NORMAL else (None, None)
        ends, value = dice.choices(accounts, k=2), dice.getrandbits(64)
        rows.append(
            Transfer(
                block, block * 12, dice.randbytes(32), kind, *ends, asset, value, False, 1, *gas
            )
        )
    return [rows[a:b] for a, b in pairwise(range(0, ROWS + 1, ROWS_A_COMMIT))]


def ours(store: Store, commits: list[list[Transfer]]) -> float:
    groups = [
        [
            FetchedPage(
                EVERYONE,
                kind,
                rows[0].block,
                rows[-1].block,
                [t for t in rows if t.kind is kind],
                "node",
            )
            for kind in FUNGIBLE_KINDS
        ]
        for rows in commits
    ]
    began = time.perf_counter()
    for pages in groups:
        write_pages(store, pages, Tip(ROWS, b"tip", ROWS))
    return time.perf_counter() - began


def encoded(store: Store, commits: list[list[Transfer]]) -> list[bytes]:
    """What the table holds, commit by commit, as binary COPY data."""
    chunks = []
    with store.transaction() as db:
        for rows in commits:
            held = (
                f"SELECT * FROM transfers WHERE block BETWEEN {rows[0].block} AND {rows[-1].block}"
            )
            with driver(db).cursor().copy(f"COPY ({held}) TO STDOUT BINARY") as copy:
                chunks.append(b"".join(copy))
    return chunks


def bare(store: Store, chunks: list[bytes]) -> float:
    began = time.perf_counter()
    for chunk in chunks:
        with store.transaction() as db:
            cursor = driver(db).cursor()
            cursor.execute(_RAW)
            with cursor.copy("COPY raw FROM STDIN BINARY") as copy:
                copy.write(chunk)
            cursor.execute("INSERT INTO transfers TABLE raw ON CONFLICT DO NOTHING")
    return time.perf_counter() - began


def run() -> dict[str, float]:
    commits, rounds = made_up_commits(), []
    with scratch() as place:
        store = Store(url := place.new_database())

        def timed(write, rows) -> float:
            query(url, "TRUNCATE transfers, coverage; CHECKPOINT")
            seconds = write(store, rows)
            if query(url, "SELECT count(*) FROM transfers") != ROWS:
                raise RuntimeError(f"{write.__name__} did not store every row")
            return seconds

        for _ in range(3):
            rounds.append((timed(ours, commits), timed(bare, encoded(store, commits))))
        size = query(url, "SELECT pg_total_relation_size('transfers')")
        heap = query(url, "SELECT pg_table_size('transfers')")
        store.close()
    our_seconds, bare_seconds = map(min, zip(*rounds, strict=True))
    return {
        "store_vs_raw_copy": bare_seconds / our_seconds,
        "store_rows_per_s": ROWS / our_seconds,
        "raw_copy_rows_per_s": ROWS / bare_seconds,
        "bytes_per_transfer": size / ROWS,
        "bytes_per_transfer_without_indexes": heap / ROWS,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
