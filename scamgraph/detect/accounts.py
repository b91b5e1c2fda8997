"""A set of accounts with their histories and features: the input of every model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from scamgraph.detect.arrays import Array
from scamgraph.detect.dollars import DollarLedger
from scamgraph.detect.features import (
    BEHAVIOUR,
    BEHAVIOUR_IN_DOLLARS,
    EGAT,
    EGAT_IN_DOLLARS,
    Glossary,
    feature_frame,
)
from scamgraph.detect.ledger import COLUMNS, Ledger, number_parties, touches
from scamgraph.detect.links import payee_links

LEAST_PAYMENTS = 2  # of an account that can be judged
LEAST_EXAMPLES = 10  # accounts of each class, for a model to learn from


@dataclass(frozen=True)
class Accounts:
    """Holds no label, hop, role or vote, so that no model can read how the data was collected.

    All that it says of an account leaves out spam, so that no stranger can change a verdict.
    Amounts are dollars if the histories have a column `usd`, and else ether.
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
        ledger = _ledger(histories, addresses)
        paid, time = ledger.payments, ledger.payments["time"]
        features = feature_frame(ledger, addresses)
        return cls(histories, features, paid.first(time), paid.median(time), frozenset(services))

    def __len__(self) -> int:
        return len(self.features)

    @property
    def addresses(self) -> list[str]:
        return self.features["address"].to_list()

    @property
    def in_dollars(self) -> bool:
        return "usd" in self.histories.columns

    @property
    def in_coins_too(self) -> bool:
        return self.in_dollars and "coin_usd" in self.histories.columns

    @property
    def behaviour(self) -> Glossary:
        return BEHAVIOUR_IN_DOLLARS if self.in_dollars else BEHAVIOUR

    @property
    def glossary(self) -> Glossary:
        return (EGAT_IN_DOLLARS if self.in_dollars else EGAT) | self.behaviour

    @cached_property
    def ledger(self) -> Ledger:
        return _ledger(self.histories, self.addresses)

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

    def until(self, times: Array) -> "Accounts":
        """Each account as it was at its own time."""
        ends = dict(zip(self.addresses, times.tolist(), strict=True))
        end = pl.col("source", "target").replace_strict(ends, default=None, return_dtype=pl.Float64)
        past = self.histories.filter(pl.col("timestamp") <= pl.max_horizontal(end))
        return Accounts.of(past, self.addresses, self.services)


def _ledger(histories: pl.DataFrame, addresses: list[str]) -> Ledger:
    if "usd" in histories.columns:
        return DollarLedger.of(histories, addresses)
    return Ledger.of(histories, addresses).without_spam
