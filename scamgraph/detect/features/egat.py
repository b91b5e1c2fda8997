"""The 13 node features of the EGAT paper (section 3.1.2)."""

from collections.abc import Iterator

import numpy as np

from scamgraph.detect.arrays import ratio
from scamgraph.detect.features.base import Feature, ether, number, seconds
from scamgraph.detect.ledger import Ledger


def egat_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.payments
    yield ether("balance", "ether received less ether sent", paid.sum(paid.flow))
    yield number("in_degree", "number of payments received", paid.received.count)
    yield number("out_degree", "number of payments sent", paid.sent.count)
    yield seconds("lifetime", "time from first to last payment", paid.span)
    mean_gap = ratio(paid.span, np.maximum(paid.count - 1, 0))
    yield seconds("mean_gap", "mean time between payments", mean_gap)
    for name, side in (("received", paid.valued.received), ("sent", paid.valued.sent)):
        amounts = side.value
        yield ether(f"{name}_total", f"total {name}", side.sum(amounts))
        yield ether(f"{name}_mean", f"mean amount {name}", side.mean(amounts))
        yield ether(f"{name}_min", f"smallest amount {name}", side.min(amounts))
        yield ether(f"{name}_max", f"largest amount {name}", side.max(amounts))
