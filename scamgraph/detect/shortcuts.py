"""Baselines that know one thing about an account. If one does well, the labels are to blame."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.splits import random_folds

SHORTCUTS: dict[str, Callable[[Accounts], Array]] = {
    "start date": lambda accounts: accounts.started,
    "volume": lambda accounts: accounts.features["received_total"].to_numpy(),
    "transfer count": lambda accounts: accounts.payments,
}
REFUSED_AUC = 0.9
_FALSE_LESSONS = {
    "start date": "when an account began",
    "volume": "how much an account received",
}


def shortcut_scores(known: Array, labels: Array, new: Array) -> Array:
    """A few thresholds, not one, so that a class that sits in a narrow band is found too."""
    tree = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=0.03, random_state=0)
    tree.fit(known.reshape(len(known), -1), labels)
    scores: Array = tree.predict_proba(new.reshape(len(new), -1))[:, 1]
    return scores


def separation(values: Array, labels: Array) -> float:
    """How well one value tells the classes apart, as an AUC: 0.5 is chance, and 1 is perfect."""
    known = ~np.isnan(values)
    if not known.any():
        return 0.5
    plain = roc_auc_score(labels, np.where(known, values, np.median(values[known])))
    return float(max(plain, 1 - plain, joint_separation(values, labels)))


def joint_separation(values: Array, labels: Array) -> float:
    """The AUC of a small tree on one or several columns, on accounts that it did not learn from."""
    aucs = [
        roc_auc_score(labels[test], shortcut_scores(values[train], labels[train], values[test]))
        for train, test in random_folds(labels, 5, 0)
    ]
    return float(np.mean(aucs))


def separating_shortcuts(accounts: Accounts, labels: Array) -> dict[str, float]:
    """Start date and volume, with their AUC, where either alone tells the classes apart."""
    found = {name: separation(SHORTCUTS[name](accounts), labels) for name in _FALSE_LESSONS}
    return {name: auc for name, auc in found.items() if auc >= REFUSED_AUC}


def describe_shortcuts(found: dict[str, float]) -> str:
    causes = " and ".join(f"{name} alone (AUC {auc:.2f})" for name, auc in found.items())
    lessons = " and ".join(_FALSE_LESSONS[name] for name in found)
    return (
        f"These classes are told apart by {causes}, so a model would learn {lessons}, not what "
        "a scam does. Choose ordinary accounts like the scams, as `scamgraph controls` does"
    )


def refuse_shortcuts(found: dict[str, float]) -> None:
    if found:
        raise InputError(f"{describe_shortcuts(found)}, or pass --force.")
