"""The money trail of a graph, in memory: its nodes and edges without the controls' stars."""

import decimal
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import polars as pl
from sqlalchemy import Connection

from graphgen.query.frames import edges_frame
from graphgen.query.legs import sweep_positions
from graphgen.query.nodes import read_nodes
from graphgen.query.roles import Moved
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import Node, StoredGraph
from ingest.address import to_hex
from ingest.asset import EXACT


@dataclass(frozen=True)
class LoadedTrail:
    """Nodes and assets are known by their place in these lists."""

    graph: StoredGraph
    assets: list[Asset]
    nodes: list[Node]
    # position, source, target, asset, block, timestamp, tx_hash, kind, usd, traced_usd, rule and
    # is_sweep; amount and traced as floats, and as text in exact_amount and exact_traced
    edges: pl.DataFrame

    @classmethod
    def read(cls, db: Connection, graph: StoredGraph) -> "LoadedTrail":
        loaded = load_assets(db, graph.assets)
        assets = [loaded[key] for key in sorted(loaded)]
        nodes = read_nodes(db, graph)
        addresses = pl.Enum([to_hex(node.address) for node in nodes])
        edges = edges_frame(db, graph, exact=True).with_row_index("position")
        edges = edges.select(
            "position",
            pl.col("source", "target").cast(addresses, strict=False).to_physical().cast(pl.Int64),
            pl.col("asset").cast(pl.Enum([a.id for a in assets])).to_physical().cast(pl.Int64),
            pl.col("block", "timestamp", "tx_hash", "kind", "usd", "traced_usd", "rule"),
            pl.col("amount", "traced").cast(pl.Float64),
            pl.col("amount", "traced").name.prefix("exact_"),
            is_sweep=pl.col("position").is_in(sweep_positions(db, graph)),
        ).drop_nulls(["source", "target"])
        return cls(graph, assets, nodes, edges)

    def moved(self, nodes: Collection[int]) -> dict[int, dict[int, Moved]]:
        """Exact sums of the edges of these nodes, by asset."""
        found = {node: defaultdict[int, Moved](Moved) for node in nodes}

        def edges_at(end: str) -> Iterator[tuple[Moved, Decimal, Decimal]]:
            own = self.edges.filter(pl.col(end).is_in(list(nodes)))
            rows = own.select(end, "asset", "exact_amount", "exact_traced").iter_rows()
            for node, asset, amount, traced in rows:
                yield found[node][asset], Decimal(amount), Decimal(traced)

        with decimal.localcontext(EXACT):
            for sums, amount, traced in edges_at("source"):
                sums.transfers_out += 1
                sums.sent += amount
                sums.traced_out += traced
            for sums, amount, traced in edges_at("target"):
                sums.transfers_in += 1
                sums.received += amount
                sums.traced_in += traced
        return {node: dict(sorted(own.items())) for node, own in found.items()}

    def of_nodes(self, values: Sequence[object], end: str, dtype: type[pl.DataType]) -> pl.Series:
        """Takes a value for each node, and gives it for one end of each edge."""
        return pl.Series(end, values, dtype).gather(self.edges[end])


def largest_first(edges: pl.DataFrame) -> pl.DataFrame:
    """As the store's pages of transfers are ordered."""
    keys = [pl.col("traced") > 0, "traced_usd", "usd"]
    return by_asset_and_size(edges).sort(
        keys, descending=True, nulls_last=True, maintain_order=True
    )


def by_asset_and_size(edges: pl.DataFrame) -> pl.DataFrame:
    # Plain decimals compare exactly by the length of their whole part, and then as text.
    sizes = [
        key
        for text in (pl.col("exact_traced"), pl.col("exact_amount"))
        for key in (text.str.find(".", literal=True).fill_null(text.str.len_bytes()), text)
    ]
    return edges.sort("asset", *sizes, "position", descending=[False, *[True] * 4, False])
