"""A set of accounts with their histories and features: the input of every model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.features import feature_frame
from scamgraph.detect.ledger import COLUMNS, Ledger, number_parties
from scamgraph.detect.links import party_links


@dataclass(frozen=True)
class Accounts:
    """Holds no label, hop, role or vote, so that no model can read how the data was collected."""

    histories: pl.DataFrame
    features: pl.DataFrame
    started: Array

    @classmethod
    def of(cls, histories: pl.DataFrame, addresses: Iterable[str]) -> "Accounts":
        addresses = list(addresses)
        ledger = Ledger.of(histories, addresses)
        started = ledger.payments.first(ledger.payments["time"])
        return cls(histories, feature_frame(ledger, addresses), started)

    def __len__(self) -> int:
        return len(self.features)

    @property
    def addresses(self) -> list[str]:
        return self.features["address"].to_list()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.of(self.histories, self.addresses)

    @cached_property
    def links(self) -> pl.DataFrame:
        parties, _ = number_parties(self.histories)
        return party_links(self.ledger, parties, self.features["address"])

    @property
    def payments(self) -> Array:
        """How many payments each account made or received."""
        return (self.features["in_degree"] + self.features["out_degree"]).to_numpy()

    def matrix(self, names: Sequence[str]) -> Array:
        """The named features, with NaN where one does not apply."""
        return self.features.select(names).to_numpy(order="c").astype(np.float32)

    def stars(self) -> pl.DataFrame:
        """The transfers that touch these accounts: one hop around each, whatever its class."""
        touching = pl.any_horizontal(pl.col("source", "target").is_in(self.addresses))
        return self.histories.filter(touching).select(COLUMNS.names()).cast(COLUMNS)

    def take(self, rows: Array) -> "Accounts":
        """The accounts at these positions, or under this mask."""
        rows = np.arange(len(self))[rows]
        return Accounts(self.histories, self.features[rows], self.started[rows])
