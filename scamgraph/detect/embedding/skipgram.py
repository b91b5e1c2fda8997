"""Skip-gram with negative sampling: its vectors, and what each batch of walks teaches them."""

import numpy as np
from numba import njit

from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.descent import (
    AHEAD,
    NEW_NEGATIVES,
    SHARED_NEGATIVES,
    STRETCH,
    aligned_zeros,
    kernel,
)
from scamgraph.detect.embedding.sampling import END, STRIDE, chance, scramble

# One pass over the paper's short walks is little training. So the rate starts at nearly three
# times word2vec's and falls late, and the vectors start with a quarter of its noise. At 0.05 a
# million nodes do not settle in time.
FIRST_RATE, LAST_RATE, FIRST_SPREAD = 0.07, 0.0001, 0.25
NOISE_POWER, SUBSAMPLE = 0.75, 1e-3
NOISE_PER_NODE, LEAST_NOISE = 16, 2**16


class SkipGram:
    def __init__(self, visits: Array, dimensions: int, window: int, seed: int) -> None:
        """`visits` estimates how often walks pass each node, and is above zero."""
        nodes, random = len(visits), np.random.default_rng(seed)
        self.rows = aligned_zeros(2 * nodes, dimensions)
        self.vectors = self.rows[::2]
        uniform = random.random((nodes, dimensions), np.float32)
        self.vectors[:] = (uniform * 2 - 1) * FIRST_SPREAD / dimensions
        # Shuffled once, so that a batch reads its negatives in a row.
        self.noise = in_proportion(visits**NOISE_POWER, max(NOISE_PER_NODE * nodes, LEAST_NOISE))
        random.shuffle(self.noise)
        rarity = max(SUBSAMPLE, 1 / nodes) * visits.sum() / visits
        self.keep = (np.sqrt(rarity) + rarity).astype(np.float32)
        self.window = window
        self.kernel = kernel(dimensions)

    def train(self, walks: Array, progress: float, key: int) -> None:
        """Learn from walks. Threads may call this at once: they share vectors without locks."""
        rate = np.float32(FIRST_RATE + (LAST_RATE - FIRST_RATE) * progress**2)
        visited, ends = _subsample(walks, self.keep, np.uint64(key))
        stretches = (-(-np.diff(ends) // STRETCH)).sum() + AHEAD
        places = key % len(self.noise) + np.arange(stretches * NEW_NEGATIVES + SHARED_NEGATIVES)
        negatives = self.noise.take(places, mode="wrap")
        self.kernel(self.rows, visited, ends, negatives, self.window, rate)


def in_proportion(weights: Array, size: int) -> Array:
    """`size` node numbers, each as often as its share of the weights asks, to within one."""
    ends = np.rint(np.cumsum(weights) * (size / weights.sum())).astype(np.int64)
    return np.repeat(np.arange(len(weights), dtype=np.int32), np.diff(ends, prepend=0))


@njit(cache=True, nogil=True)
def _subsample(walks: Array, keep: Array, key: np.uint64) -> tuple[Array, Array]:
    """The walks end to end, less some visits to hubs, and their bounds."""
    visited = np.zeros(walks.size + AHEAD * STRETCH, np.int32)
    ends = np.zeros(len(walks) + 1, np.int64)
    state, end = scramble(~key), 0
    for walk in range(len(walks)):
        for step in range(walks.shape[1]):
            state += STRIDE
            node = walks[walk, step]
            if node != END and chance(scramble(state)) < keep[node]:
                visited[end] = node
                end += 1
        ends[walk + 1] = end
    return visited, ends
