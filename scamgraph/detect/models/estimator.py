"""Any scikit-learn classifier, on the behaviour features and those that the user brought."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array, squash
from scamgraph.detect.splits import random_folds

CALIBRATION_FOLDS = 3


class Estimator:
    """It can be evaluated but not saved, since a model file holds no code."""

    def __init__(self, estimator: Any, seed: int) -> None:
        self.kind, self.seed = type(estimator).__name__, seed
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError("Give a model's name, or a scikit-learn estimator such as SVC().")
        if not any(hasattr(estimator, name) for name in ("predict_proba", "decision_function")):
            raise InputError(
                f"{self.kind} cannot give scores: it has no predict_proba or decision_function."
            )
        self._unfitted = self._fitted = estimator

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        rows, held_out = _rows(accounts), np.empty(len(labels))
        for train, test in random_folds(labels, CALIBRATION_FOLDS, self.seed):
            self._learn(rows[train], labels[train])
            held_out[test] = self._scores(rows[test])
        self._learn(rows, labels)
        return held_out

    def predict(self, accounts: Accounts) -> Array:
        return self._scores(_rows(accounts))

    def _learn(self, rows: Array, labels: Array) -> None:
        try:
            self._fitted = clone(self._unfitted).fit(rows, labels)
        except ValueError as error:
            raise InputError(f"{self.kind} cannot learn from these features: {error}") from error

    def _scores(self, rows: Array) -> Array:
        if hasattr(self._fitted, "predict_proba"):
            scores = np.asarray(self._fitted.predict_proba(rows))[..., 1:]
        else:
            scores = expit(squash(self._fitted.decision_function(rows)))
        if scores.size != len(rows) or np.isnan(scores).any():
            raise InputError(f"{self.kind} cannot give scores: each account needs one number.")
        return scores.ravel().astype(np.float64)


def _rows(accounts: Accounts) -> Array:
    """Most estimators refuse NaN, so a feature that does not apply is 0."""
    return np.nan_to_num(accounts.matrix([*accounts.behaviour, *accounts.extra]))
