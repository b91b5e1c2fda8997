"""Labelled accounts and their neighbours, laid out so that the layout gives no label away."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.audit import audit_layout
from scamgraph.detect.features import FEATURE_NAMES, account_features
from scamgraph.detect.ledger import is_payment, touches
from scamgraph.detect.links import digests
from scamgraph.detect.shortcuts import SHORTCUTS, separation
from scamgraph.detect.splits import Partition, Split, cutoff_at, lack_of, random_folds

PARTS = 5  # one to test on, one to validate on, and the rest to train on


@dataclass(frozen=True)
class TrainingSet:
    nodes: pl.DataFrame  # address, label, split and the features
    edges: pl.DataFrame
    cutoff: float | None
    audit: dict[str, float]


def build_training_set(
    accounts: Accounts, labels: Array, transfers: pl.DataFrame, split: Split, seed: int
) -> TrainingSet:
    """`transfers` are the accounts' histories. Nothing else is read, so a neighbour is known by
    its transfers with them alone, whichever class it touches and whatever the crawl read of it."""
    parts, cutoff = assign_parts(accounts, labels, split, seed)
    used = parts != ""
    accounts, labels, parts = accounts.take(used), labels[used], parts[used]
    classes = pl.DataFrame(
        {"address": accounts.addresses, "label": labels, "split": parts.tolist()}
    )
    is_past = pl.col("timestamp") < (np.inf if cutoff is None else cutoff)
    tested = classes.filter(split="test")["address"].to_list()
    rows = transfers.filter(touches(accounts.addresses), is_past | touches(tested))
    edges = rows.filter(is_payment(rows)).drop("failed").drop_nulls(["source", "target"])
    # Whoever could be met in training is described by what was known at the cutoff.
    early = _ends(edges.filter(is_past)).difference(tested)
    features = pl.concat(
        account_features(known, sorted(addresses))
        for known, addresses in ((rows.filter(is_past), early), (rows, _ends(edges) - early))
    )
    nodes = features.join(classes, on="address", how="left").select(
        "address", "label", "split", *FEATURE_NAMES
    )
    nodes = nodes.sort(digests(nodes["address"]))  # an address's own bytes can be chosen
    behaviour = {name: separation(of(accounts), labels) for name, of in SHORTCUTS.items()}
    audit = {name: round(auc, 3) for name, auc in (audit_layout(nodes, edges) | behaviour).items()}
    return TrainingSet(nodes.with_columns(pl.col(FEATURE_NAMES).fill_null(0)), edges, cutoff, audit)


def assign_parts(
    accounts: Accounts, labels: Array, split: Split, seed: int
) -> tuple[Array, float | None]:
    """For each account train, val, test or nothing; and the cutoff of a split by time."""
    if split.how == "time":
        cutoff = split.cutoff or cutoff_at(accounts, labels, 1 - 1 / PARTS)
        trial = split.at(accounts, labels, cutoff)
        validation = trial.train[random_folds(labels[trial.train], PARTS - 1, seed)[0][1]]
    else:
        first, (_, validation), *_ = split.folds(accounts, labels, PARTS, seed)
        trial = Partition(*first)
    if fault := lack_of(trial, labels):
        raise InputError(f"These labels cannot be split by {split.how}: {fault}.")
    parts = np.full(len(labels), "", object)
    parts[trial.train], parts[validation], parts[trial.test] = "train", "val", "test"
    return parts, trial.cutoff


def _ends(edges: pl.DataFrame) -> set[str]:
    return {*edges["source"], *edges["target"]}
