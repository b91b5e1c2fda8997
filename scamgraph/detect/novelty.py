"""Whether an account is unlike anything that a model was trained on."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array, squash
from scamgraph.detect.features import EGAT

FEATURES = list(EGAT)
MOST_REFERENCES = 10_000
# However alike the training accounts are, it takes 20 times the value in one feature to be strange.
LEAST_SCALE, LEAST_LIMIT = 1.0, 3.0
USUAL_SHARE, MARGIN = 0.99, 1.5


class Novelty:
    """An account is strange if it lies well further from its nearest training account than
    99% of those lie from theirs."""

    def __init__(self, references: Array, scale: Array, limit: Array) -> None:
        self.references, self.scale, self.limit = references, scale, limit
        self._index = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(references)

    @classmethod
    def fit(cls, accounts: Accounts) -> "Novelty":
        points = squash(accounts.matrix(FEATURES))
        points = np.random.default_rng(0).permutation(points)[:MOST_REFERENCES]
        scale = np.maximum(points.std(axis=0), LEAST_SCALE)
        distances, _ = NearestNeighbors(n_neighbors=1).fit(points / scale).kneighbors()
        limit = max(MARGIN * float(np.quantile(distances, USUAL_SHARE)), LEAST_LIMIT)
        return cls(points / scale, scale, np.array(limit))

    def arrays(self) -> dict[str, Array]:
        return {"references": self.references, "scale": self.scale, "limit": self.limit}

    def strangest(self, accounts: Accounts) -> list[str | None]:
        """For a strange account, the feature in which it differs most from its nearest."""
        points = squash(accounts.matrix(FEATURES)) / self.scale
        distances, nearest = self._index.kneighbors(points)
        worst = np.abs(points - self.references[nearest[:, 0]]).argmax(axis=1)
        strange = distances[:, 0] > self.limit
        return [FEATURES[each] if far else None for each, far in zip(worst, strange, strict=True)]
