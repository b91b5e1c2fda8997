"""Aparecium's five risk points and address type for one account."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from scamgraph.detect.features.aparecium import ADDRESS_TYPES, address_types, risk_features
from scamgraph.detect.ledger import Ledger


@dataclass(frozen=True)
class RiskProfile:
    points: dict[str, float]  # in seconds, ETH and payments; balances are net of known fees
    described: dict[str, str]  # the same for people, as in {"active span": "3 days"}
    address_type: str  # the pattern that it resembles, which is no verdict


def risk_profile(history: pl.DataFrame, address: str) -> RiskProfile | None:
    """None for an account that has made and received no payment."""
    features = list(risk_features(Ledger.of(history, [address])))
    (index,) = address_types({each.name: each.values for each in features})
    if np.isnan(index):
        return None
    return RiskProfile(
        {each.name: float(each.values[0]) for each in features},
        {each.phrase: each.unit.show(_without_noise(each.values[0])) for each in features},
        ADDRESS_TYPES[int(index)],
    )


def _without_noise(value: float) -> float:
    """Balances are summed as floats, so an emptied account's may be a hair above or below 0."""
    return value if abs(value) >= 1e-9 else 0.0
