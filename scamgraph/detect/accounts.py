"""A set of accounts with their histories and features: the input of every model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.features import feature_frame
from scamgraph.detect.ledger import COLUMNS, Ledger, number_parties, touches
from scamgraph.detect.links import payee_links

LEAST_PAYMENTS = 2  # of an account that can be judged
LEAST_EXAMPLES = 10  # accounts of each class, for a model to learn from


@dataclass(frozen=True)
class Accounts:
    """Holds no label, hop, role or vote, so that no model can read how the data was collected.

    All that it says of an account leaves out spam, so that no stranger can change a verdict.
    """

    histories: pl.DataFrame
    features: pl.DataFrame
    started: Array  # the time of each account's first payment
    active_at: Array  # and of its middle one
    services: frozenset[str] = frozenset()  # to have paid one of these says nothing
    extra: tuple[str, ...] = ()  # the columns of `features` that the user brought

    @classmethod
    def of(
        cls, histories: pl.DataFrame, addresses: Iterable[str], services: Iterable[str] = ()
    ) -> "Accounts":
        addresses = list(addresses)
        ledger = Ledger.of(histories, addresses).without_spam
        paid, time = ledger.payments, ledger.payments["time"]
        features = feature_frame(ledger, addresses)
        return cls(histories, features, paid.first(time), paid.median(time), frozenset(services))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def addresses(self) -> list[str]:
        return self.features["address"].to_list()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.of(self.histories, self.addresses).without_spam

    @cached_property
    def links(self) -> pl.DataFrame:
        parties, _ = number_parties(self.histories)
        links = payee_links(self.ledger, parties, self.features["address"])
        return links.with_columns(service=pl.col("address").is_in(self.services))

    @property
    def payments(self) -> Array:
        """How many payments each account made or received."""
        return (self.features["in_degree"] + self.features["out_degree"]).to_numpy()

    def matrix(self, names: Sequence[str]) -> Array:
        """The named features, with NaN where one does not apply."""
        return self.features.select(names).to_numpy(order="c").astype(np.float32)

    def stars(self) -> pl.DataFrame:
        """The transfers that touch these accounts: one hop around each, whatever its class."""
        return self.histories.filter(touches(self.addresses)).select(COLUMNS.names()).cast(COLUMNS)

    def take(self, rows: Array) -> "Accounts":
        """The accounts at these positions, or under this mask."""
        rows = np.arange(len(self))[rows]
        started, active_at = self.started[rows], self.active_at[rows]
        return replace(self, features=self.features[rows], started=started, active_at=active_at)

    def with_extra(self, columns: pl.DataFrame) -> "Accounts":
        """`columns` has a row for each account, in their order."""
        features = self.features.with_columns(columns.get_columns())
        return replace(self, features=features, extra=tuple(columns.columns))

    def before(self, cutoff: float) -> "Accounts":
        """The same accounts, as they were just before that time."""
        past = self.histories.filter(pl.col("timestamp") < cutoff)
        extra = self.features.select(self.extra)
        return Accounts.of(past, self.addresses, self.services).with_extra(extra)
