"""Skip-gram with negative sampling, compiled.

It follows word2vec's objective, but takes a stretch of a walk at a time. The
stretch shares one draw of negatives, and word2vec's randomly shrunk window becomes a weight,
so each vector is fetched once for a small dense product, not once for every pair.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit

from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.sampling import END, STRIDE, alias_tables, chance, draw, scramble
from scamgraph.detect.embedding.simd import add_scaled, dot

# One pass over the paper's short walks is little training. So the rate starts at twice word2vec's
# and falls late, and the vectors start with a quarter of its noise.
FIRST_RATE, LAST_RATE, FIRST_SPREAD = 0.05, 0.0001, 0.25
NEGATIVES_PER_PAIR = 5
NOISE_POWER, SUBSAMPLE = 0.75, 1e-3
STRETCH, SHARED_NEGATIVES = 8, 8
# Near a hub the nodes of a stretch are alike, so their steps add up and overshoot. Without these
# bounds on a vector's length and on a step, the vectors turn to noise and then to infinity.
LONGEST, LARGEST_MOVE = 5.0, 4.0


class SkipGram:
    def __init__(self, visits: Array, dimensions: int, window: int, seed: int) -> None:
        """`visits` estimates how often walks pass each node, and is above zero."""
        nodes = len(visits)
        uniform = np.random.default_rng(seed).random((nodes, dimensions), np.float32)
        self.vectors = (uniform * 2 - 1) * FIRST_SPREAD / dimensions
        self.contexts = np.zeros_like(self.vectors)
        noise = visits**NOISE_POWER
        every = np.arange(nodes, dtype=np.int32)
        self.noise = alias_tables(np.array([0, nodes]), every, noise / noise.sum())
        rarity = max(SUBSAMPLE, 1 / nodes) * visits.sum() / visits
        self.keep = (np.sqrt(rarity) + rarity).astype(np.float32)
        self.window = window
        self.kernel = _kernel(dimensions)

    def train(self, walks: Array, progress: float, key: int) -> None:
        """Learn from walks. Threads may call this at once: they share vectors without locks."""
        rate = np.float32(FIRST_RATE + (LAST_RATE - FIRST_RATE) * progress**2)
        state = np.uint64(key)
        lengths = _subsample(walks, self.keep, state)
        self.kernel(
            self.vectors, self.contexts, self.noise, walks, lengths, self.window, rate, state
        )


@njit(cache=True, nogil=True)
def _subsample(walks: Array, keep: Array, key: np.uint64) -> Array:
    """Drop some visits to hubs, in place, and give the walks' new lengths."""
    lengths = np.zeros(len(walks), np.int64)
    state = scramble(~key)
    for walk in range(len(walks)):
        for node in walks[walk]:
            state += STRIDE
            if node != END and chance(scramble(state)) < keep[node]:
                walks[walk, lengths[walk]] = node
                lengths[walk] += 1
    return lengths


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


@cache
def _kernel(dimensions: int) -> Callable[..., None]:
    """Compiled for one size of vector, so that the inner loops unroll into a few instructions."""

    @njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    def train(
        vectors: Array,
        contexts: Array,
        noise: Array,
        walks: Array,
        lengths: Array,
        window: int,
        rate: np.float32,
        key: np.uint64,
    ) -> None:
        most = STRETCH + 2 * window + SHARED_NEGATIVES
        others = np.empty(most, np.int32)
        changes = np.empty((STRETCH, dimensions), np.float32)
        steps = np.zeros(most * STRETCH, np.float32)
        weights = np.empty(most * STRETCH, np.float32)
        state = scramble(key + STRIDE)
        shape = (-1, -1, -1)
        for walk in range(len(walks)):
            for first in range(0, lengths[walk], STRETCH):
                centres = min(STRETCH, lengths[walk] - first)
                low = max(0, first - window)
                near = min(lengths[walk], first + centres + window) - low
                count = near + SHARED_NEGATIVES
                if shape != (first - low, centres, near):
                    shape = (first - low, centres, near)
                    _weigh(weights, first - low, centres, near, window, rate)
                for j in range(near):
                    others[j] = walks[walk, low + j]
                for j in range(near, count):
                    state += STRIDE
                    others[j] = draw(noise, 0, len(noise), scramble(state))
                for j in range(count):
                    for i in range(centres):
                        score = dot(
                            vectors, walks[walk, first + i], contexts, others[j], dimensions
                        )
                        steps[j * STRETCH + i] = score
                for k in range(count * STRETCH):
                    steps[k] = weights[k] * (np.float32(k < near * STRETCH) - _sigmoid(steps[k]))
                reach = np.float32(0)
                for node in walks[walk, first : first + centres]:
                    reach = max(reach, dot(vectors, node, vectors, node, dimensions))
                for j in range(near, count):
                    _damp(steps, j * STRETCH, reach)
                changes[:] = 0
                for j in range(count):
                    for i in range(centres):
                        add_scaled(
                            changes, i, steps[j * STRETCH + i], contexts, others[j], dimensions
                        )
                for i in range(centres):
                    node = walks[walk, first + i]
                    for j in range(count):
                        add_scaled(
                            contexts, others[j], steps[j * STRETCH + i], vectors, node, dimensions
                        )
                    add_scaled(vectors, node, 1.0, changes, i, dimensions)
                    squared = dot(vectors, node, vectors, node, dimensions)
                    if squared > LONGEST**2:
                        shrink = LONGEST / np.sqrt(squared) - 1
                        add_scaled(vectors, node, shrink, vectors, node, dimensions)

    return train


@njit(cache=True)
def _weigh(
    weights: Array, first: int, centres: int, near: int, window: int, rate: np.float32
) -> None:
    """How much each (context or negative, centre) pair of a stretch counts."""
    weights[:] = 0
    for i in range(centres):
        pairs = 0.0
        for j in range(near):
            distance = abs(first + i - j)
            if 0 < distance <= window:
                share = (window - distance + 1) / window
                weights[j * STRETCH + i] = rate * share
                pairs += share
        for j in range(near, near + SHARED_NEGATIVES):
            weights[j * STRETCH + i] = rate * pairs * NEGATIVES_PER_PAIR / SHARED_NEGATIVES
