"""A graph's money trail in a few columns of numbers, which are quick to read and to sum."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import Connection

from graphgen.query.nodes import read_nodes
from graphgen.query.outcomes.summary import service_of
from graphgen.rules.grounds import Rule
from graphgen.rules.outcomes import OUTCOMES
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.store.database import driver

Columns = dict[str, NDArray[Any]]
_Wanted = Mapping[str, tuple[str, DTypeLike]]  # each column's bytes in SQL, and their layout

_ADDRESS = np.dtype([("head", ">u8"), ("middle", ">u8"), ("tail", ">u4")])
_KEY = ["head", "middle", "tail"]
_ASSET = "int4send(coalesce(array_position(%(assets)s::bytea[], asset), 0) - 1)", ">i4"
_NODES: _Wanted = {
    "address": ("address", _ADDRESS),
    "hop": ("int2send(coalesce(hop, -1)::int2)", ">i2"),
    "is_seed": ("boolsend(role = 'seed' IS TRUE)", bool),
    "complete": ("boolsend(complete)", bool),
}
_EDGES: _Wanted = {
    "source": ("sender", _ADDRESS),
    "target": ("receiver", _ADDRESS),
    "position": ("int4send(position)", ">i4"),
    "asset": _ASSET,
    "timestamp": ("int8send(timestamp)", ">i8"),
    "amount": ("float8send(value)", ">f8"),
    "traced": ("float8send(traced)", ">f8"),
    "is_theft": (f"boolsend(rule = '{Rule.THEFT}' IS TRUE)", bool),
    "is_sweep": ("boolsend(is_sweep)", bool),
}
_ENDINGS: _Wanted = {
    "node": ("address", _ADDRESS),
    "outcome": ("int4send(array_position(%(outcomes)s::text[], outcome) - 1)", ">i4"),
    "asset": _ASSET,
    "amount": ("float8send(amount)", ">f8"),
    "usd": ("float8send(coalesce(usd, 0))", ">f8"),
}
_STOPS = dict.fromkeys(("address", "service", "owner"), pl.String)


@dataclass(frozen=True)
class Outline:
    """Nodes and assets are known by their place here. Amounts are floats, in whole units."""

    assets: list[Asset]
    nodes: pl.DataFrame  # by hop; a stop also has the `service` and the `owner` of its exit
    edges: pl.DataFrame
    endings: pl.DataFrame

    @classmethod
    def read(cls, db: Connection, graph: StoredGraph) -> "Outline":
        assets = dict(sorted(load_assets(db, graph.assets).items()))
        details = {"graph": graph.id, "assets": list(assets), "outcomes": list(OUTCOMES)}
        units = pl.lit(pl.Series([float(f"1e{asset.decimals}") for asset in assets.values()]))
        found = _read_columns(db, "graph_nodes", _NODES, details)
        addresses = found.pop("address")
        texts = pl.Series(np.frombuffer(addresses.tobytes().hex().encode(), "S40"), dtype=pl.Binary)
        nodes = _frame(found | _key(addresses)).with_columns(address="0x" + texts.cast(pl.String))
        nodes = nodes.filter(pl.col("hop") >= 0).sort("hop", *_KEY)  # a control has no hop
        places = nodes.select(_KEY).with_row_index("place")

        def on_trail(table: str, wanted: _Wanted, *amounts: str) -> pl.DataFrame:
            columns = _read_columns(db, table, wanted, details)
            ends = [name for name, column in columns.items() if column.dtype == _ADDRESS]
            keys = {end: _frame(_key(columns.pop(end))) for end in ends}
            placed = {
                end: key.join(places, _KEY, "left", maintain_order="left")["place"]
                for end, key in keys.items()
            }
            rows = _frame(columns).with_columns(**placed).drop_nulls().filter(pl.col("asset") >= 0)
            return rows.with_columns(pl.col(*amounts) / units.gather(pl.col("asset")))

        stops = read_nodes(db, graph, "stop IS NOT NULL")
        services = [(to_hex(node.address), *service_of(node)) for node in stops]
        exits = pl.DataFrame(services, _STOPS, orient="row")
        endings = on_trail("graph_outcomes", _ENDINGS, "amount").sort("node", "outcome", "asset")
        return cls(
            list(assets.values()),
            nodes.drop(_KEY).join(exits, "address", "left", maintain_order="left"),
            on_trail("graph_edges", _EDGES, "amount", "traced").sort("position"),
            endings.with_columns(outcome=pl.Series(list(OUTCOMES)).gather(endings["outcome"])),
        )

    def of_nodes(self, column: str, end: str) -> pl.Series:
        """A column of the nodes, for one end of each edge."""
        return self.nodes[column].gather(self.edges[end])


def _read_columns(
    db: Connection, table: str, wanted: _Wanted, details: Mapping[str, object]
) -> Columns:
    """Each column comes as one string of bytes. A message for each row would cost far more."""
    strings = ", ".join(f"string_agg({cell}, '')" for cell, _ in wanted.values())
    query = f"SELECT {strings} FROM {table} WHERE graph_id = %(graph)s"
    (found,) = driver(db).execute(query, details, prepare=False, binary=True).fetchall()
    return {
        name: np.frombuffer(column or b"", layout)
        for (name, (_, layout)), column in zip(wanted.items(), found, strict=True)
    }


def _key(addresses: NDArray[Any]) -> Columns:
    return {part: addresses[part] for part in _KEY}


def _frame(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame({n: c.astype(c.dtype.newbyteorder("=")) for n, c in columns.items()})
