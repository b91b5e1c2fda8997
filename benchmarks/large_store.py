"""Fills a database with 5 million made-up transfers, which hold four graphs.

`paper` and `tenfold` have ten hops of equal width, and 45,000 and 450,000 addresses. Each address
is paid by three of the hop before (the first hop by one seed), and once by an outsider. `star` is a
seed that pays 200,000 addresses, and `chain` a single path of 1,000 hops. The rest is among a
million outsiders. Rows lie in the table in block order, as after a backfill.
"""

from hashlib import sha256

import psycopg

from benchmarks.mock_node import CHAIN_ID, block_hash
from ingest.store.database import Store

TRANSFERS, HOPS, LAST_BLOCK = 5_000_000, 10, 12_000
WIDTHS = {"paper": 4_500, "tenfold": 45_000}
STAR_RAYS, CHAIN_HOPS = 200_000, 1_000

_PAYMENTS = """
CREATE TEMP TABLE payments (sender text, receiver text, block int);
INSERT INTO payments
SELECT CASE hop WHEN 1 THEN format('%s 0 0', graph)
                ELSE format('%s %s %s', graph, hop - 1,
                            CASE payer WHEN 0 THEN n ELSE random(1, width) END) END,
       format('%s %s %s', graph, hop, n), hop * 1000 + random(0, 999)
FROM (VALUES {widths}) AS graphs (graph, width), generate_series(1, {hops}) AS hop,
     generate_series(1, width) AS n, generate_series(0, CASE hop WHEN 1 THEN 0 ELSE 2 END) AS payer
UNION ALL
SELECT 'outsider ' || random(1, 1000000), format('%s %s %s', graph, hop, n), random(1, {last})
FROM (VALUES {widths}) AS graphs (graph, width), generate_series(1, {hops}) AS hop,
     generate_series(1, width) AS n
UNION ALL
SELECT 'dust ' || random(1, 1000000), format('%s %s %s', graph, hop, n), random(1, {last})
FROM (VALUES {widths}) AS graphs (graph, width), generate_series(1, {hops}) AS hop,
     generate_series(1, width) AS n, generate_series(1, {dust})
UNION ALL
SELECT 'star 0 0', 'star 1 ' || n, random(1, {last}) FROM generate_series(1, {rays}) AS n
UNION ALL
SELECT format('chain %s 0', n - 1), format('chain %s 0', n), n
FROM generate_series(1, {links}) AS n;
INSERT INTO payments
SELECT 'outsider ' || random(1, 1000000), 'outsider ' || random(1, 1000000), random(1, {last})
FROM generate_series(1, {transfers} - (SELECT count(*) FROM payments));
INSERT INTO transfers (block, timestamp, tx_hash, fingerprint, kind, sender, receiver, asset, value,
                       failed, tx_index, gas_used, gas_price, repeat, origin)
SELECT block, 1600000000 + block * 12, hash, substr(hash, 17), 0,
       substr(sha256(sender::bytea), 1, 20), substr(sha256(receiver::bytea), 1, 20), '',
       CASE WHEN sender ^@ 'dust' THEN 1e12 ELSE random(1e15, 1e19) END,
       false, index, 21000, random(1e9, 1e11), 0, 'made up'
FROM (SELECT *, row_number() OVER (PARTITION BY block) AS index FROM payments) AS numbered,
     sha256(int4send(block) || int8send(index)) AS hash
"""


def address_of(graph: str, hop: int | str, number: int) -> str:
    return "0x" + sha256(f"{graph} {hop} {number}".encode()).hexdigest()[:40]


def seed_of(graph: str) -> str:
    return address_of(graph, 0, 0)


def fill(url: str, widths: dict[str, int] = WIDTHS, dust: int = 0) -> None:
    """`dust`: each address of those graphs also gets so many tiny payments."""
    store = Store(url)
    store.claim_chain(CHAIN_ID, "the benchmark")
    store.close()
    end_hash = bytes.fromhex(block_hash(LAST_BLOCK)[2:])
    payments = _PAYMENTS.format(
        widths=", ".join(map(str, widths.items())),
        dust=dust,
        hops=HOPS,
        last=LAST_BLOCK,
        rays=STAR_RAYS,
        links=CHAIN_HOPS,
        transfers=TRANSFERS,
    )
    with psycopg.connect(url, autocommit=True) as db:
        indexes = db.execute(
            """SELECT indexname, indexdef FROM pg_indexes
               WHERE tablename = 'transfers' AND indexname <> 'transfers_pkey'"""
        ).fetchall()
        db.execute("ALTER TABLE transfers DROP CONSTRAINT transfers_pkey")
        db.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        db.execute(f"SET work_mem = '512MB'; SELECT setseed(0); {payments}")
        db.execute("ALTER TABLE transfers ADD PRIMARY KEY (sender, block, fingerprint)")
        for _, definition in indexes:
            db.execute(definition)
        db.execute(
            """INSERT INTO coverage SELECT '', kind, 'made up', %s, '{}', %s, now()
               FROM generate_series(0, 2) AS kind""",
            [f"{{[0,{LAST_BLOCK}]}}", end_hash],
        )
        db.execute(  # by which the mock node is known to serve this chain
            "INSERT INTO tips VALUES (%s, %s, %s, now())", [LAST_BLOCK, end_hash, LAST_BLOCK]
        )
        db.execute("VACUUM ANALYZE transfers")
        db.execute("CHECKPOINT")
