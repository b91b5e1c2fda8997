"""Where Aparecium's walks put a graph's addresses, and how near that is to the known scams."""

from collections.abc import Collection

import numpy as np
from sklearn.preprocessing import normalize

from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.ranking.facts import TrailFacts

_NEAREST = (1, 3, 10)
_CELLS_AT_ONCE = 2**23


def embed_trail(facts: TrailFacts, settings: EmbedSettings, guides: Collection[int]) -> Array:
    """A vector for each address; zeros for one with no edge. Equation 4 reads only `guides`."""
    vectors = np.zeros((len(facts.nodes), settings.dimensions), np.float32)
    vectors[facts.places_of_payments] = facts.payments.embed(
        settings, [facts.addresses[each] for each in guides]
    )
    return vectors


def closeness(vectors: Array, scams: Array) -> tuple[Array, Array]:
    """Each address's mean cosine to the nearest few scams, and which is the nearest.

    A scam is not its own neighbour, so that it looks as it would if it were unknown.
    """
    units = normalize(vectors)
    near, nearest = [], []
    pieces = -(-len(units) * len(scams) // _CELLS_AT_ONCE)
    for rows in np.array_split(np.arange(len(units)), pieces):
        cosines = np.where(rows[:, None] == scams, -1, units[rows] @ units[scams].T)
        nearest.append(scams[cosines.argmax(axis=1)])
        cosines.sort(axis=1)
        means = [cosines[:, -few:].mean(axis=1) for few in _NEAREST if few < len(scams)]
        near.append(np.reshape(means, (len(means), len(rows))).T)
    return np.vstack(near), np.concatenate(nearest)
