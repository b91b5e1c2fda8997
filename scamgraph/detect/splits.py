"""Which accounts train a model and which test it."""

import numpy as np

from scamgraph.detect.arrays import Array

Fold = tuple[Array, Array]


def random_folds(labels: Array, count: int, seed: int) -> list[Fold]:
    """Stratified folds: every account is tested once."""
    part = _deal(labels, np.random.default_rng(seed).random(len(labels)), count)
    return [(np.flatnonzero(part != each), np.flatnonzero(part == each)) for each in range(count)]


def time_folds(labels: Array, started: Array, count: int) -> list[Fold]:
    """Each class's later half, in periods: a fold trains on all that began before its own."""
    part = _deal(labels, started, 2 * count)
    periods = range(count, 2 * count)
    return [(np.flatnonzero(part < each), np.flatnonzero(part == each)) for each in periods]


def _deal(labels: Array, order: Array, count: int) -> Array:
    """Cut each class, sorted by `order`, into `count` equal parts."""
    part = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        part[rows[np.argsort(order[rows], kind="stable")]] = (
            np.arange(len(rows)) * count // len(rows)
        )
    return part
