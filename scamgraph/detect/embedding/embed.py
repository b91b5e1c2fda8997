"""From transfers to a vector for each address."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from ingest.errors import InputError
from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.sampling import END, Walker
from scamgraph.detect.embedding.settings import EmbedSettings
from scamgraph.detect.embedding.skipgram import SkipGram
from scamgraph.detect.embedding.transitions import Transitions, transitions
from scamgraph.detect.ledger import Ledger, is_payment, number_parties

BATCH = 2_048  # walks that exist at one time, for each thread


class PaymentGraph:
    """The addresses that payments connect, in order, and the ledger of them all."""

    def __init__(self, transfers: pl.DataFrame) -> None:
        self.addresses, numbered = number_parties(transfers.filter(is_payment(transfers)))
        if self.addresses.is_empty():
            raise InputError("There are no payments to embed: crawl or import some first.")
        every = pl.int_range(len(self.addresses), eager=True)
        self.ledger = Ledger.of_numbered(numbered, every)

    def transitions(self, settings: EmbedSettings, scams: Collection[str] = ()) -> Transitions:
        return transitions(self.ledger, self.addresses.is_in(list(scams)).to_numpy(), settings)

    def embed(self, settings: EmbedSettings, scams: Collection[str] = ()) -> Array:
        """A row for each address. `scams` are the labels that equation 4 may read."""
        second_order = (settings.p, settings.q) if settings.method == "node2vec" else ()
        walker = Walker(self.transitions(settings, scams), settings.walk_length, *second_order)
        return _learn(walker, len(self.addresses), settings)

    def frame(self, vectors: Array) -> pl.DataFrame:
        """`address`, then `v0`, `v1` and so on."""
        names = [f"v{each}" for each in range(vectors.shape[1])]
        frame = pl.from_numpy(vectors, names, orient="row")
        return frame.insert_column(0, self.addresses.alias("address"))


def _learn(walker: Walker, nodes: int, settings: EmbedSettings) -> Array:
    random = np.random.default_rng(settings.seed)
    order = random.permutation(nodes)
    parts = np.array_split(order, -(-nodes // BATCH))
    batches = settings.walks * len(parts)
    keys = random.integers(2**63, size=(batches, 2)).tolist()
    visits = np.zeros(nodes)
    for starts, (key, _) in zip(parts, keys, strict=False):  # the first round stands for all
        walks = walker.walk(starts, key)
        np.add.at(visits, walks[walks != END], 1.0)
    model = SkipGram(visits, settings.dimensions, settings.window, settings.seed)

    def train(batch: int) -> None:
        walk_key, train_key = keys[batch]
        model.train(walker.walk(parts[batch % len(parts)], walk_key), batch / batches, train_key)

    with ThreadPoolExecutor(settings.threads) as pool:
        list(pool.map(train, range(batches)))
    return model.vectors
