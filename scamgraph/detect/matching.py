"""Pairs scams with other accounts that began at about the same time and were about as busy."""

import numpy as np

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# One unit of distance is 60 days between start dates, or twice as many payments.
CLOSE, TOLERABLE = 1.0, 3.0
START_UNIT = 60 * DAY
# An account that sends before it is paid, or never sends, shows only half of its money's way. It is
# too easily told from one that shows both halves, so such a pair is at best tolerable.
_UNLIKE = 2.5
UNMATCHED = -1


def profile(started: Array, payments: Array, sent_first: Array, sends: Array) -> Array:
    size = np.log2(np.maximum(payments, 1))
    return np.column_stack(
        [started / START_UNIT, size, *(_UNLIKE * each for each in (sent_first, sends))]
    )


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
