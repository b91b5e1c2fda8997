"""Aparecium's five risk points and address type for one account."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from scamgraph.detect.features.aparecium import ADDRESS_TYPES, address_types, risk_features
from scamgraph.detect.ledger import Ledger


@dataclass(frozen=True)
class RiskDay:
    """A point of the paper's daily curves. Balances are in ETH."""

    day: date  # in UTC
    payments: int
    peak_balance: float
    final_balance: float
    balance_swing: float  # equation 11, for this day alone


@dataclass(frozen=True)
class RiskProfile:
    points: dict[str, float]  # in seconds, ETH and payments; balances are net of known fees
    described: dict[str, str]  # the same for people, as in {"active span": "3 days"}
    address_type: str  # the pattern that it resembles, which is no verdict
    daily: list[RiskDay]


def risk_profile(history: pl.DataFrame, address: str) -> RiskProfile | None:
    """None for an account that has made and received no payment."""
    ledger = Ledger.of(history, [address])
    features = list(risk_features(ledger))
    (index,) = address_types({each.name: each.values for each in features})
    if np.isnan(index):
        return None
    return RiskProfile(
        {each.name: float(each.values[0]) for each in features},
        {each.phrase: each.unit.show(_without_noise(each.values[0])) for each in features},
        ADDRESS_TYPES[int(index)],
        _daily(ledger),
    )


def _daily(ledger: Ledger) -> list[RiskDay]:
    after = ledger.balances(fees=True).round(9) + 0.0  # which leaves no negative zero
    rows = ledger.rows.select("paid", day=pl.from_epoch("time").dt.date(), after=after)
    rows = rows.with_columns(before=pl.col("after").shift(fill_value=0))
    high, low = (
        pl.max_horizontal("before", "after").max(),
        pl.min_horizontal("before", "after").min(),
    )
    days = rows.group_by("day", maintain_order=True).agg(
        payments=pl.sum("paid"),
        peak_balance=high,
        final_balance=pl.last("after"),
        balance_swing=(high - low) / pl.sum("paid"),
    )
    return [RiskDay(**day) for day in days.filter(pl.col("payments") > 0).to_dicts()]


def _without_noise(value: float) -> float:
    """Balances are summed as floats, so an emptied account's may be a hair above or below 0."""
    return value if abs(value) >= 1e-9 else 0.0
