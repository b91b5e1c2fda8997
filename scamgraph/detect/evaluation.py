"""Cross-validation of a model, beside the shortcut baselines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.calibration import Calibration
from scamgraph.detect.models import NETWORKS, new_model
from scamgraph.detect.models.base import Model
from scamgraph.detect.models.estimator import Estimator
from scamgraph.detect.shortcuts import SHORTCUTS, separating_shortcuts, shortcut_scores
from scamgraph.detect.splits import Partition, Split, day_of
from scamgraph.detect.variants import EARLY_RECEIPTS, time_of_receipt
from scamgraph.detect.yardstick import Yardstick

FOLDS, SCAM_SHARE = 5, 0.01


@dataclass(frozen=True)
class Figures:
    """Each metric's mean and standard deviation over the folds that can show it, or NaN."""

    mean: dict[str, float]
    spread: dict[str, float]

    @classmethod
    def over(cls, folds: Iterable[dict[str, float]]) -> "Figures":
        folds = list(folds)
        columns = {
            name: [fold[name] for fold in folds if not np.isnan(fold[name])] or [np.nan]
            for name in folds[0]
        }
        return cls(
            {name: float(np.mean(values)) for name, values in columns.items()},
            {name: float(np.std(values, ddof=len(values) > 1)) for name, values in columns.items()},
        )

    def as_dict(self) -> dict[str, Any]:
        mean, spread = (
            {name: None if np.isnan(figure) else figure for name, figure in figures.items()}
            for figures in (self.mean, self.spread)
        )
        return {**mean, "spread": spread}


@dataclass(frozen=True)
class Evaluation:
    model: str
    split: str
    folds: int
    cutoffs: list[str]  # each fold's day, in a split by time
    scams: int
    ordinary: int
    scam_share: float  # at which `precision_at_share` holds
    false_alarms: float  # the bound under which accounts were flagged as suspicious
    figures: Figures
    baselines: dict[str, Figures]
    shortcuts: dict[str, float]  # those for which `train` would refuse these labels
    scores: pl.DataFrame  # address, label, fold, score and suspicious, for each tested account
    left_out: int = 0  # labelled addresses that no fold tested, or that could not be read
    unused: int = 0  # those of them that no fold learned from either
    unfetched: int = 0  # those of them whose history was wanted from a provider
    in_dollars: bool = False

    def as_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "figures"}
        baselines = {name: figures.as_dict() for name, figures in self.baselines.items()}
        return (
            plain
            | self.figures.as_dict()
            | {"baselines": baselines, "scores": self.scores.to_dicts()}
        )


def measure(
    labels: Array, scores: Array, threshold: float = 0.5, scam_share: float = SCAM_SHARE
) -> dict[str, float]:
    """A figure that rests on a rarer event than so few ordinary accounts can show is NaN."""
    flagged, scam = scores >= threshold, labels == 1
    rarest = 1 / ((~scam).sum() + 1)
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
        "recall_at_1pct_fpr": recalls[false_rates <= 0.01].max() if rarest <= 0.01 else np.nan,
        "precision_at_share": caught / (caught + alarm_rate * (1 - scam_share))
        if rarest <= scam_share
        else np.nan,
    }


def new_learner(model: Any, seed: int, walk: dict[str, Any] | None = None) -> Model | Estimator:
    """`model` is a kind's name, or a scikit-learn estimator."""
    return new_model(model, seed, walk) if isinstance(model, str) else Estimator(model, seed)


class Tested(NamedTuple):
    """What one trial made of its test accounts, from its training accounts alone."""

    scores: Array
    threshold: float  # for the best F1
    flagged: Array  # as suspicious
    false_alarms: float
    early: dict[int, Array]  # `flagged` after so many receipts; NaN for one that has fewer


