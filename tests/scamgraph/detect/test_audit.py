"""Leaks that are planted in a made-up training set."""

import numpy as np
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.splits import Split
from scamgraph.detect.training_set import build_training_set
from tests.scamgraph.detect.made_up import population

HISTORIES, LABELS = population(60)
HISTORIES = HISTORIES.with_columns(gas_used=21_000, gas_price=10**9)
# Only the scams of a population, which all behave alike, with every other one called ordinary.
ALIKE = {a: n % 2 for n, a in enumerate(a for a, is_scam in LABELS.items() if is_scam)}
CALLED_SCAMS = [account for account, label in ALIKE.items() if label]


def audit(histories):
    accounts, labels = Accounts.of(histories, ALIKE), np.array([*ALIKE.values()])
    return build_training_set(accounts, labels, histories, Split(), 0).audit


def test_a_set_without_a_leak_passes():
    assert max(audit(HISTORIES).values()) < 0.75  # chance is 0.5 ±0.08


def test_a_leak_in_the_nodes_is_found_though_their_empty_cells_are_filled():
    only_receipts = HISTORIES.filter(~pl.col("source").is_in(CALLED_SCAMS))
    assert audit(only_receipts)["missing values"] > 0.95


def test_a_leak_in_the_edges_is_found():
    of_scam = pl.any_horizontal(pl.col("source", "target").is_in(CALLED_SCAMS))
    no_gas = audit(HISTORIES.with_columns(gas_used=pl.when(~of_scam).then("gas_used")))
    assert no_gas["edges' missing values"] > 0.95 > no_gas["missing values"]
    dear_gas = audit(HISTORIES.with_columns(gas_price=pl.col("gas_price") * (1 + of_scam)))
    assert dear_gas["edges' gas prices"] > 0.95 > dear_gas["edges' missing values"]
