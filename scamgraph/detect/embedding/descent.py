"""Skip-gram's steps of gradient descent, compiled.

It follows word2vec's objective, but takes a stretch of a walk at a time. The stretch shares its
negatives, and word2vec's randomly shrunk window becomes a weight, so each vector is fetched once
for a small dense product, not once for every pair.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit
from numba.extending import register_jitable

from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.simd import CACHE_LINE, add_mix, copy_row, prefetch, squared_length

STRETCH, NEGATIVES_PER_PAIR = 8, 5
# Fewer shared negatives make noisier vectors than word2vec's. Most are those of the stretch before,
# which are still in the cache.
SHARED_NEGATIVES, NEW_NEGATIVES = 32, 8
# Near a hub the nodes of a stretch are alike, so their steps add up and overshoot. Without these
# bounds on a vector's length and on a step, the vectors turn to noise and then to infinity.
LONGEST, LARGEST_MOVE = 5.0, 4.0
MOST_PAIRS = 6.0  # a centre with more, in a wide window, takes a smaller step for each
# Rows are fetched this many stretches early, so a graph that outgrows the cache keeps its pace.
AHEAD = 2


@cache
def kernel(width: int) -> Callable[..., None]:
    """Compiled for one size of vector, so that the inner loops unroll into a few instructions.

    Row 2n of `rows` is node n's vector, and the next is its context. Walk w is
    `visited[ends[w]:ends[w + 1]]`. `visited` and `negatives` run on for `AHEAD` stretches more.
    """

    @njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    def train(
        rows: Array, visited: Array, ends: Array, negatives: Array, window: int, rate: np.float32
    ) -> None:
        # The products run over whole blocks of STRETCH rows. Spare ones have a weight of zero.
        most = SHARED_NEGATIVES + 2 * window + 2 * STRETCH
        vectors, columns = aligned_zeros(STRETCH, width), aligned_zeros(width, STRETCH)
        contexts, places = aligned_zeros(most, width), np.empty(most, np.int64)
        steps, weights = aligned_zeros(most, STRETCH).ravel(), aligned_zeros(most, STRETCH).ravel()
        shape, drawn = (-1, -1, -1), 0
        for walk in range(len(ends) - 1):
            start, end = ends[walk], ends[walk + 1]
            for first in range(start, end if end - start > 1 else start, STRETCH):
                centres, low = min(STRETCH, end - first), max(start, first - window)
                near = min(end, first + centres + window) - low
                count = SHARED_NEGATIVES + near
                if shape != (first - low, centres, near):
                    shape = (first - low, centres, near)
                    _weigh(weights, first - low, centres, near, window, rate)

                reach = np.float32(0)
                for i in range(centres):
                    copy_row(vectors, i, rows, 2 * visited[first + i], width)
                    reach = max(reach, squared_length(vectors, i, width))
                for k in range(width):
                    for i in range(STRETCH):
                        columns[k, i] = vectors[i, k]
                for j in range(SHARED_NEGATIVES):
                    places[j] = 2 * negatives[drawn + j] + 1
                for j in range(near):
                    places[SHARED_NEGATIVES + j] = 2 * visited[low + j] + 1
                drawn += NEW_NEGATIVES

                steps[:] = 0
                for j in range(count):
                    if j < NEW_NEGATIVES:
                        later = drawn + SHARED_NEGATIVES + (AHEAD - 2) * NEW_NEGATIVES + j
                        prefetch(rows, 2 * negatives[later] + 1, width)
                    copy_row(contexts, j, rows, places[j], width)
                    add_mix(steps, j, rows, places[j] * width, 1, columns, 0, width, STRETCH)
                for k in range(count * STRETCH):
                    wanted = np.float32(k >= SHARED_NEGATIVES * STRETCH)
                    steps[k] = weights[k] * (wanted - _sigmoid(steps[k]))
                for j in range(SHARED_NEGATIVES):
                    _damp(steps, j * STRETCH, reach)

                for j in range(count):
                    add_mix(rows, places[j], steps, j * STRETCH, 1, vectors, 0, STRETCH, width)
                for i in range(centres):
                    row, later = 2 * visited[first + i], 2 * visited[first + i + AHEAD * STRETCH]
                    prefetch(rows, later, width)
                    prefetch(rows, later + 1, width)
                    for j in range(0, count, STRETCH):
                        at = j * STRETCH + i
                        add_mix(rows, row, steps, at, STRETCH, contexts, j, STRETCH, width)
                    squared = squared_length(rows, row, width)
                    if squared > LONGEST**2:
                        for k in range(width):
                            rows[row, k] *= np.float32(LONGEST) / np.sqrt(squared)

    return train


@register_jitable
def aligned_zeros(height: int, width: int) -> Array:
    spare = np.zeros(height * width + CACHE_LINE, np.float32)
    start = -np.int64(spare.ctypes.data) % CACHE_LINE // spare.itemsize
    return spare[start : start + height * width].reshape(height, width)


@njit(inline="always", fastmath=True, error_model="numpy")
def _sigmoid(score: np.float32) -> np.float32:
    """With exp(x) as (1 + x/64)^64, which vectorises where a call to exp does not."""
    power = np.float32(1) - min(max(score, np.float32(-8)), np.float32(8)) / np.float32(64)
    for _ in range(6):
        power *= power
    return np.float32(1) / (np.float32(1) + power)


@njit(inline="always", fastmath=True, error_model="numpy")
def _damp(steps: Array, start: int, reach: np.float32) -> None:
    """Scales a negative's steps down, if together they could move a score past `LARGEST_MOVE`."""
    move = np.float32(0)
    for k in range(start, start + STRETCH):
        move -= steps[k] * reach
    if move > LARGEST_MOVE:
        for k in range(start, start + STRETCH):
            steps[k] *= LARGEST_MOVE / move


@njit(cache=True)
def _weigh(
    weights: Array, first: int, centres: int, near: int, window: int, rate: np.float32
) -> None:
    """How much each (negative or context, centre) pair of a stretch counts."""
    weights[:] = 0
    for i in range(centres):
        pairs = 0.0
        for j in range(near):
            pairs += _share(first + i - j, window)
        step = rate * MOST_PAIRS / max(pairs, MOST_PAIRS)
        for j in range(SHARED_NEGATIVES):
            weights[j * STRETCH + i] = step * pairs * NEGATIVES_PER_PAIR / SHARED_NEGATIVES
        for j in range(near):
            weights[(SHARED_NEGATIVES + j) * STRETCH + i] = step * _share(first + i - j, window)


@njit(inline="always")
def _share(offset: int, window: int) -> float:
    """How often word2vec's shrunk window would reach that far."""
    return max(window - abs(offset) + 1, 0) / window if offset else 0.0