def run_trial(
    model: Model | Estimator,
    accounts: Accounts,
    labels: Array,
    trial: Partition,
    false_alarms: float | None = None,
) -> Tested:
    learners, known = trial.learners(accounts), labels[trial.train]
    tested = accounts.take(trial.test)
    held_out = model.fit(learners, known)
    calibration = Calibration.fit(held_out, known)
    yardstick = Yardstick.fit(learners, known, calibration.probabilities(held_out))
    rate = yardstick.rate(false_alarms)

    def judge(some: Accounts) -> tuple[Array, Array]:
        scores = calibration.probabilities(model.predict(some))
        return scores, yardstick.judge(some, scores, scores >= calibration.threshold, rate)[0]

    early = {number: np.full(len(tested), np.nan) for number in EARLY_RECEIPTS}
    for number in () if accounts.extra else early:  # the user's features cannot be cut short
        times = time_of_receipt(tested.ledger, number)
        if (got := ~np.isnan(times)).any():
            early[number][got] = judge(tested.take(got).until(times[got]))[1]
    scores, flagged = judge(tested)
    return Tested(scores, calibration.threshold, flagged, rate, early)


def _early_figures(early: dict[int, Array], labels: Array) -> dict[str, float]:
    figures = {}
    for number, flagged in early.items():
        for name, label in (("recall", 1), ("false_alarms", 0)):
            own = flagged[(labels == label) & ~np.isnan(flagged)]
            figures[f"{name}_after_{number}_receipts"] = own.mean() if len(own) else np.nan
    return figures


def evaluate(
    accounts: Accounts,
    labels: Array,
    model: Any = "default",
    *,
    split: Split | None = None,
    folds: int = FOLDS,
    scam_share: float = SCAM_SHARE,
    false_alarms: float | None = None,
    seed: int = 0,
    walk: dict[str, Any] | None = None,
    on_fold: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    if not 0 < scam_share < 1:
        raise InputError("--scam-share must lie between 0 and 1, as in 0.01.")
    if accounts.extra and isinstance(model, str) and model in NETWORKS:
        raise InputError(f"The {model} model reads no --features.")
    kind, split = new_learner(model, seed).kind, split or Split()
    trials = split.trials(accounts, labels, folds, seed)
    measured, frames, rates = [], [], []
    baselines: dict[str, list[dict[str, float]]] = {name: [] for name in SHORTCUTS}
    for fold, trial in enumerate(trials):
        on_fold(fold, len(trials))
        found = run_trial(new_learner(model, seed, walk), accounts, labels, trial, false_alarms)
        learners = trial.learners(accounts)
        tested, truth = accounts.take(trial.test), labels[trial.test]
        measured.append(
            measure(truth, found.scores, found.threshold, scam_share)
            | {"scams_flagged": found.flagged[truth == 1].mean()}
            | {"ordinary_flagged": found.flagged[truth == 0].mean()}
            | _early_figures(found.early, truth)
        )
        rates.append(found.false_alarms)
        columns = {
            "label": truth,
            "fold": fold + 1,
            "score": found.scores,
            "suspicious": found.flagged,
        }
        frames.append(pl.DataFrame({"address": tested.addresses, **columns}))
        for name, of in SHORTCUTS.items():
            scores = shortcut_scores(of(learners), labels[trial.train], of(tested))
            baselines[name].append(measure(truth, scores, 0.5, scam_share))
    return Evaluation(
        model=kind,
        split=split.how,
        folds=len(trials),
        cutoffs=[day_of(trial.cutoff) for trial in trials if trial.cutoff is not None],
        scams=int(labels.sum()),
        ordinary=int((labels == 0).sum()),
        scam_share=scam_share,
        false_alarms=max(rates),
        figures=Figures.over(measured),
        baselines={name: Figures.over(each) for name, each in baselines.items()},
        shortcuts=separating_shortcuts(accounts, labels),
        scores=pl.concat(frames).sort("address"),
        left_out=len(labels) - len({row for trial in trials for row in trial.test}),
        unused=len(labels) - len({row for trial in trials for row in (*trial.train, *trial.test)}),
        in_dollars=accounts.in_dollars,
    )
