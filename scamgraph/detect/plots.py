"""An evaluation's two plots, from the scores of all its folds."""

from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

_LIMITS = (-0.02, 1.02)


def plot_precision_recall(scores: pl.DataFrame, title: str, path: Path) -> None:
    figure, axes = _axes(title, "Recall", "Precision")
    for (fold,), rows in scores.sort("fold").group_by("fold", maintain_order=True):
        precision, recall, _ = precision_recall_curve(rows["label"], rows["score"])
        axes.step(recall, precision, where="post", linewidth=0.8, alpha=0.6, label=f"Fold {fold}")
    precision, recall, _ = precision_recall_curve(scores["label"], scores["score"])
    axes.step(recall, precision, where="post", color="black", label="All folds")
    axes.axhline(scores["label"].to_numpy().mean(), color="grey", linestyle="--", label="Chance")
    _save(figure, axes, path)


def plot_calibration(scores: pl.DataFrame, title: str, path: Path) -> None:
    figure, axes = _axes(title, "Mean score, in each tenth of the range", "Share that are scams")
    found, predicted = calibration_curve(scores["label"], scores["score"], n_bins=10)
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", label="Perfect calibration")
    axes.plot(predicted, found, color="black", marker="o", label="All folds")
    _save(figure, axes, path)


def _axes(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5, 4.5), dpi=200, layout="constrained")
    return figure, figure.add_subplot(
        title=title, xlabel=across, ylabel=up, xlim=_LIMITS, ylim=_LIMITS
    )


def _save(figure: Figure, axes: Axes, path: Path) -> None:
    axes.legend(fontsize="small")
    figure.savefig(path, format="png")
