"""Tries to tell a training set's classes apart by how its tables are laid out."""

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.features import FEATURE_NAMES
from scamgraph.detect.shortcuts import joint_separation, separation

# Columns of the edges that say when or how a row was collected, and not what its account did.
_CIRCUMSTANCES = {"timestamp": "times", "gas_used": "gas used", "gas_price": "gas prices"}


def audit_layout(nodes: pl.DataFrame, edges: pl.DataFrame) -> dict[str, float]:
    """Each trait's AUC. Give the tables before their empty cells are filled."""
    missing = pl.col(FEATURE_NAMES).is_null()
    nodes = nodes.with_row_index().with_columns(missing=pl.sum_horizontal(missing))
    labelled = nodes.drop_nulls("label")
    labels = labelled["label"].to_numpy()
    ends = pl.concat(
        edges.with_columns(address=own, other=other)
        for own, other in (("source", "target"), ("target", "source"))
    )

    def of_each(rows: pl.DataFrame, traits: pl.Expr) -> Array:
        found = rows.group_by("address").agg(traits)
        table = labelled.select("address").join(found, "address", "left", maintain_order="left")
        return table.drop("address").cast(pl.Float64).to_numpy()

    def by_gaps(gaps: Array) -> float:
        """Their sum finds a leak that is spread over the columns, and a tree one that is not."""
        return max(separation(gaps.sum(axis=1), labels), joint_separation(gaps, labels))

    neighbours = ends.select("address", "other").unique()
    neighbours = neighbours.join(nodes.select("missing", other="address"), on="other")
    return {
        "row order": separation(labelled["index"].to_numpy().astype(np.float64), labels),
        "missing values": by_gaps(labelled.select(missing).to_numpy().astype(np.float64)),
        "neighbours' missing values": by_gaps(of_each(neighbours, pl.mean("missing"))),
        "edges' missing values": by_gaps(of_each(ends, pl.col(edges.columns).is_null().mean())),
    } | {
        f"edges' {words}": separation(of_each(ends, pl.median(name))[:, 0], labels)
        for name, words in _CIRCUMSTANCES.items()
    }
