"""Pairs scams with other accounts that began at about the same time and were about as busy."""

import numpy as np

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# One unit of distance is 60 days between start dates, or twice as many payments.
CLOSE, TOLERABLE = 1.0, 3.0
START_UNIT = 60 * DAY
UNMATCHED = -1
# The limits of distance in turn, each with whether the two must be of one sort.
_STAGES = ((CLOSE, True), (2 * CLOSE, True), (CLOSE, False), (TOLERABLE, False))


def profile(started: Array, payments: Array, sent_first: Array, sends: Array) -> Array:
    """A row for each account: its start and its size, in units of distance, and its sort.

    There are three sorts: it never sends, it is paid and then sends, or it sends before it is
    paid. They are too easily told apart, so accounts of one sort are paired where possible.
    """
    size = np.log2(np.maximum(payments, 1))
    return np.column_stack([started / START_UNIT, size, sent_first + sends])


def match(scams: Array, candidates: Array) -> Array:
    """For each scam's profile, a candidate's row or `UNMATCHED`. The best pairs are made first, so
    that a scam with no close match does not take another's."""
    chosen = np.full(len(scams), UNMATCHED)
    free = np.ones(len(candidates), bool)
    for limit, of_one_sort in _STAGES if len(candidates) else ():
        for scam in np.flatnonzero(chosen == UNMATCHED):
            fit = free & is_same_sort(candidates, scams[scam]) if of_one_sort else free
            apart = np.where(fit, distance(candidates, scams[scam]), np.inf)
            if apart[nearest := int(apart.argmin())] <= limit:
                chosen[scam], free[nearest] = nearest, False
    return chosen


def is_same_sort(profiles: Array, others: Array) -> Array:
    result: Array = profiles[:, 2] == others[..., 2]
    return result


def distance(profiles: Array, others: Array) -> Array:
    apart = np.abs(profiles - others)
    result: Array = np.maximum(apart[:, 0], apart[:, 1])
    return result
