"""A graph as one PyTorch Geometric `Data` object, for node classification."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array, squash
from scamgraph.detect.features import FEATURE_NAMES
from scamgraph.detect.splits import random_folds

if TYPE_CHECKING:
    from torch_geometric.data import Data

UNLABELLED = -1
_EDGE_FEATURES = {
    "amount": pl.col("amount"),
    "is_token": pl.col("asset").str.starts_with("0x"),
    "is_internal": pl.col("kind") == "internal",
    "fee_gwei": pl.col("gas_used").cast(pl.Float64) * pl.col("gas_price") / 1e9,
}


def to_data(nodes: pl.DataFrame, edges: pl.DataFrame) -> "Data":
    """Needs the `gnn` extra. `y` is -1 where unlabelled, and an empty feature becomes zero.

    `x` and `edge_attr` are signed logarithms, and `x` is standardised by the training accounts.
    The masks follow the nodes' `split`. `star_mask` marks the edges that touch a labelled node,
    and `edge_train_mask` those that do not touch one to be tested.
    """
    import torch
    from torch_geometric.data import Data

    y = nodes["label"].cast(pl.Int64).fill_null(UNLABELLED).to_numpy()
    ends = pl.col("source", "target").cast(pl.Enum(nodes["address"])).to_physical().cast(pl.Int64)
    edge_index = edges.select(ends).to_numpy().T
    attributes = edges.select(**_EDGE_FEATURES).cast(pl.Float64).to_numpy(order="c")
    parts = nodes["split"].to_numpy() if "split" in nodes else _random_parts(y, edge_index)
    x = squash(nodes.select(FEATURE_NAMES).to_numpy(order="c").astype(np.float32))
    known = x[parts == "train"] if "split" in nodes else x
    spread = known.std(axis=0)
    x = (x - known.mean(axis=0)) / np.where(spread > 1e-3, spread, 1)
    return Data(
        x=torch.from_numpy(x),
        y=torch.tensor(y),
        edge_index=torch.tensor(edge_index).contiguous(),
        edge_attr=torch.tensor(squash(attributes), dtype=torch.float32),
        edge_time=torch.tensor(edges["timestamp"].to_numpy()),
        star_mask=torch.tensor((y[edge_index] != UNLABELLED).any(axis=0)),
        edge_train_mask=torch.tensor((parts != "test")[edge_index].all(axis=0)),
        train_mask=torch.tensor(parts == "train"),
        val_mask=torch.tensor(parts == "val"),
        test_mask=torch.tensor(parts == "test"),
        address=nodes["address"].to_list(),
        feature_names=list(FEATURE_NAMES),
        edge_feature_names=list(_EDGE_FEATURES),
    )


def _random_parts(y: Array, edge_index: Array) -> Array:
    """For a whole graph: its labelled nodes that have an edge, each class split 60/20/20."""
    labelled = np.intersect1d(np.flatnonzero(y != UNLABELLED), edge_index)
    parts = np.full(len(y), "", object)
    names = ("train", "train", "test", "train", "val")
    for name, (_, rows) in zip(names, random_folds(y[labelled], len(names), 0), strict=True):
        parts[labelled[rows]] = name
    return parts


def save_data(data: "Data", path: Path) -> None:
    import torch

    torch.save(data, path)
