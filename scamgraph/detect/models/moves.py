"""Judges single transfers by what surrounds them, and sums that up for each account.

It sees sequences that a summary of the whole history blurs, such as a stranger's payment that is
swept on within minutes.
"""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from lightgbm import Booster, Dataset

from scamgraph.detect.arrays import Array, ratio
from scamgraph.detect.features.amounts import decimal_places, priceless_places
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.trees import grow, logits, side_by_side
from scamgraph.detect.splits import Fold, random_folds

JUDGES, ROUNDS = 3, 150
MOST_MOVES = 24  # of one account, spread evenly over its history
PARAMETERS = {"learning_rate": 0.12, "num_leaves": 48, "feature_fraction": 0.3, "max_bin": 127}


def train_judges(
    ledgers: Sequence[Ledger], labels: Array, seed: int
) -> tuple[list[Booster], list[Array]]:
    """`ledgers` are variants of the same accounts. For each, this also gives every account's
    summary, from the judge that did not learn from it."""
    moves, described = zip(*map(_describe, ledgers), strict=True)
    rows, owner = np.vstack(described), np.concatenate([each.owner for each in moves])
    weights = np.concatenate([each.count[each.owner] ** -0.5 for each in moves])
    scores = np.zeros(len(rows))

    def train_one(fold: Fold) -> Booster:
        own = np.isin(owner, fold[0])
        data = Dataset(rows[own], labels[owner[own]], weight=weights[own])
        judge = grow(data, ROUNDS, seed, min_data_in_leaf=60, **PARAMETERS)
        scores[~own] = logits(judge, rows[~own])
        return judge

    judges = side_by_side(train_one, random_folds(labels, JUDGES, seed))
    parts = np.split(scores, np.cumsum([*map(len, described)])[:-1])
    return judges, [*map(_summarize, moves, parts)]


def judge_moves(judges: list[Booster], ledger: Ledger) -> Array:
    moves, rows = _describe(ledger)
    return _summarize(moves, np.mean(side_by_side(logits, judges, repeat(rows)), axis=0))


def _summarize(moves: Ledger, scores: Array) -> Array:
    outgoing = moves["outgoing"]
    sides = moves.received.mean(scores[~outgoing]), moves.sent.mean(scores[outgoing])
    overall = (moves.mean, moves.max, moves.min, moves.first, moves.last)
    return np.column_stack([*sides, *(of(scores) for of in overall)])


def _describe(ledger: Ledger) -> tuple[Ledger, Array]:
    """A sample of each account's rows, and their features. Every time in them is relative."""
    outgoing, paid, ether, time = (ledger[name] for name in ("outgoing", "paid", "ether", "time"))
    steady = ledger.steady
    owner, count = ledger.owner, ledger.count[ledger.owner]
    _, party = ledger.split(ledger["party"])
    _, amount = ledger.split(steady)
    is_new = np.zeros(len(party))
    is_new[np.unique(party, return_index=True)[1]] = 1
    places = decimal_places(ether)
    digits = np.minimum(places + np.floor(np.log10(ether + 1e-30)) + 1, 10)
    if ledger.in_dollars:  # only ether's digits are read
        places, digits = np.where(ether > 0, [priceless_places(places, digits), digits], np.nan)
    held = np.nan_to_num(ledger.previous(ledger.balances(fees=False)))
    own = [
        outgoing,
        ledger.value,
        places,
        digits,
        np.bincount(party)[party],
        np.bincount(party, outgoing)[party],
        is_new,
    ]
    columns = [
        *own,
        *map(ledger.previous, own),
        *map(ledger.next, own),
        ledger.gaps,
        ledger.next(ledger.gaps),
        ledger.age,
        ledger.span[owner] - ledger.age,
        ledger.rank,
        count - ledger.rank,
        held,
        ratio(steady, held + 1e-9),
        ratio(steady, ledger.previous(steady)),
        ratio(steady, ledger.next(steady)),
        np.bincount(amount)[amount],
        ledger["failed"],
        ledger.upcoming(time, outgoing & paid) - time,
        time - ledger.latest(time, ~outgoing & paid),
        time - ledger.latest(time, outgoing),
        ledger.mean(is_new * ~outgoing)[owner],
    ]
    kept = ledger.rank * MOST_MOVES // count != (ledger.rank - 1) * MOST_MOVES // count
    return ledger.where(kept), np.column_stack([each[kept] for each in columns]).astype(np.float32)
