"""Aparecium: a random forest on each account's embedding and raw features."""

import io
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
from scamgraph.detect.models.base import Model, Parts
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

    def __init__(self, kind: str, seed: int, settings: EmbedSettings | None = None) -> None:
        super().__init__(kind, seed)
        self.settings = settings or EmbedSettings(seed=seed)

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        self.known, self.labels = accounts, labels
        learners, hints = self._parts()[0]
        (rows,) = self._describe(PaymentGraph(accounts.stars()), hints, accounts.take(learners))
        grown = forest(self.seed, oob_score=True).fit(rows, labels[learners])
        scores = np.full(len(labels), np.nan)
        scores[learners] = grown.oob_decision_function_[:, 1]
        return scores

    def predict(self, accounts: Accounts) -> Array:
        scores = [
            forest(self.seed).fit(train, labels).predict_proba(test)[:, 1]
            for train, labels, test in self.tables(accounts)
        ]
        mean: Array = np.mean(scores, axis=0)
        return mean

    def tables(self, accounts: Accounts) -> list[tuple[Array, Array, Array]]:
        """For each embedding: the rows to learn from, their labels, and the rows of `accounts`."""
        # A transfer between a known and a new account is in both histories, and counts once.
        known = self.known.stars()
        new = accounts.stars().join(known, on=["source", "target", "timestamp"], how="anti")
        graph = PaymentGraph(pl.concat([known, new]))
        tables = []
        for learners, hints in self._parts():
            train, test = self._describe(graph, hints, self.known.take(learners), accounts)
            tables.append((train, self.labels[learners], test))
        return tables

    def dump(self) -> Parts:
        labels = pl.DataFrame({"address": self.known.addresses, "label": self.labels})
        return {"labels.parquet": _bytes(labels), "stars.parquet": _bytes(self.known.stars())}

    def load(self, parts: Parts) -> None:
        labels = pl.read_parquet(parts["labels.parquet"])
        stars = pl.read_parquet(parts["stars.parquet"], schema=COLUMNS)
        self.known, self.labels = Accounts.of(stars, labels["address"]), labels["label"].to_numpy()

    def _parts(self) -> list[tuple[Array, Array]]:
        if self.settings.reads_labels:
            return random_folds(self.labels, HINT_PARTS, self.seed)
        return [(np.arange(len(self.labels)), np.arange(0))]

    def _describe(self, graph: PaymentGraph, hints: Array, *sets: Accounts) -> list[Array]:
        scams = self.known.take(hints[self.labels[hints] == 1]).addresses
        vectors = graph.frame(graph.embed(self.settings, scams))
        return [
            each.features.select("address", *RAW_FEATURES)
            .join(vectors, on="address", how="left", maintain_order="left")
            .drop("address")
            .fill_null(0)
            .to_numpy()
            for each in sets
        ]


def _bytes(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
