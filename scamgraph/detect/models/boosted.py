"""The default model: gradient-boosted trees on the behaviour features."""

from dataclasses import replace

import numpy as np
from lightgbm import Booster, Dataset
from scipy.special import expit

from scamgraph.detect.accounts import LEAST_PAYMENTS, Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.features import feature_frame
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.associates import Associates
from scamgraph.detect.models.base import Model, Parts
from scamgraph.detect.models.moves import JUDGES, judge_moves, train_judges
from scamgraph.detect.models.trees import dump_boosters, grow, load_boosters, logits, side_by_side
from scamgraph.detect.splits import random_folds
from scamgraph.detect.variants import early, in_dollar_coins, stretch, younger

TEAM, ROUNDS, BINS = 5, (600, 400), (63, 255)
EXPLAINING_ROUNDS = 100  # the first trees decide most, and explaining one costs 50 predictions
PARAMETERS = {"learning_rate": 0.07, "num_leaves": 24, "feature_fraction": 0.2}


class BoostedTrees(Model):
    """Two teams of five boosters, each of which leaves out a fifth of the accounts.

    The first team reads dollars. The second reads what they bought of the chain's coin, in which
    people also think, and how each single transfer was judged. No booster reads both units, which
    together would tell it the price and so the year.

    Both also learn from every account as it was after its first receipts, since a scam is best
    caught early; as it would look in a dollar coin; and from a short stretch of its life.
    What an account's payees say of it is added to their mean.
    """

    members: list[Booster]
    judges: list[Booster]
    associates: Associates

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        ledger = accounts.ledger
        variants = [ledger, _partly_in_tokens(early(ledger, self.seed), self.seed)]
        if ledger.in_dollars:
            variants.append(in_dollar_coins(ledger, np.ones(ledger.size, bool)))
        variants.append(_partly_in_tokens(stretch(ledger, self.seed), self.seed + 1))
        in_coins = [each.in_coins() for each in variants]
        self.judges, judged = train_judges(in_coins, labels, self.seed)
        inputs = (
            [_behaviour(accounts, each) for each in variants],
            [
                np.hstack([_behaviour(accounts, c), j])
                for c, j in zip(in_coins, judged, strict=True)
            ],
        )
        usable = [each.payments.count >= LEAST_PAYMENTS for each in variants]
        usable[0][:] = True
        folds = [fold for team in (0, 1) for fold in random_folds(labels, TEAM, self.seed + team)]
        held_out = np.empty((2, len(labels)))

        def fit_member(member: int) -> Booster:
            team, (train, test), seed = member // TEAM, folds[member], self.seed + member
            versions, chosen = inputs[team], [train[each[train]] for each in usable]
            if team == 0:
                young = _partly_in_tokens(younger(ledger, seed), seed)
                versions, chosen = [*versions, _behaviour(accounts, young)], [*chosen, train]
            rows = np.vstack([each[own] for each, own in zip(versions, chosen, strict=True)])
            data = Dataset(rows, labels[np.concatenate(chosen)])
            leaf = int(np.clip(len(train) // 20, 2, 10)) * len(versions)
            own = {"min_data_in_leaf": leaf, "max_bin": BINS[team]}
            booster = grow(data, ROUNDS[team], seed, **own, **PARAMETERS)
            held_out[team, test] = logits(booster, inputs[team][0][test])
            return booster

        self.members = side_by_side(fit_member, range(2 * TEAM))
        self.associates = Associates.fit(accounts, labels, held_out.mean(axis=0))
        return self._scores(accounts, held_out)

    def predict(self, accounts: Accounts) -> Array:
        in_coins = accounts.ledger.in_coins()
        second = np.hstack([_behaviour(accounts, in_coins), judge_moves(self.judges, in_coins)])
        inputs = [rows for rows in (_behaviour(accounts), second) for _ in range(TEAM)]
        return self._scores(accounts, np.array(side_by_side(logits, self.members, inputs)))

    def contributions(self, accounts: Accounts) -> dict[str, Array]:
        shapley = self.members[0].predict(
            _behaviour(accounts), num_iteration=EXPLAINING_ROUNDS, pred_contrib=True
        )
        return dict(zip(accounts.behaviour, np.asarray(shapley).T[:-1], strict=True))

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
        own = self.associates.score_weight * log_odds.mean(axis=0)
        scores: Array = expit(own + self.associates.pushes(accounts))
        return scores


def _behaviour(accounts: Accounts, ledger: Ledger | None = None) -> Array:
    """The accounts' features or, given a variant of their ledger, those of that."""
    if ledger is not None and ledger is not accounts.ledger:
        changed = feature_frame(ledger, accounts.addresses).get_columns()
        accounts = replace(accounts, features=accounts.features.with_columns(changed))
    return accounts.matrix([*accounts.behaviour, *accounts.extra])


def _partly_in_tokens(ledger: Ledger, seed: int) -> Ledger:
    if not ledger.in_dollars:
        return ledger
    return in_dollar_coins(ledger, np.random.default_rng([seed, 1]).random(ledger.size) < 0.5)
