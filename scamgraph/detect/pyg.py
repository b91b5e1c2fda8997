"""A graph as one PyTorch Geometric `Data` object, for node classification."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scamgraph.detect.arrays import squash
from scamgraph.detect.ledger import ETHER
from scamgraph.detect.models import require_gnn_extra
from scamgraph.detect.splits import random_folds

if TYPE_CHECKING:
    from torch_geometric.data import Data

UNLABELLED = -1
_EDGE_FEATURES = {
    "amount": pl.col("amount"),
    "is_token": pl.col("asset") != ETHER,
    "is_internal": pl.col("kind") == "internal",
    "fee_gwei": pl.col("gas_used").cast(pl.Float64) * pl.col("gas_price") / 1e9,
}


def to_data(nodes: pl.DataFrame, edges: pl.DataFrame, features: pl.DataFrame) -> "Data":
    """`features` is `account_features`' frame; nodes that it lacks get zeros.

    `x` and `edge_attr` are signed logarithms, and `x` is standardised. `y` is -1 where unlabelled.
    The masks split each class 60/20/20. `star_mask` marks the edges that touch a labelled node:
    on those alone, seeds and controls are seen to equal depth.
    """
    require_gnn_extra("--format pyg")
    import torch
    from torch_geometric.data import Data

    table = nodes.select("address").join(features, on="address", how="left", maintain_order="left")
    x = squash(table.drop("address").to_numpy(order="c").astype(np.float32))
    x -= x.mean(axis=0)
    x /= np.maximum(x.std(axis=0), 1e-3)
    y = nodes["label"].cast(pl.Int64).fill_null(UNLABELLED).to_numpy()
    ends = pl.col("source", "target").cast(pl.Enum(nodes["address"])).to_physical().cast(pl.Int64)
    edge_index = edges.select(ends).to_numpy().T
    attributes = edges.select(**_EDGE_FEATURES).cast(pl.Float64).to_numpy(order="c")
    labelled = np.flatnonzero(y != UNLABELLED)
    fifth = np.full(len(y), UNLABELLED)
    for index, (_, rows) in enumerate(random_folds(y[labelled], 5, seed=0)):
        fifth[labelled[rows]] = index
    return Data(
        x=torch.from_numpy(x),
        y=torch.tensor(y),
        edge_index=torch.tensor(edge_index).contiguous(),
        edge_attr=torch.tensor(squash(attributes), dtype=torch.float32),
        edge_time=torch.tensor(edges["timestamp"].to_numpy()),
        star_mask=torch.tensor((y[edge_index] != UNLABELLED).any(axis=0)),
        train_mask=torch.tensor(np.isin(fifth, [0, 1, 3])),
        val_mask=torch.tensor(fifth == 4),
        test_mask=torch.tensor(fifth == 2),
        address=nodes["address"].to_list(),
        feature_names=table.columns[1:],
        edge_feature_names=list(_EDGE_FEATURES),
    )


def save_data(data: "Data", path: Path) -> None:
    import torch

    torch.save(data, path)
