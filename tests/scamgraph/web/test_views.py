"""The SQL views, and the examples in docs/sql.md."""

import re
from decimal import Decimal
from pathlib import Path

from ingest.address import to_hex
from ingest.store.database import driver
from ingest.tokens import KNOWN_TOKENS, Token
from tests.scamgraph.web.cases import crawl_theft
from tests.support.world import address, hexed, pay

MANUAL = (Path(__file__).parents[3] / "docs" / "sql.md").read_text()
EXAMPLES = [
    re.sub("0x[0-9a-fA-F]{40}", hexed("seed").upper(), query).replace("'ronin'", "'theft'")
    for query in re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
]


def test_the_examples_answer_as_described(world):
    crawl_theft(world)
    history, listed, sent, exchanges, deposits, graphs = map(world.sql, EXAMPLES)
    assert len(history) == 6
    assert history[1][1:] == (hexed("duster"), hexed("seed"), Decimal("1e-15"), "ETH")
    assert listed == [("watchers", "scam", "The thief", None)]
    assert sent[0] == (hexed("mule"), 66, 66, "ETH")
    assert exchanges == [("Acorn", "ETH", 30), ("Birch", "USDT", 20_000)]
    assert deposits == [("Acorn", hexed("deposit"))]
    assert graphs == [("theft", True, 11, 12)]


def test_the_examples_for_one_address_use_the_indexes(world):
    """With many other edges, since any index will do for an empty table."""
    crawl_theft(world)
    with world.workspace().store.transaction() as db:
        driver(db).execute(
            """CREATE TEMP TABLE others AS SELECT e.* FROM graph_edges e, generate_series(1, 200);
               UPDATE others SET sender = uuid_send(gen_random_uuid());
               INSERT INTO graph_edges SELECT * FROM others; ANALYZE graph_edges (graph_id)"""
        )
        driver(db).execute("SET LOCAL enable_seqscan = off")
        for query, column in zip(EXAMPLES, ("receiver", "address", "sender"), strict=False):
            plan = "\n".join(line for (line,) in driver(db).execute(f"EXPLAIN {query}"))
            assert re.search(rf"Index Cond: .*\b{column} = '", plan), plan


def test_the_manual_names_each_view_with_its_columns(world):
    rows = re.findall(r"^\| `(readable_\w+)` \|.*\| (.*) \|$", MANUAL, re.M)
    assert {view: re.findall(r"\w+", columns) for view, columns in rows} == dict(
        world.sql(
            """SELECT table_name, array_agg(column_name::text ORDER BY ordinal_position)
               FROM information_schema.columns WHERE table_name ~ '^readable_' GROUP BY 1"""
        )
    )


def test_edges_are_the_exports_and_a_forged_symbol_stands_apart(world):
    coins = [Token(address("fake"), "USDT", "Tether", 6), Token(address("bare"))]
    assets = [b"", *KNOWN_TOKENS, *(coin.address for coin in coins)]
    world.set_chain(
        [pay(1, "seed", "mule", 2**256 - 1, asset=asset) for asset in assets],
        tokens={coin.address: coin for coin in coins},
    )
    graph = world.workspace().crawl([hexed("seed")], tokens=[hexed("fake"), hexed("bare")])
    columns = ("source", "target", "value", "asset", "amount", "traced", "tx_hash", "kind")
    as_text = ", ".join(f"{column}::text" for column in columns)
    rows = world.sql(f"SELECT {as_text} FROM readable_edges ORDER BY position")
    assert len(rows) == len(assets)
    assert rows == graph.edges(exact=True).select(columns).rows()
    symbols = dict(world.sql("SELECT asset, symbol FROM readable_transfers"))
    assert symbols.items() >= {(to_hex(a), token.symbol) for a, token in KNOWN_TOKENS.items()}
    assert symbols[hexed("fake")] == f"USDT ({hexed('fake')})"
