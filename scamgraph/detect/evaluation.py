"""Cross-validation of a model, beside the shortcut baselines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.calibration import Calibration
from scamgraph.detect.models import new_model
from scamgraph.detect.shortcuts import SHORTCUTS, separating_shortcuts, shortcut_scores
from scamgraph.detect.splits import Fold, random_folds, time_folds

SPLITS = ("random", "time")
FOLDS, SCAM_SHARE = 5, 0.01


@dataclass(frozen=True)
class Figures:
    """Each metric's mean over the folds, and its standard deviation."""

    mean: dict[str, float]
    spread: dict[str, float]

    @classmethod
    def over(cls, folds: Iterable[dict[str, float]]) -> "Figures":
        folds = list(folds)
        columns = {name: [fold[name] for fold in folds] for name in folds[0]}
        return cls(
            {name: float(np.mean(values)) for name, values in columns.items()},
            {name: float(np.std(values, ddof=1)) for name, values in columns.items()},
        )

    def as_dict(self) -> dict[str, Any]:
        return {**self.mean, "spread": self.spread}


@dataclass(frozen=True)
class Evaluation:
    model: str
    split: str
    folds: int
    scams: int
    ordinary: int
    scam_share: float  # at which `precision_at_share` holds
    figures: Figures
    baselines: dict[str, Figures]
    shortcuts: dict[str, float]  # those for which `train` would refuse these labels
    left_out: int = 0  # labelled addresses with no whole history, or no payment

    def as_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "figures"}
        baselines = {name: figures.as_dict() for name, figures in self.baselines.items()}
        return plain | self.figures.as_dict() | {"baselines": baselines}


def measure(
    labels: Array, scores: Array, threshold: float = 0.5, scam_share: float = SCAM_SHARE
) -> dict[str, float]:
    flagged, scam = scores >= threshold, labels == 1
    hits, false_alarms = int((flagged & scam).sum()), int((flagged & ~scam).sum())
    recall = hits / scam.sum()
    # Half an alarm is added: none among a few hundred accounts does not show a rate of zero.
    alarm_rate = (false_alarms + 0.5) / ((~scam).sum() + 1)
    false_rates, recalls, _ = roc_curve(labels, scores, drop_intermediate=False)
    caught = recall * scam_share
    return {
        "f1": 2 * hits / (flagged.sum() + scam.sum()),
        "precision": hits / max(flagged.sum(), 1),
        "recall": recall,
        "pr_auc": average_precision_score(labels, scores),
        "roc_auc": roc_auc_score(labels, scores),
        "recall_at_1pct_fpr": recalls[false_rates <= 0.01].max(),
        "precision_at_share": caught / (caught + alarm_rate * (1 - scam_share)),
    }


def fold_scores(
    kind: str, accounts: Accounts, labels: Array, fold: Fold, seed: int
) -> tuple[Array, float]:
    """The test accounts' probabilities and the threshold, from the training labels alone."""
    train, test = fold
    model = new_model(kind, seed)
    calibration = Calibration.fit(model.fit(accounts.take(train), labels[train]), labels[train])
    return calibration.probabilities(model.predict(accounts.take(test))), calibration.threshold


def evaluate(
    accounts: Accounts,
    labels: Array,
    kind: str = "default",
    *,
    split: str = "random",
    folds: int = FOLDS,
    scam_share: float = SCAM_SHARE,
    seed: int = 0,
    on_fold: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    if not 0 < scam_share < 1:
        raise InputError("--scam-share must lie between 0 and 1, as in 0.01.")
    chosen = _folds(accounts, labels, split, folds, seed)
    measured: list[dict[str, float]] = []
    for fold in chosen:
        on_fold(len(measured), folds)
        scores, threshold = fold_scores(kind, accounts, labels, fold, seed)
        measured.append(measure(labels[fold[1]], scores, threshold, scam_share))
    baselines = {
        name: Figures.over(
            measure(
                labels[test], shortcut_scores(of(accounts), labels, train, test), 0.5, scam_share
            )
            for train, test in chosen
        )
        for name, of in SHORTCUTS.items()
    }
    scams = int(labels.sum())
    return Evaluation(
        kind,
        split,
        folds,
        scams,
        len(labels) - scams,
        scam_share,
        Figures.over(measured),
        baselines,
        separating_shortcuts(accounts, labels),
    )


def _folds(accounts: Accounts, labels: Array, split: str, count: int, seed: int) -> list[Fold]:
    if split not in SPLITS:
        raise InputError(f"There is no split {split[:40]!r}; choose from {', '.join(SPLITS)}.")
    most = int(np.bincount(labels).min()) // (2 if split == "time" else 1)
    if not 2 <= count <= most:
        raise InputError(f"--folds must lie between 2 and {most:,} for these labels.")
    if split == "time":
        return time_folds(labels, accounts.started, count)
    return random_folds(labels, count, seed)
