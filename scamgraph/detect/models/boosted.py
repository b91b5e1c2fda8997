"""The default model: gradient-boosted trees on behaviour."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.features import BEHAVIOUR, feature_frame
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.base import Model, Parts, pack, unpack
from scamgraph.detect.splits import random_folds

FEATURES = list(BEHAVIOUR)
TEAM, ROUNDS = 5, (400, 600)
EXPLAINING_ROUNDS = 100  # the first trees decide most, and explaining one costs 50 predictions
YOUNG_SHARES, YOUNG_ROWS = (0.3, 0.95), 3
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.07,
    "num_leaves": 24,
    "feature_fraction": 0.2,
    "max_bin_by_feature": [255 if name.startswith("clean_") else 63 for name in FEATURES],
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class BoostedTrees(Model):
    """Two teams of five boosters. Each booster leaves out a fifth of the accounts.

    One team also learns from every account as it looked when younger, which helps where
    behaviour tells the classes apart and hurts where totals do. The left-out accounts decide how
    much each team counts.
    """

    members: list[lightgbm.Booster]
    weights: Array  # of the teams

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        whole = accounts.matrix(FEATURES)
        ledger = Ledger.of(accounts.histories, accounts.addresses)
        folds = [fold for team in (0, 1) for fold in random_folds(labels, TEAM, self.seed + team)]
        held_out = np.empty((2, len(labels)))

        def fit_member(member: int) -> lightgbm.Booster:
            (train, test), seed = folds[member], (self.seed + member) % 2**31
            versions = [whole]
            if member >= TEAM:
                young = feature_frame(_younger(ledger, seed), accounts.addresses)
                versions.append(young.select(FEATURES).to_numpy())
            rows = np.vstack([version[train] for version in versions])
            data = lightgbm.Dataset(rows, np.tile(labels[train], len(versions)))
            leaf = int(np.clip(len(train) // 20, 2, 10 * len(versions)))
            parameters = PARAMETERS | {"min_data_in_leaf": leaf, "seed": seed}
            booster = lightgbm.train(parameters, data, ROUNDS[member // TEAM])
            held_out[member // TEAM, test] = _logits(booster, whole[test])
            return booster

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.members = list(pool.map(fit_member, range(2 * TEAM)))
        trust = np.maximum(LogisticRegression().fit(held_out.T, labels).coef_[0], 1e-6)
        self.weights = trust / trust.sum()
        scores: Array = expit(self.weights @ held_out)
        return scores

    def predict(self, accounts: Accounts) -> Array:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            logits = list(pool.map(_logits, self.members, repeat(accounts.matrix(FEATURES))))
        weighted = np.repeat(self.weights / TEAM, TEAM)[:, None] * logits
        scores: Array = expit(weighted.sum(axis=0))
        return scores

    def contributions(self, accounts: Accounts) -> dict[str, Array]:
        shapley = self.members[TEAM * int(self.weights.argmax())].predict(
            accounts.matrix(FEATURES), num_iteration=EXPLAINING_ROUNDS, pred_contrib=True
        )
        return dict(zip(FEATURES, np.asarray(shapley).T[:-1], strict=True))

    def dump(self) -> Parts:
        return {"teams.npz": pack({"weights": self.weights})} | {
            f"trees-{index}.txt": member.model_to_string().encode()
            for index, member in enumerate(self.members)
        }

    def load(self, parts: Parts) -> None:
        texts = (parts[f"trees-{index}.txt"].decode() for index in range(2 * TEAM))
        self.members = [lightgbm.Booster(model_str=text) for text in texts]
        self.weights = unpack(parts["teams.npz"])["weights"].reshape(2)


def _logits(booster: lightgbm.Booster, rows: Array) -> Array:
    return np.asarray(booster.predict(rows, raw_score=True, num_threads=1))


def _younger(ledger: Ledger, seed: int) -> Ledger:
    """Each account's history, cut at a random point."""
    kept = ledger.count * np.random.default_rng(seed).uniform(*YOUNG_SHARES, ledger.size)
    return ledger.where(ledger.rank < np.maximum(kept, YOUNG_ROWS)[ledger.owner])
