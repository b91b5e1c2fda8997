"""The default model: gradient-boosted trees on the behaviour features."""

import numpy as np
from lightgbm import Booster, Dataset
from scipy.special import expit

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.features import BEHAVIOUR, feature_frame
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.associates import Associates
from scamgraph.detect.models.base import Model, Parts
from scamgraph.detect.models.moves import JUDGES, judge_moves, train_judges
from scamgraph.detect.models.trees import dump_boosters, grow, load_boosters, logits, side_by_side
from scamgraph.detect.splits import random_folds

FEATURES = list(BEHAVIOUR)
TEAM, ROUNDS, BINS = 5, (600, 400), (63, 255)
EXPLAINING_ROUNDS = 100  # the first trees decide most, and explaining one costs 50 predictions
YOUNG_SHARES, YOUNG_ROWS = (0.3, 0.95), 3
DROPPED, PACE_SPREAD = 0.3, 0.6
PARAMETERS = {"learning_rate": 0.07, "num_leaves": 24, "feature_fraction": 0.2}


class BoostedTrees(Model):
    """Two teams of five boosters, each of which leaves out a fifth of the accounts.

    The first team also learns from every account as it looked when younger, since a scam is best
    caught before its history is over. The second also reads how its single transfers were judged.
    What an account's payees say of it is added to their mean.
    """

    members: list[Booster]
    judges: list[Booster]
    associates: Associates

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        ledger = accounts.ledger
        self.judges, judged = train_judges(ledger, labels, self.seed)
        inputs = _inputs(accounts, judged)
        folds = [fold for team in (0, 1) for fold in random_folds(labels, TEAM, self.seed + team)]
        held_out = np.empty((2, len(labels)))

        def fit_member(member: int) -> Booster:
            team, (train, test), seed = member // TEAM, folds[member], self.seed + member
            versions = [inputs[team]]
            if team == 0:
                young = feature_frame(_younger(ledger, seed), accounts.addresses)
                extra = accounts.features.select(accounts.extra).get_columns()
                versions.append(young.select(*FEATURES, *extra).to_numpy())
            rows = np.vstack([version[train] for version in versions])
            data = Dataset(rows, np.tile(labels[train], len(versions)))
            leaf = int(np.clip(len(train) // 20, 2, 10 * len(versions)))
            own = {"min_data_in_leaf": leaf, "max_bin": BINS[team]}
            booster = grow(data, ROUNDS[team], seed, **own, **PARAMETERS)
            held_out[team, test] = logits(booster, inputs[team][test])
            return booster

        self.members = side_by_side(fit_member, range(2 * TEAM))
        self.associates = Associates.fit(accounts, labels, held_out.mean(axis=0))
        return self._scores(accounts, held_out)

    def predict(self, accounts: Accounts) -> Array:
        judged = judge_moves(self.judges, accounts.ledger)
        inputs = [rows for rows in _inputs(accounts, judged) for _ in range(TEAM)]
        return self._scores(accounts, np.array(side_by_side(logits, self.members, inputs)))

    def contributions(self, accounts: Accounts) -> dict[str, Array]:
        shapley = self.members[0].predict(
            accounts.matrix(FEATURES), num_iteration=EXPLAINING_ROUNDS, pred_contrib=True
        )
        return dict(zip(FEATURES, np.asarray(shapley).T[:-1], strict=True))

    def remarks(self, accounts: Accounts, flagged: Array) -> dict[int, str]:
        return self.associates.remarks(accounts, flagged)

    def dump(self) -> Parts:
        boosters = dump_boosters("trees", self.members) | dump_boosters("judges", self.judges)
        return boosters | self.associates.dump()

    def load(self, parts: Parts) -> None:
        self.members = load_boosters("trees", 2 * TEAM, parts)
        self.judges = load_boosters("judges", JUDGES, parts)
        self.associates = Associates.load(parts)

    def _scores(self, accounts: Accounts, log_odds: Array) -> Array:
        scores: Array = expit(log_odds.mean(axis=0) + self.associates.pushes(accounts))
        return scores


def _inputs(accounts: Accounts, judged: Array) -> tuple[Array, Array]:
    """The rows that the first team reads, and those that the second does."""
    behaviour = accounts.matrix([*FEATURES, *accounts.extra])
    return behaviour, np.hstack([behaviour, judged])


def _younger(ledger: Ledger, seed: int) -> Ledger:
    """Each account's history, cut at a random point, with fewer receipts and at another pace."""
    random = np.random.default_rng(seed)
    kept = ledger.count * random.uniform(*YOUNG_SHARES, ledger.size)
    stays = ledger["outgoing"] | (ledger.rank < 2) | (random.random(len(ledger.owner)) > DROPPED)
    young = ledger.where(stays & (ledger.rank < np.maximum(kept, YOUNG_ROWS)[ledger.owner]))
    pace = random.lognormal(0, PACE_SPREAD, ledger.size)[young.owner]
    return Ledger(young.rows.with_columns(time=(young.age * pace).astype(np.int64)), young.size)
