"""The probability of each step of a walk: equations 2-14 of Aparecium, and its baselines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scamgraph.detect.arrays import Array, Groups, ratio
from scamgraph.detect.embedding.settings import Bias, EmbedSettings
from scamgraph.detect.features.aparecium import balance_swing
from scamgraph.detect.ledger import DAY, Ledger

APARECIUM_ALPHA, TRANS2VEC_ALPHA = 0.9, 0.5


@dataclass(frozen=True)
class Transitions:
    """Node `v` steps to `targets[offsets[v]:offsets[v + 1]]`, which are in order."""

    offsets: Array
    targets: Array
    probabilities: Array


class Steps:
    """The pairs (v, n) that a walk can cross, from a ledger whose parties are its accounts."""

    def __init__(self, ledger: Ledger, directed: bool, scams: Array) -> None:
        self.ledger = ledger
        self.scams = scams
        self.payments = ledger.sent if directed else ledger
        self.pairs, self.place = self.payments.split(self.payments["party"])
        self.targets = np.empty(len(self.pairs.owner), np.int32)
        self.targets[self.place] = self.payments["party"]

    def normalised(self, weights: Array) -> Array:
        """Each pair's share of its node's total; zero where the paper would divide by zero."""
        return ratio(weights, self.pairs.sum(weights)[self.pairs.owner], 0.0)

    @cached_property
    def last_times(self) -> Array:
        times = np.zeros(len(self.targets), np.int64)
        np.maximum.at(times, self.place, self.payments["time"])
        return times

    def in_out(self) -> Array:
        """Equations 2 and 3."""
        sent = self.ledger.sum(self.ledger["outgoing"])
        received = self.ledger.count - sent
        imbalance = np.maximum(sent, received) / np.maximum(np.minimum(sent, received), 1)
        return self.normalised(imbalance[self.targets])

    def maliciousness(self) -> Array:
        """Equations 4 and 5."""
        beside_scam = self.ledger.sum(self.scams[self.ledger["party"]]) > 0
        return self.normalised(np.where(self.scams, 2.0, beside_scam)[self.targets])

    def amount(self) -> Array:
        """Equation 7."""
        return self.normalised(np.bincount(self.place, self.payments["ether"]))

    def count(self) -> Array:
        """Equation 8."""
        return self.normalised(np.bincount(self.place))

    def timestamp(self) -> Array:
        """Equation 10. A pair's timestamp is that of its last payment."""
        ledger = self.ledger
        low, high = (ledger.at(ledger["time"], (ledger.count - odd) // 2) for odd in (1, 0))
        middle = (low + high) / 2  # the median, of rows that are already in order
        distance = np.abs(self.last_times - middle[self.pairs.owner])
        total = self.pairs.sum(distance)[self.pairs.owner]
        return ratio(total - distance, total, 0.0)

    def naughty(self) -> Array:
        """Equations 11 and 12."""
        swing = balance_swing(self.ledger, self.ledger.balances(fees=False))
        return self.normalised(swing[self.targets])

    def alone(self, bias: Bias) -> Array:
        weights: Array = getattr(self, bias.replace("-", "_"))()
        return weights


def transitions(ledger: Ledger, scams: Array, settings: EmbedSettings) -> Transitions:
    """`scams` marks the nodes whose label the walk may read."""
    if settings.method == "aparecium":
        # The paper's period t: each node is described by the year from its first payment.
        ledger = ledger.where(ledger.age < settings.days * DAY)
    steps = Steps(ledger, settings.directed, scams)
    weights = _weights(steps, settings)
    return Transitions(
        np.append(steps.pairs.start, len(weights)),
        steps.targets,
        steps.normalised(_uniform_if_all_zero(steps.pairs, weights)),
    )


def _weights(steps: Steps, settings: EmbedSettings) -> Array:
    if settings.method == "trans2vec":
        time_step = np.unique(steps.last_times, return_inverse=True)[1] + 1
        alpha = TRANS2VEC_ALPHA if settings.alpha is None else settings.alpha
        return _blend(steps.amount(), steps.normalised(time_step), alpha)
    if settings.method != "aparecium":
        return np.ones(len(steps.targets))
    if settings.bias:
        return steps.alone(settings.bias)
    alpha = APARECIUM_ALPHA if settings.alpha is None else settings.alpha
    weights = _blend(steps.in_out(), steps.maliciousness(), alpha)  # equation 6
    weights += _blend(steps.amount(), steps.count(), settings.beta)  # equation 9
    weights += _blend(steps.timestamp(), steps.naughty(), settings.gamma)  # equations 13 and 14
    return weights


def _blend(first: Array, second: Array, balance: float) -> Array:
    result: Array = first**balance * second ** (1 - balance)
    return result


def _uniform_if_all_zero(pairs: Groups, weights: Array) -> Array:
    return np.where(pairs.sum(weights)[pairs.owner] > 0, weights, 1.0)
