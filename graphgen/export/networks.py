"""A graph's frames as a networkx graph."""

from typing import Any

import networkx as nx
import polars as pl


def to_networkx(nodes: pl.DataFrame, edges: pl.DataFrame) -> "nx.MultiDiGraph[str]":
    """An edge's key is its row in the frame. Empty attributes are left out."""
    network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    network.add_nodes_from(
        (row.pop("address"), _filled(row)) for row in nodes.iter_rows(named=True)
    )
    for key, row in enumerate(edges.iter_rows(named=True)):
        network.add_edge(row.pop("source"), row.pop("target"), key, **_filled(row))
    return network


def _filled(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value is not None}
