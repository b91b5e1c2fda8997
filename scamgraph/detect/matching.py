"""Pairs scams with other accounts that began at about the same time and were about as busy."""

import numpy as np

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# One unit of distance is 60 days between start dates, or twice as many payments.
CLOSE, TOLERABLE = 1.0, 3.0
START_UNIT = 60 * DAY
# An account that sends before it is paid shows only part of its money, which sets it apart from
# one that does not, for a reason that says nothing of scams.
_OTHER_OPENING = 2.5
UNMATCHED = -1


def profile(started: Array, payments: Array, sent_first: Array) -> Array:
    size = np.log2(np.maximum(payments, 1))
    return np.column_stack([started / START_UNIT, size, sent_first * _OTHER_OPENING])


def match(scams: Array, candidates: Array) -> Array:
    """For each scam's profile, a candidate's row or `UNMATCHED`. Close pairs are made first, so
    that a scam with no close match does not take another's."""
    chosen = np.full(len(scams), UNMATCHED)
    free = np.ones(len(candidates), bool)
    for limit in (CLOSE, TOLERABLE) if len(candidates) else ():
        for scam in np.flatnonzero(chosen == UNMATCHED):
            apart = np.where(free, distance(candidates, scams[scam]), np.inf)
            if apart[nearest := int(apart.argmin())] <= limit:
                chosen[scam], free[nearest] = nearest, False
    return chosen


def distance(profiles: Array, others: Array) -> Array:
    apart = np.abs(profiles - others)
    result: Array = apart.max(axis=1)
    return result
