"""Exports, with the features that detection computes."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from sqlalchemy import Connection

from graphgen.export.folder import publish
from graphgen.export.formats import WRITERS, describe
from graphgen.query.frames import edges_frame, histories_frame, nodes_frame
from graphgen.store.records import StoredGraph
from ingest.address import parse_address
from ingest.errors import InputError
from scamgraph.detect.features import FEATURE_NAMES, account_features

if TYPE_CHECKING:
    from torch_geometric.data import Data

FORMATS = (*WRITERS, "pyg")
_WITH_FEATURES = ("csv", "parquet")
_ADDRESSES_AT_ONCE = 10_000


def export(db: Connection, graph: StoredGraph, folder: Path, format: str) -> list[Path]:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")

    def write(draft: Path) -> None:
        if format == "pyg":
            from scamgraph.detect.pyg import save_data

            save_data(pyg_data(db, graph), draft / "graph.pt")
        else:
            nodes = node_table(db, graph, features=format in _WITH_FEATURES)
            WRITERS[format](nodes, edges_frame(db, graph, exact=True), draft)

    return publish(folder, describe(graph), write)


def node_table(db: Connection, graph: StoredGraph, *, features: bool) -> pl.DataFrame:
    """Only a node whose own history was read has features: others would show what was cached."""
    nodes = nodes_frame(db, graph)
    if not features:
        return nodes
    addresses = nodes.filter("history")["address"].sort().to_list()
    kinds = graph.spec.options.transfer_kinds
    parts = []
    for start in range(0, len(addresses) or 1, _ADDRESSES_AT_ONCE):
        some = addresses[start : start + _ADDRESSES_AT_ONCE]
        raw = [parse_address(address) for address in some]
        histories = histories_frame(db, raw, kinds, graph.first_block, graph.last_block)
        parts.append(account_features(histories, some))
    return nodes.join(pl.concat(parts), on="address", how="left", maintain_order="left")


def pyg_data(db: Connection, graph: StoredGraph) -> "Data":
    from scamgraph.detect.pyg import to_data

    nodes = node_table(db, graph, features=True)
    features = nodes.select("address", *FEATURE_NAMES)
    return to_data(nodes, edges_frame(db, graph), features)
