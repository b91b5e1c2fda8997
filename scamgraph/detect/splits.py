"""Which accounts train a model and which test it."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from ingest.errors import InputError
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.eras import end_of_era
from scamgraph.detect.ledger import DAY

log = logging.getLogger(__name__)

SPLITS = ("random", "time", "crew")
LEAST_TO_LEARN = 5  # accounts of each class

Fold = tuple[Array, Array]


class Partition(NamedTuple):
    """The positions of the accounts to learn from and to test on."""

    train: Array
    test: Array
    cutoff: float | None = None  # the time at which the training accounts' histories end

    def learners(self, accounts: Accounts) -> Accounts:
        chosen = accounts.take(self.train)
        return chosen if self.cutoff is None else chosen.before(self.cutoff)


@dataclass(frozen=True)
class Split:
    how: str = "random"
    cutoff: float | None = None  # of a split by time; by default there is one for each fold
    listed_at: Mapping[str, float] = field(default_factory=dict)  # when labels became known
    crews: Mapping[str, str] = field(default_factory=dict)  # whoever is not in it works alone

    def __post_init__(self) -> None:
        if self.how not in SPLITS:
            choices = ", ".join(SPLITS)
            raise InputError(f"There is no split {self.how[:40]!r}; choose from {choices}.")
        if self.cutoff is not None and self.how != "time":
            raise InputError("--cutoff goes with --split time.")

    def trials(self, accounts: Accounts, labels: Array, count: int, seed: int) -> list[Partition]:
        """Passes over a fold that lacks a class."""
        most = int(np.bincount(labels).min()) // (2 if self.how == "time" else 1)
        if not 2 <= count <= most:
            raise InputError(f"--folds must lie between 2 and {most:,} for these labels.")
        if self.how != "time":
            trials = [Partition(*fold) for fold in self.folds(accounts, labels, count, seed)]
        elif self.cutoff is not None:
            trials = [self.at(accounts, labels, self.cutoff)]
        else:
            cutoffs = sorted(
                {cutoff_at(accounts, labels, 0.5 + n / 2 / count) for n in range(count)}
            )
            ends = [*cutoffs[1:], np.inf]
            trials = [self.at(accounts, labels, *pair) for pair in zip(cutoffs, ends, strict=True)]
        faults = [fault for trial in trials if (fault := lack_of(trial, labels))]
        if len(faults) == len(trials):
            raise InputError(f"These labels cannot be split by {self.how}: {faults[-1]}.")
        for fault in faults:
            log.warning("A fold is passed over: %s.", fault)
        return [trial for trial in trials if not lack_of(trial, labels)]

    def folds(self, accounts: Accounts, labels: Array, count: int, seed: int) -> list[Fold]:
        """At random or by crew. Every account is tested once."""
        if self.how != "crew":
            return random_folds(labels, count, seed)
        numbers: dict[Hashable, int] = {}
        keys = ((self.crews[a],) if a in self.crews else a for a in accounts.addresses)
        groups = [numbers.setdefault(key, len(numbers)) for key in keys]
        if len(numbers) < count:
            raise InputError(
                f"These accounts make {len(numbers)} crews, too few for {count} folds."
            )
        dealer = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        return list(dealer.split(labels, labels, groups))

    def at(
        self, accounts: Accounts, labels: Array, cutoff: float, end: float = np.inf
    ) -> Partition:
        """Learns from what was known at the cutoff, and tests on those who began from then on."""
        has_begun = accounts.before(cutoff).payments > 0
        listed_at = np.array([self.listed_at.get(each, -np.inf) for each in accounts.addresses])
        is_known = (labels == 0) | (listed_at <= cutoff)
        # Ordinary accounts from long after the last scams would be told from them by their date.
        if (later_scams := ~has_begun & (labels == 1)).any():
            end = min(end, end_of_era(accounts.started[later_scams]))
        is_new = ~has_begun & (accounts.started < end)
        return Partition(np.flatnonzero(has_begun & is_known), np.flatnonzero(is_new), cutoff)


def random_folds(labels: Array, count: int, seed: int) -> list[Fold]:
    """Stratified folds: every account is tested once."""
    order, part = np.random.default_rng(seed).random(len(labels)), np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        part[rows[np.argsort(order[rows], kind="stable")]] = (
            np.arange(len(rows)) * count // len(rows)
        )
    return [(np.flatnonzero(part != each), np.flatnonzero(part == each)) for each in range(count)]


def cutoff_at(accounts: Accounts, labels: Array, share: float) -> float:
    """The start of the day by which this share of the scams had begun."""
    return float(np.quantile(accounts.started[labels == 1], share) // DAY * DAY)


def day_of(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d}"


def lack_of(trial: Partition, labels: Array) -> str | None:
    """What keeps a trial from being run."""
    train, test = (np.bincount(labels[rows], minlength=2) for rows in (trial.train, trial.test))
    if train.min() >= LEAST_TO_LEARN and test.min() >= 1:
        return None
    when = "a fold has" if trial.cutoff is None else f"at {day_of(trial.cutoff)} there are"
    return (
        f"{when} {train[1]:,} known scams and {train[0]:,} ordinary accounts to learn from, "
        f"and {test[1]:,} and {test[0]:,} to test on"
    )
