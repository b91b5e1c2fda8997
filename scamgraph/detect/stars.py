"""Each account's star, as the EGAT paper builds it: one edge for each payment."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.features.egat import egat_features
from scamgraph.detect.ledger import Ledger

# A longer history is thinned evenly, which bounds time and memory. Node features use all of it.
MAX_EDGES = 200


@dataclass(frozen=True)
class Star:
    nodes: Array  # EGAT's 13 features; the account itself comes first
    leaves: Array  # for each payment, the node at its other end
    outgoing: Array
    edges: Array  # ether, timestamp and fee


def build_stars(accounts: Accounts) -> list[Star]:
    paid = accounts.ledger.payments
    parties, place = paid.split(paid["party"])
    # A neighbour's features come from the star alone: the same rows, seen from its side.
    mirrored = paid.rows.with_columns(account=pl.Series(place), outgoing=~pl.col("outgoing"))
    neighbours = Ledger(mirrored.sort("account", maintain_order=True), len(parties.owner))
    centres, others = (
        np.column_stack([each.values for each in egat_features(ledger)])
        for ledger in (paid, neighbours)
    )
    edges = np.column_stack([paid["ether"], paid["time"], paid["fee"]])
    outgoing = paid["outgoing"]
    stars = []
    for centre, start, count in zip(centres, paid.start, paid.count, strict=True):
        rows = start + np.linspace(0, count - 1, min(count, MAX_EDGES)).astype(np.int64)
        kept, leaves = np.unique(place[rows], return_inverse=True)
        stars.append(
            Star(np.vstack([centre, others[kept]]), leaves + 1, outgoing[rows], edges[rows])
        )
    return stars
