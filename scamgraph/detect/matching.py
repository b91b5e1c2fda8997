"""Pairs scams with other accounts that began at about the same time and were about as busy."""

import numpy as np

from scamgraph.detect.accounts import LEAST_PAYMENTS
from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# One unit of distance is 60 days between start dates, or twice as many payments.
CLOSE, TOLERABLE = 1.0, 3.0
START_UNIT = 60 * DAY
UNMATCHED = -1
_EVER, _TOO_THIN = 1e9, 3
# The limits of start and of size in turn, each with whether the two must be of one sort. A model
# sees no date, so an account of another time is a better match than one of another size or sort.
_STAGES = (
    (CLOSE, CLOSE, True),
    (TOLERABLE, CLOSE, True),
    (_EVER, CLOSE, True),
    (TOLERABLE, TOLERABLE, True),
    (CLOSE, CLOSE, False),
    (TOLERABLE, TOLERABLE, False),
)


def profile(started: Array, payments: Array, sent_first: Array, sends: Array) -> Array:
    """A row for each account: its start and its size, in units of distance, and its sort.

    There are three sorts: it never sends, it is paid and then sends, or it sends before it is
    paid. They are too easily told apart, so accounts of one sort are paired where possible.
    One that is too thin to be judged is of a fourth, since it can bound no false alarms.
    """
    size = np.log2(np.maximum(payments, 1))
    sort = np.where(payments < LEAST_PAYMENTS, _TOO_THIN, sent_first + sends)
    return np.column_stack([started / START_UNIT, size, sort])


def match(scams: Array, candidates: Array) -> Array:
    """For each scam's profile, a candidate's row or `UNMATCHED`. The best pairs are made first, so
    that a scam with no close match does not take another's."""
    chosen = np.full(len(scams), UNMATCHED)
    free = np.ones(len(candidates), bool)
    for start, size, of_one_sort in _STAGES if len(candidates) else ():
        limits = np.array([start, size, 0 if of_one_sort else _EVER])
        for scam in np.flatnonzero(chosen == UNMATCHED):
            fit = np.flatnonzero(free & (np.abs(candidates - scams[scam]) <= limits).all(axis=1))
            if len(fit):
                nearest = fit[distance(candidates[fit], scams[scam]).argmin()]
                chosen[scam], free[nearest] = nearest, False
    return chosen


def is_alike(profiles: Array, others: Array) -> Array:
    """Whether they are of one sort and about one size, whenever they began."""
    result: Array = (np.abs(profiles - others)[:, 1:] <= [CLOSE, 0]).all(axis=1)
    return result


def distance(profiles: Array, others: Array) -> Array:
    apart = np.abs(profiles - others)
    result: Array = np.maximum(apart[:, 0], apart[:, 1])
    return result
