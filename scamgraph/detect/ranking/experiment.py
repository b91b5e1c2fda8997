"""Aparecium's main experiment: telling a deep graph's scams from all its other addresses."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from ingest.errors import InputError
from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.evaluation import Figures
from scamgraph.detect.features.aparecium import risk_features
from scamgraph.detect.features.egat import egat_features
from scamgraph.detect.ranking.facts import TrailFacts
from scamgraph.detect.ranking.scores import KnownMasks, score_trail
from scamgraph.detect.ranking.walks import embed_trail
from scamgraph.detect.splits import random_folds

LEAST_OF_A_CLASS = 10
BASELINE_WALKS = ("deepwalk", "node2vec", "trans2vec")
_TREES, _MOST_ROWS_A_TREE, _GUIDE_EVERY = 100, 5_000, 3


@dataclass(frozen=True)
class DeepEvaluation:
    scams: int
    others: int  # unlabelled, and taken for ordinary as the paper does
    seeds_are_scams: bool  # for want of others; the seeds are otherwise left out
    folds: int
    methods: dict[str, Figures]

    def as_dict(self) -> dict[str, object]:
        return vars(self) | {"methods": {n: each.as_dict() for n, each in self.methods.items()}}


def evaluate_trail(
    facts: TrailFacts,
    known: KnownMasks,
    walk: EmbedSettings,
    folds: int,
    on_fold: Callable[[int], None] = lambda _: None,
) -> DeepEvaluation:
    """Each method flags as large a share of a fold as the other folds have scams."""
    has_edges = np.isin(np.arange(len(facts.nodes)), facts.places_of_payments)
    with_seeds = bool((known.scams & has_edges).sum() < LEAST_OF_A_CLASS)
    is_scam = known.scams | (known.seeds & with_seeds)
    tested = np.flatnonzero(has_edges & (with_seeds | ~known.seeds))
    labels = is_scam[tested].astype(int)
    scams, others = int(labels.sum()), int((labels == 0).sum())
    if min(scams, others) < LEAST_OF_A_CLASS:
        raise InputError(
            f"The graph is too small to learn from: {scams:,} of its addresses are known scams "
            f"and {others:,} are not, and it takes {LEAST_OF_A_CLASS} of each. Name more known "
            "scams, or crawl from more seeds."
        )
    if not 2 <= folds <= min(scams, others):
        raise InputError(f"The folds must number between 2 and {min(scams, others):,}.")
    methods = _Methods(facts, known.seeds & (not with_seeds), is_scam, walk)
    measured = defaultdict(list)
    for number, (train, test) in enumerate(random_folds(labels, folds, walk.seed)):
        on_fold(number)
        for name, scores in methods.scores(tested[train], tested[test]):
            measured[name].append(_measure(labels[test], scores, labels[train].mean()))
    figures = {name: Figures.over(each) for name, each in measured.items()}
    return DeepEvaluation(scams, others, with_seeds, folds, figures)


class _Methods:
    def __init__(self, facts: TrailFacts, seeds: Array, is_scam: Array, walk: EmbedSettings):
        """`seeds` are those that are not under test."""
        self._facts, self._seeds, self._is_scam, self._walk = facts, seeds, is_scam, walk
        ledger = facts.payments.ledger
        raw = np.column_stack([f.values for f in (*egat_features(ledger), *risk_features(ledger))])
        self._raw = np.zeros((len(facts.nodes), raw.shape[1]))
        self._raw[facts.places_of_payments] = np.nan_to_num(raw)
        self._baselines = {  # these read no label, so one embedding serves every fold
            name: embed_trail(facts, walk.model_copy(update={"method": name}), [])
            for name in BASELINE_WALKS
        }

    def scores(self, train: Array, test: Array) -> Iterator[tuple[str, Array]]:
        facts, scams = self._facts, train[self._is_scam[train]]
        # The scams that guide the walks teach no forest: their own label shaped their vectors.
        guides = np.random.default_rng(self._walk.seed).permutation(scams)[1::_GUIDE_EVERY]
        vectors = embed_trail(facts, self._walk, [*guides, *np.flatnonzero(self._seeds)])
        learners = np.setdiff1d(train, guides)
        yield "aparecium", self._forest(learners, test, self._raw, vectors)
        yield "vectors alone", self._forest(learners, test, vectors)
        yield "raw features alone", self._forest(train, test, self._raw)
        for name, others in self._baselines.items():
            yield name, self._forest(train, test, self._raw, others)
        if self._seeds.any():
            told = np.isin(np.arange(len(facts.nodes)), scams)
            known = KnownMasks(self._seeds, told, np.zeros_like(told))
            yield "classify", score_trail(facts, known, self._walk).scores[test]
        yield "traced dollars alone", facts.worth[test]

    def _forest(self, train: Array, test: Array, *columns: Array) -> Array:
        rows = np.hstack(columns)
        forest = RandomForestClassifier(
            _TREES, max_samples=min(len(train), _MOST_ROWS_A_TREE), random_state=self._walk.seed
        )
        votes: Array = forest.fit(rows[train], self._is_scam[train]).predict_proba(rows[test])
        return votes[:, 1]


def _measure(labels: Array, scores: Array, share: float) -> dict[str, float]:
    flagged = scores >= np.quantile(scores, 1 - share)
    precision, recall, f1, _ = precision_recall_fscore_support(labels, flagged, average="binary")
    return {
        "f1": f1,
        "precision": precision,
        "recall": recall,
        "pr_auc": average_precision_score(labels, scores),
    }
