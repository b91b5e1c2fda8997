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
from scamgraph.detect.models.base import Model, Parts, pack, unpack
from scamgraph.detect.models.moves import JUDGES, judge_moves, train_judges
from scamgraph.detect.models.trees import dump_boosters, grow, load_boosters, logits, side_by_side
from scamgraph.detect.splits import random_folds
from scamgraph.detect.variants import early, in_dollar_coins, stretch, younger

TEAM, ROUNDS, LEAVES, BINS = 5, (600, 550), (24, 16), (63, 255)
SAY = (1.0, 2.0)  # of each team in the mean: the second judges better
EXPLAINING_ROUNDS = 100  # the first trees decide most, and explaining one costs 50 predictions
PARAMETERS = {"learning_rate": 0.07, "feature_fraction": 0.2}
VARIANT_WEIGHT = 0.3  # beside the account as it is: its variants tell much the same again
# From few accounts, trees learn the chance traits of single ones unless they are held back.
FEW_ACCOUNTS = 4_000
RESTRAINT = {"lambda_l2": 40.0, "bagging_fraction": 0.6, "bagging_freq": 1}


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
    say: Array
    judges: list[Booster]
    associates: Associates

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        ledger, names = accounts.ledger, [*accounts.behaviour, *accounts.extra]
        variants = [ledger, _partly_in_tokens(early(ledger, self.seed), self.seed)]
        if ledger.in_dollars:
            variants.append(in_dollar_coins(ledger, np.ones(ledger.size, bool)))
        variants.append(_partly_in_tokens(stretch(ledger, self.seed), self.seed + 1))
        in_coins = [each.in_coins() for each in variants]
        self.judges, judged = train_judges(in_coins, labels, self.seed)
        inputs = (
            [_features(accounts, names, each) for each in variants],
            [
                np.hstack([_features(accounts, names, c), j])
                for c, j in zip(in_coins, judged, strict=True)
            ],
        )
        usable = [each.payments.count >= LEAST_PAYMENTS for each in variants]
        usable[0][:] = True
        folds = [fold for team in (0, 1) for fold in random_folds(labels, TEAM, self.seed + team)]
        held_out, self.say = np.empty((2, len(labels))), np.array(SAY)
        shared = PARAMETERS | (RESTRAINT if len(labels) < FEW_ACCOUNTS else {})

        def fit_member(member: int) -> Booster:
            team, (train, test), seed = member // TEAM, folds[member], self.seed + member
            versions, chosen = inputs[team], [train[each[train]] for each in usable]
            if team == 0:
                young = _partly_in_tokens(younger(ledger, seed), seed)
                versions, chosen = [*versions, _features(accounts, names, young)], [*chosen, train]
            rows = np.vstack([each[own] for each, own in zip(versions, chosen, strict=True)])
            weight = np.where(np.arange(len(rows)) < len(train), 1, VARIANT_WEIGHT)
            data = Dataset(rows, labels[np.concatenate(chosen)], weight=weight)
            leaf = int(np.clip(len(train) // 20, 2, 10)) * len(versions)
            own = {"min_data_in_leaf": leaf, "num_leaves": LEAVES[team], "max_bin": BINS[team]}
            booster = grow(data, ROUNDS[team], seed, **own, **shared)
            held_out[team, test] = logits(booster, inputs[team][0][test])
            return booster

        self.members = side_by_side(fit_member, range(2 * TEAM))
        self.associates = Associates.fit(accounts, labels, self._mean(held_out))
        return self._scores(accounts, held_out)

    def predict(self, accounts: Accounts) -> Array:
        names, in_coins = self._names(accounts), accounts.ledger.in_coins()
        judged = judge_moves(self.judges, in_coins)
        second = np.hstack([_features(accounts, names, in_coins), judged])
        inputs = [rows for rows in (accounts.matrix(names), second) for _ in range(TEAM)]
        teams = np.split(np.array(side_by_side(logits, self.members, inputs)), 2)
        return self._scores(accounts, np.mean(teams, axis=1))

    def contributions(self, accounts: Accounts) -> dict[str, Array]:
        names = self._names(accounts)
        shapley = self.members[0].predict(
            accounts.matrix(names), num_iteration=EXPLAINING_ROUNDS, pred_contrib=True
        )
        return dict(zip(names, np.asarray(shapley).T[:-1], strict=True))

    def remarks(self, accounts: Accounts, flagged: Array) -> dict[int, str]:
        return self.associates.remarks(accounts, flagged)

    def dump(self) -> Parts:
        boosters = dump_boosters("trees", self.members) | dump_boosters("judges", self.judges)
        return boosters | {"teams.npz": pack({"say": self.say})} | self.associates.dump()

    def load(self, parts: Parts) -> None:
        self.members = load_boosters("trees", 2 * TEAM, parts)
        self.say = unpack(parts["teams.npz"])["say"]
        self.judges = load_boosters("judges", JUDGES, parts)
        self.associates = Associates.load(parts)

    def _names(self, accounts: Accounts) -> list[str]:
        """The features that it reads. A model from an earlier release knows only the first."""
        known = self.members[0].num_feature() - len(accounts.extra)
        return [*[*accounts.behaviour][:known], *accounts.extra]

    def _mean(self, by_team: Array) -> Array:
        log_odds: Array = np.average(by_team, axis=0, weights=self.say)
        return log_odds

    def _scores(self, accounts: Accounts, by_team: Array) -> Array:
        own = self.associates.score_weight * self._mean(by_team)
        scores: Array = expit(own + self.associates.pushes(accounts))
        return scores


def _features(accounts: Accounts, names: list[str], ledger: Ledger) -> Array:
    """Those of the accounts' own ledger, or of a variant of it."""
    if ledger is not accounts.ledger:
        changed = feature_frame(ledger, accounts.addresses).get_columns()
        accounts = replace(accounts, features=accounts.features.with_columns(changed))
    return accounts.matrix(names)


def _partly_in_tokens(ledger: Ledger, seed: int) -> Ledger:
    if not ledger.in_dollars:
        return ledger
    return in_dollar_coins(ledger, np.random.default_rng([seed, 1]).random(ledger.size) < 0.5)
