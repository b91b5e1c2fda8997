"""Alias tables and random walks, compiled.

Randomness is a hash of a counter, so a batch of walks depends on its key alone.
"""

import numpy as np
from numba import njit

from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.transitions import Transitions

END = -1  # fills a walk after a dead end
STRIDE = np.uint64(0x9E3779B97F4A7C15)
_HALF, _LOW = np.uint64(32), np.uint64(0xFFFFFFFF)
_ALWAYS = 2**31 - 1


@njit(inline="always")
def scramble(state: np.uint64) -> np.uint64:
    """SplitMix64's output function; its states lie `STRIDE` apart."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@njit(inline="always")
def chance(bits: np.uint64) -> float:
    return float(bits & _LOW) / 2.0**32


def alias_tables(offsets: Array, outcomes: Array, probabilities: Array) -> Array:
    """A table for each run of `offsets`. A row is a threshold, an outcome and its alias."""
    # Made by NumPy, which asks for huge pages where Numba does not: every read is a random one.
    table = np.empty((len(outcomes), 3), np.int32)
    table[:, 0], table[:, 1], table[:, 2] = _ALWAYS, outcomes, outcomes
    _vose(table, offsets, outcomes, probabilities)
    return table


@njit(cache=True)
def _vose(table: Array, offsets: Array, outcomes: Array, probabilities: Array) -> None:
    mass = np.empty(len(outcomes))
    stacks = np.empty(len(outcomes), np.int64)  # light rows from the front, heavy from the back
    for node in range(len(offsets) - 1):
        start, end = offsets[node], offsets[node + 1]
        light, heavy = start, end
        for row in range(start, end):
            mass[row] = probabilities[row] * (end - start)
            if mass[row] < 1:
                stacks[light] = row
                light += 1
            else:
                heavy -= 1
                stacks[heavy] = row
        while light > start and heavy < end:
            small, large = stacks[light - 1], stacks[heavy]
            table[small, 0], table[small, 2] = int(mass[small] * _ALWAYS), outcomes[large]
            mass[large] -= 1 - mass[small]
            if mass[large] < 1:
                stacks[light - 1] = large
                heavy += 1
            else:
                light -= 1


class Walker:
    """Walks by the given probabilities; with `p` and `q`, reweighted as node2vec does."""

    def __init__(self, steps: Transitions, length: int, p: float = 1, q: float = 1) -> None:
        self.offsets = steps.offsets
        self.table = alias_tables(steps.offsets, steps.targets, steps.probabilities)
        self.length = length
        # Second-order weights are applied by rejection: a table for each edge grows with degree².
        self.acceptance = np.array([1 / p, 1, 1 / q]) / max(1 / p, 1, 1 / q)

    def walk(self, starts: Array, key: int) -> Array:
        """One walk from each start, as rows."""
        walks = np.full((len(starts), self.length), END, np.int32)
        walks[:, 0] = starts
        _walk(self.offsets, self.table, self.acceptance, walks, np.uint64(key))
        return walks


@njit(cache=True, nogil=True)
def _walk(offsets: Array, table: Array, acceptance: Array, walks: Array, key: np.uint64) -> None:
    """Step by step across all walks, in short passes, so that their reads of memory overlap."""
    waiting, rows = np.empty((2, len(walks)), np.int64)
    coins = np.empty(len(walks), np.int32)
    state = scramble(key)
    for step in range(1, walks.shape[1]):
        count = 0
        for walk in range(len(walks)):
            node, waiting[count] = walks[walk, step - 1], walk
            count += node != END and offsets[node] != offsets[node + 1]
        while count:
            for k in range(count):
                node = walks[waiting[k], step - 1]
                state += STRIDE
                bits, degree = scramble(state), np.uint64(offsets[node + 1] - offsets[node])
                rows[k] = offsets[node] + np.int64(((bits >> _HALF) * degree) >> _HALF)
                coins[k] = bits & np.uint64(_ALWAYS)
            for k in range(count):
                walks[waiting[k], step] = table[rows[k], 1 + (coins[k] >= table[rows[k], 0])]
            if step == 1 or acceptance.min() == 1:
                break
            rejected = 0
            for k in range(count):
                walk = waiting[rejected] = waiting[k]
                before, node = walks[walk, step - 2], walks[walk, step - 1]
                state += STRIDE
                distance = _distance(offsets, table, before, walks[walk, step])
                has_choice = offsets[node + 1] - offsets[node] > 1
                rejected += has_choice & (chance(scramble(state)) >= acceptance[distance])
            count = rejected


@njit(forceinline=True)
def _distance(offsets: Array, table: Array, before: int, choice: int) -> int:
    if choice == before:
        return 0
    # A binary search without branches; np.searchsorted on a slice doubles the time of a walk.
    row, left = offsets[before], offsets[before + 1] - offsets[before]
    while left > 1:
        row += (left >> 1) * (table[row + (left >> 1), 1] <= choice)
        left -= left >> 1
    return 1 if table[row, 1] == choice else 2
