"""The two papers' models and comparisons. Needs ../shared and the `gnn` extra; takes long.

`python -m benchmarks.detection_papers [PART ...]` runs some of the parts.
"""

import json
import sys
from collections import defaultdict
from functools import partial
from typing import get_args

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from benchmarks.detection_data import load_named, named, scratch_workspace
from benchmarks.replay import EVERYTHING, LABELS, replay
from scamgraph.detect.arrays import squash
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.embedding.settings import Bias, EmbedSettings
from scamgraph.detect.evaluation import FOLDS, Figures, evaluate, measure
from scamgraph.detect.models import NETWORKS
from scamgraph.detect.models.aparecium import RAW_FEATURES, describe, forest, tables
from scamgraph.detect.splits import random_folds

RAW, VECTORS, BOTH = slice(len(RAW_FEATURES)), slice(len(RAW_FEATURES), None), slice(None)
PAPER_GRAPH_HOPS = 2


def by_forest(columns):
    def classify(train, labels, test):
        return forest(0).fit(train[:, columns], labels).predict_proba(test[:, columns])[:, 1] - 0.5

    return classify


def scaled(estimator):
    return make_pipeline(FunctionTransformer(squash), StandardScaler(), estimator)


def by_margin(estimator):
    return lambda train, labels, test: scaled(estimator).fit(train, labels).decision_function(test)


def by_naive_bayes(train, labels, test):
    return np.diff(scaled(GaussianNB()).fit(train, labels).predict_log_proba(test))[:, 0]


def by_isolation(train, labels, test):
    """A scam is an outlier among the ordinary accounts."""
    return -scaled(IsolationForest(random_state=0)).fit(train[labels == 0]).decision_function(test)


WITH_RAW = {"vectors": by_forest(VECTORS), "forest": by_forest(BOTH)}
CLASSIFIERS = WITH_RAW | {
    "no_embedding": by_forest(RAW),
    "logistic": by_margin(LogisticRegression(max_iter=1_000)),
    "svm": by_margin(SVC()),
    "naive_bayes": by_naive_bayes,
    "isolation": by_isolation,
}


def compare(name, accounts, labels, settings, classifiers) -> dict[str, float]:
    """Each classifier on the same embeddings. A score above zero flags an account."""
    folds, measured = random_folds(labels, FOLDS, 0), defaultdict(list)
    reads_labels = settings.method == "aparecium" and settings.bias in (None, "maliciousness")
    if not reads_labels:  # one embedding serves every fold
        graph = PaymentGraph(accounts.stars())
        (rows,) = describe(graph, settings, [], accounts)
    for train, test in folds:
        if reads_labels:
            found = tables(accounts.take(train), labels[train], accounts.take(test), settings)
        else:
            found = [(rows[train], labels[train], rows[test])]
        for kind, classify in classifiers.items():
            scores = np.mean([classify(*table) for table in found], axis=0)
            measured[kind].append(measure(labels[test], scores, threshold=0))
    figures = {}
    for kind, results in measured.items():
        figures |= named(f"{name}_{kind}", Figures.over(results))
    return figures


def model(kind: str) -> dict[str, float]:
    xblock = load_named("xblock")
    return named(f"xblock_{kind}", evaluate(xblock.accounts, xblock.labels, kind).figures)


def ablations() -> dict[str, float]:
    xblock = load_named("xblock")
    data = xblock.accounts, xblock.labels
    figures = compare("xblock_all_biases", *data, EmbedSettings(), CLASSIFIERS)
    for bias in get_args(Bias):
        figures |= compare(f"xblock_{bias}", *data, EmbedSettings(bias=bias), WITH_RAW)
    for method in ("deepwalk", "node2vec", "trans2vec"):
        figures |= compare(f"xblock_{method}", *data, EmbedSettings(method=method), WITH_RAW)
    return figures


def paper_graph() -> dict[str, float]:
    """Node classification as the paper does it: the seeds against every other node."""
    with (
        replay(*EVERYTHING) as running,
        scratch_workspace(explorer=running.url, label_mirror=LABELS, price_url="none") as workspace,
    ):
        graph = workspace.crawl(preset="paper", kinds="normal", max_hops=PAPER_GRAPH_HOPS)
        assert graph.complete
        result = graph.evaluate()
    figures = {"paper_graph_nodes": result.scams + result.others, "paper_graph_scams": result.scams}
    for method, own in result.methods.items():
        figures |= {f"paper_graph_{method.replace(' ', '_')}_{m}": v for m, v in own.mean.items()}
    return figures


PARTS = {kind: partial(model, kind) for kind in ("aparecium", *NETWORKS)}
PARTS |= {"ablations": ablations, "paper_graph": paper_graph}


def run(parts=PARTS) -> dict[str, float]:
    return {name: value for part in parts for name, value in PARTS[part]().items()}


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1:] or PARTS), indent=2))
