"""Finds the tokens of a graph that are two contracts over one balance."""

from collections.abc import Iterable, Mapping

from graphgen.crawl.crawler import Crawl
from graphgen.crawl.holdings import HeldAsset
from graphgen.rules.echoes import coincidences, twins_among
from graphgen.rules.subgraph import Subgraph
from graphgen.store.scope import read_transfers
from ingest.store.database import driver
from ingest.store.token_balances import TokenBalance, falls_short
from ingest.store.tokens import load_tokens
from ingest.store.writer import COLUMNS
from ingest.transfer import Kind, Transfer

_OF_PAYMENTS = """
unnest(%(senders)b::bytea[], %(blocks)b::int[], %(hashes)b::bytea[])
    AS paid (sender, block, tx_hash) JOIN transfers USING (sender, block, tx_hash)"""
_CALLED = f"SELECT tx_hash, receiver FROM {_OF_PAYMENTS} WHERE kind = {Kind.NORMAL.value}"
_LOGGED_TWICE = f"""
SELECT {COLUMNS} FROM (
    SELECT *, min(asset::text) OVER same <> max(asset::text) OVER same AS has_two_loggers
    FROM {_OF_PAYMENTS} WHERE kind = {Kind.TOKEN.value} AND value > 0
    WINDOW same AS (PARTITION BY tx_hash, sender, receiver, value)
) AS logged WHERE has_two_loggers
"""


def find_twins(
    crawl: Crawl, subgraph: Subgraph, balances: Mapping[HeldAsset, TokenBalance]
) -> dict[bytes, bytes]:
    """By the graph's own histories alone, so that what else is stored changes nothing."""
    if crawl.scope.options.strategy != "value":
        return {}
    edges = [row for row in subgraph.edges if row.kind == Kind.TOKEN]
    sent = [row for row in edges if row.sender in subgraph.expanded]
    with crawl.store.transaction(snapshot=True) as db:
        # The second contract's row is no edge if traced value never came in that token.
        beside = read_transfers(db, _LOGGED_TWICE, _payments(sent)) if sent else []
        if not (found := coincidences([*edges, *beside])):
            return {}
        called = dict(driver(db).execute(_CALLED, _payments(beside), prepare=False).fetchall())
        tokens = load_tokens(db, {token for pair in found for token in pair})
    confirmed = {key for key, one in balances.items() if not falls_short(one.units, one.listed)}
    return twins_among(found, tokens, crawl.pricing.market.listed, called, confirmed)


def _payments(rows: Iterable[Transfer]) -> dict[str, object]:
    places = {(row.sender, row.block, row.tx_hash) for row in rows}
    names = "senders", "blocks", "hashes"
    return {name: [place[n] for place in places] for n, name in enumerate(names)}
