"""Aparecium: a random forest on each account's embedding and raw features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.features import EGAT, RISK
from scamgraph.detect.ledger import COLUMNS
from scamgraph.detect.models.base import Model, Parts, parquet
from scamgraph.detect.splits import random_folds

RAW_FEATURES = [*EGAT, *RISK, "address_type"]
HINT_PARTS, TREES = 3, 200


def forest(seed: int, **options: Any) -> RandomForestClassifier:
    return RandomForestClassifier(TREES, random_state=seed, **options)


class Aparecium(Model):
    """An embedding holds only for its own graph. So the model is its training accounts' stars:
    to score others, it adds their stars, embeds again and grows the forest again.

    Equation 4 reads labels. It is given a third of the training labels, and the forest learns
    from the other accounts, whose own labels shaped their vectors no more than a new account's.
    """

    known: Accounts
    labels: Array

    def __init__(self, kind: str, seed: int, walk: Mapping[str, Any] | None = None) -> None:
        super().__init__(kind, seed)
        self.walk = EmbedSettings.checked(**{**(walk or {}), "seed": seed})

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        self.known, self.labels = accounts, labels
        learners, scams = _parts(accounts, labels, self.seed)[0]
        (rows,) = describe(
            PaymentGraph(accounts.stars()), self.walk, scams, accounts.take(learners)
        )
        grown = forest(self.seed, oob_score=True).fit(rows, labels[learners])
        scores = np.full(len(labels), np.nan)
        scores[learners] = grown.oob_decision_function_[:, 1]
        return scores

    def predict(self, accounts: Accounts) -> Array:
        scores = [
            forest(self.seed).fit(train, labels).predict_proba(test)[:, 1]
            for train, labels, test in tables(self.known, self.labels, accounts, self.walk)
        ]
        mean: Array = np.mean(scores, axis=0)
        return mean

    def dump(self) -> Parts:
        labels = pl.DataFrame({"address": self.known.addresses, "label": self.labels})
        return {
            "labels.parquet": parquet(labels),
            "stars.parquet": parquet(self.known.stars()),
            "walk.json": self.walk.model_dump_json().encode(),
        }

    def load(self, parts: Parts) -> None:
        if walk := parts.get("walk.json"):  # an older file has the paper's settings
            self.walk = EmbedSettings.model_validate_json(walk)
        labels = pl.read_parquet(parts["labels.parquet"])
        stars = pl.read_parquet(parts["stars.parquet"], schema=COLUMNS)
        self.known, self.labels = Accounts.of(stars, labels["address"]), labels["label"].to_numpy()


def tables(
    known: Accounts, labels: Array, new: Accounts, settings: EmbedSettings
) -> list[tuple[Array, Array, Array]]:
    """For each embedding: the rows to learn from, their labels, and the rows of `new`."""
    # A transfer between a known and a new account is in both histories, and counts once.
    stars = known.stars()
    added = new.stars().join(stars, on=["source", "target", "timestamp"], how="anti")
    graph = PaymentGraph(pl.concat([stars, added]))
    found = []
    for learners, scams in _parts(known, labels, settings.seed):
        train, test = describe(graph, settings, scams, known.take(learners), new)
        found.append((train, labels[learners], test))
    return found


def describe(
    graph: PaymentGraph, settings: EmbedSettings, scams: list[str], *sets: Accounts
) -> list[Array]:
    """For each set of accounts: their raw features, then their vectors."""
    vectors = graph.frame(graph.embed(settings, scams))
    return [
        each.features.select("address", *RAW_FEATURES, *each.extra)
        .join(vectors, on="address", how="left", maintain_order="left")
        .drop("address")
        .fill_null(0)
        .to_numpy()
        for each in sets
    ]


def _parts(known: Accounts, labels: Array, seed: int) -> list[tuple[Array, list[str]]]:
    """The accounts that a forest learns from, and the scams among the others."""
    return [
        (learners, known.take(hints[labels[hints] == 1]).addresses)
        for learners, hints in random_folds(labels, HINT_PARTS, seed)
    ]
