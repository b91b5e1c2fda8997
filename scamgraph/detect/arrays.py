"""Array types, and sums and quantiles over runs of rows.

Each result depends on its own group's rows alone and is reduced in row order, so it is the same
to the last bit whatever else is in the batch and however many threads there are.
"""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """`top / bottom`, with `otherwise` where the bottom is zero."""
    result: Array = np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom != 0)
    return result


def squash(values: Array) -> Array:
    """A logarithm that keeps sign and zero, for heavy-tailed features. NaN becomes zero."""
    result: Array = np.nan_to_num(np.sign(values) * np.log1p(np.abs(values)))
    return result


class Groups:
    """Rows sorted by `owner`, a number below `size`. A group without rows gives NaN."""

    def __init__(self, owner: Array, size: int) -> None:
        self.owner = owner
        self.size = size
        self.count = np.bincount(owner, minlength=size)
        self.start = np.cumsum(self.count) - self.count

    def where(self, mask: Array) -> "Groups":
        return Groups(self.owner[mask], self.size)

    @cached_property
    def rank(self) -> Array:
        """Each row's place in its group."""
        result: Array = np.arange(len(self.owner)) - self.start[self.owner]
        return result

    def sum(self, values: Array) -> Array:
        return np.bincount(self.owner, values, self.size).astype(np.float64)

    def mean(self, values: Array) -> Array:
        return ratio(self.sum(values), self.count)

    def deviation(self, values: Array) -> Array:
        result: Array = np.sqrt(self.mean((values - self.mean(values)[self.owner]) ** 2))
        return result

    def max(self, values: Array) -> Array:
        result = np.full(self.size, np.nan)
        filled = self.count > 0
        result[filled] = np.fmax.reduceat(values.astype(np.float64), self.start[filled])
        return result

    def min(self, values: Array) -> Array:
        return -self.max(-values)

    def at(self, values: Array, place: Array | int) -> Array:
        """The value at `place` in each group."""
        result = np.full(self.size, np.nan)
        inside = (place >= 0) & (place < self.count)
        result[inside] = values[(self.start + place)[inside]]
        return result

    def first(self, values: Array) -> Array:
        return self.at(values, 0)

    def last(self, values: Array) -> Array:
        return self.at(values, self.count - 1)

    def order(self, values: Array) -> Array:
        """The rows, each group's sorted by value. Ties keep their places."""
        # Complex numbers sort by both parts at once. np.lexsort would first shuffle the groups.
        pairs = self.owner.astype(np.complex128)
        pairs.imag = values
        return np.argsort(pairs, kind="stable")

    def quantiles(self, values: Array, *levels: float) -> list[Array]:
        """Interpolated quantiles of the values that are not NaN."""
        known = ~np.isnan(values)
        groups, values = self.where(known), values[known]
        ordered = values[groups.order(values)]
        results = []
        for level in levels:
            place = level * (groups.count - 1)
            below = np.floor(place).astype(np.int64)
            low, high = groups.at(ordered, below), groups.at(ordered, np.ceil(place).astype(int))
            results.append(low + (high - low) * (place - below))
        return results

    def median(self, values: Array) -> Array:
        return self.quantiles(values, 0.5)[0]

    def previous(self, values: Array) -> Array:
        """Each row's predecessor in its group."""
        return np.where(self.rank > 0, np.roll(values, 1), np.nan)

    def next(self, values: Array) -> Array:
        """Each row's successor in its group."""
        return np.where(self.rank < self.count[self.owner] - 1, np.roll(values, -1), np.nan)

    def latest(self, values: Array, mask: Array) -> Array:
        """For each row, the value of its group's last masked row up to and including it."""
        row = np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))
        return np.where(row >= self.start[self.owner], values[row], np.nan)

    def upcoming(self, values: Array, mask: Array) -> Array:
        """For each row, the value of its group's first masked row from it on."""
        rows = len(mask)
        row = np.minimum.accumulate(np.where(mask, np.arange(rows), rows)[::-1])[::-1]
        inside = row < (self.start + self.count)[self.owner]
        return np.where(inside, values[np.minimum(row, rows - 1)], np.nan)

    def running_sum(self, values: Array) -> Array:
        frame = pl.DataFrame({"owner": self.owner, "value": values}).set_sorted("owner")
        return frame.select(pl.col("value").cum_sum().over("owner")).to_series().to_numpy()

    def split(self, key: Array) -> tuple["Groups", Array]:
        """Each group's distinct keys, as rows of their own, and each row's place among them."""
        order = self.order(key)
        opens = key[order] != np.roll(key[order], 1)
        opens |= self.rank == 0
        place = np.empty(len(key), np.int64)
        place[order] = np.cumsum(opens) - 1
        return self.where(opens), place
