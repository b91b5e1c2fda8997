"""Judges single transfers by what surrounds them, and sums that up for each account.

It sees sequences that a summary of the whole history blurs, such as a stranger's payment that is
swept on within minutes.
"""

from itertools import repeat

import numpy as np
from lightgbm import Booster, Dataset

from scamgraph.detect.arrays import Array, ratio
from scamgraph.detect.features.amounts import decimal_places
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.trees import grow, logits, side_by_side
from scamgraph.detect.splits import Fold, random_folds

JUDGES, ROUNDS = 3, 150
MOST_MOVES = 24  # of one account, spread evenly over its history
PARAMETERS = {"learning_rate": 0.12, "num_leaves": 48, "feature_fraction": 0.3, "max_bin": 127}


def train_judges(ledger: Ledger, labels: Array, seed: int) -> tuple[list[Booster], Array]:
    """Also gives each account's summary, from the judge that did not learn from it."""
    moves, rows = _describe(ledger)
    weights, scores = moves.count[moves.owner] ** -0.5, np.zeros(len(rows))

    def train_one(fold: Fold) -> Booster:
        own = np.isin(moves.owner, fold[0])
        data = Dataset(rows[own], labels[moves.owner[own]], weight=weights[own])
        judge = grow(data, ROUNDS, seed, min_data_in_leaf=60, **PARAMETERS)
        scores[~own] = logits(judge, rows[~own])
        return judge

    judges = side_by_side(train_one, random_folds(labels, JUDGES, seed))
    return judges, _summarize(moves, scores)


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
    owner, count = ledger.owner, ledger.count[ledger.owner]
    _, party = ledger.split(ledger["party"])
    _, amount = ledger.split(ether)
    is_new = np.zeros(len(party))
    is_new[np.unique(party, return_index=True)[1]] = 1
    places = decimal_places(ether)
    held = np.nan_to_num(ledger.previous(ledger.balances(fees=False)))
    own = [
        outgoing,
        ether,
        places,
        np.minimum(places + np.floor(np.log10(ether + 1e-30)) + 1, 10),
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
        ratio(ether, held + 1e-9),
        ratio(ether, ledger.previous(ether)),
        ratio(ether, ledger.next(ether)),
        np.bincount(amount)[amount],
        ledger["failed"],
        ledger.upcoming(time, outgoing & paid) - time,
        time - ledger.latest(time, ~outgoing & paid),
        time - ledger.latest(time, outgoing),
        ledger.mean(is_new * ~outgoing)[owner],
    ]
    kept = ledger.rank * MOST_MOVES // count != (ledger.rank - 1) * MOST_MOVES // count
    return ledger.where(kept), np.column_stack([each[kept] for each in columns]).astype(np.float32)
