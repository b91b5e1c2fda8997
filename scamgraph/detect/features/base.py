"""A feature: a column name, the words for it, and one value for each account."""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple

from scamgraph.detect.arrays import Array, Groups
from scamgraph.detect.ledger import DAY, HOUR


class Unit(Enum):
    NUMBER = "number"
    SHARE = "share"
    ETHER = "ether"
    DOLLARS = "dollars"
    SECONDS = "seconds"

    def show(self, value: float) -> str:
        if self is Unit.SHARE:
            return f"{value:.0%}"
        if self is Unit.SECONDS:
            steps = [(2 * DAY, DAY, "days"), (2 * HOUR, HOUR, "hours"), (120, 60, "minutes")]
            for least, length, name in steps:
                if abs(value) >= least:
                    return f"{value / length:,.0f} {name}"
            return f"{value:.0f} seconds"
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        if self is Unit.DOLLARS:
            return f"${number}"
        return f"{number} ETH" if self is Unit.ETHER else number


class Feature(NamedTuple):
    name: str
    phrase: str
    unit: Unit
    values: Array


def number(name: str, phrase: str, values: Array) -> Feature:
    return Feature(name, phrase, Unit.NUMBER, values)


def share(name: str, of_what: str, values: Array) -> Feature:
    return Feature(name, f"share of {of_what}", Unit.SHARE, values)


def ether(name: str, phrase: str, values: Array) -> Feature:
    return Feature(name, phrase, Unit.ETHER, values)


def seconds(name: str, phrase: str, values: Array) -> Feature:
    return Feature(name, phrase, Unit.SECONDS, values)


_QUANTILES = {
    "min": (0.0, "least"),
    "q25": (0.25, "lower quartile of the"),
    "median": (0.5, "median"),
    "q75": (0.75, "upper quartile of the"),
    "max": (1.0, "greatest"),
}


def spread(
    make: Callable[[str, str, Array], Feature],
    name: str,
    phrase: str,
    groups: Groups,
    values: Array,
    which: str = "min q25 median q75 max",
) -> Iterator[Feature]:
    """A feature for each named quantile of the rows' values."""
    levels, words = zip(*(_QUANTILES[each] for each in which.split()), strict=True)
    quantiles = groups.quantiles(values, *levels)
    for suffix, word, quantile in zip(which.split(), words, quantiles, strict=True):
        yield make(f"{name}_{suffix}", f"{word} {phrase}", quantile)
