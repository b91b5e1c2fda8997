"""Aparecium's five risk points, and the address types that it reads from them.

The paper describes the types in words (its table is a comparison, not a rule), so the limits
below are this project's reading. A type describes a pattern and is no verdict.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from scamgraph.detect.arrays import Array, ratio
from scamgraph.detect.features.base import Feature, ether, number, seconds
from scamgraph.detect.ledger import DAY, Ledger

ADDRESS_TYPES = ("institution", "bandit", "thief", "short-term holder", "tryer", "speculator")
INSTITUTION_DAILY_TRANSFERS = 1_000
INSTITUTION_SPAN = 30 * DAY
CLEARED_SHARE = 0.02
BANDIT_PEAK, BANDIT_DAILY_TRANSFERS = 100.0, 5
THIEF_SWING_SHARE, THIEF_PEAK = 0.05, 1.0
SHORT_SPAN, TRYER_SPAN = 2 * DAY, 120 * DAY


def risk_features(ledger: Ledger) -> Iterator[Feature]:
    paid = ledger.payments
    balance = ledger.balances(fees=True)
    peak = np.maximum(ledger.max(balance), 0)
    days, transfers = paid.tally(paid.age // DAY)
    yield seconds("active_span", "active span", paid.span)
    yield ether("peak_balance", "peak balance", peak)
    yield number("daily_transfers", "most payments in a day", days.max(transfers))
    yield ether("final_balance", "final balance", ledger.last(balance))
    swing = balance_swing(ledger, balance)
    yield ether("balance_swing", "balance range per payment", swing)


def balance_swing(ledger: Ledger, balance: Array) -> Array:
    """Equation 11: (highest balance - lowest balance) / payments."""
    # An account opens empty; a history without internal transfers can appear to dip below that.
    swing = np.maximum(ledger.max(balance), 0) - np.minimum(ledger.min(balance), 0)
    return ratio(swing, ledger.sum(ledger["paid"]))


def address_types(points: Mapping[str, Array]) -> Array:
    """Each account's index into `ADDRESS_TYPES`; NaN for one without payments."""
    span, peak, daily = points["active_span"], points["peak_balance"], points["daily_transfers"]
    cleared = points["final_balance"] <= CLEARED_SHARE * peak
    abrupt = points["balance_swing"] >= THIEF_SWING_SHARE * peak
    rules = [
        (daily >= INSTITUTION_DAILY_TRANSFERS) & (span >= INSTITUTION_SPAN),
        cleared & (peak >= BANDIT_PEAK) & (daily >= BANDIT_DAILY_TRANSFERS),
        cleared & (peak >= THIEF_PEAK) & abrupt & (span > SHORT_SPAN),
        span <= SHORT_SPAN,
        span <= TRYER_SPAN,
        span > TRYER_SPAN,
    ]
    return np.select(rules, list(range(len(rules))), np.nan)
