"""The default model: gradient-boosted trees on behaviour."""

import os
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
from scipy.special import expit

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.features import BEHAVIOUR, feature_frame
from scamgraph.detect.ledger import Ledger
from scamgraph.detect.models.base import Model, Parts
from scamgraph.detect.splits import Fold, random_folds

FEATURES = list(BEHAVIOUR)
MEMBERS, ROUNDS = 5, 600
EXPLAINING_ROUNDS = 100  # the first trees decide most, and explaining one costs 50 predictions
YOUNG_SHARES, YOUNG_ROWS = (0.3, 0.95), 3
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.07,
    "num_leaves": 24,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class BoostedTrees(Model):
    """Five boosters, each of which leaves out a fifth of the accounts, on which it is calibrated.

    Each also learns from every account as it looked when younger, since a scam is best caught
    before its history is over.
    """

    members: list[lightgbm.Booster]

    def fit(self, accounts: Accounts, labels: Array) -> Array:
        whole = accounts.matrix(FEATURES)
        ledger = Ledger.of(accounts.histories, accounts.addresses)
        folds = random_folds(labels, MEMBERS, self.seed)

        def fit_member(member: int, fold: Fold) -> lightgbm.Booster:
            train, seed = fold[0], self.seed + member
            young = feature_frame(_younger(ledger, seed), accounts.addresses)
            rows = np.vstack([whole[train], young.select(FEATURES).to_numpy()[train]])
            leaf = int(np.clip(len(train) // 20, 2, 20))
            parameters = PARAMETERS | {"min_data_in_leaf": leaf, "seed": seed % 2**31}
            data = lightgbm.Dataset(rows, np.tile(labels[train], 2))
            return lightgbm.train(parameters, data, ROUNDS)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.members = list(pool.map(fit_member, range(MEMBERS), folds))
        held_out = np.empty(len(labels))
        for member, (_, test) in zip(self.members, folds, strict=True):
            held_out[test] = member.predict(whole[test], num_threads=1)
        return held_out

    def predict(self, accounts: Accounts) -> Array:
        rows = accounts.matrix(FEATURES)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            logits = pool.map(
                lambda m: m.predict(rows, raw_score=True, num_threads=1), self.members
            )
        scores: Array = expit(np.mean(np.array(list(logits)), axis=0))
        return scores

    def contributions(self, accounts: Accounts) -> dict[str, Array]:
        shapley = self.members[0].predict(
            accounts.matrix(FEATURES), num_iteration=EXPLAINING_ROUNDS, pred_contrib=True
        )
        return dict(zip(FEATURES, np.asarray(shapley).T[:-1], strict=True))

    def dump(self) -> Parts:
        return {
            f"trees-{index}.txt": member.model_to_string().encode()
            for index, member in enumerate(self.members)
        }

    def load(self, parts: Parts) -> None:
        texts = (parts[f"trees-{index}.txt"].decode() for index in range(MEMBERS))
        self.members = [lightgbm.Booster(model_str=text) for text in texts]


def _younger(ledger: Ledger, seed: int) -> Ledger:
    """Each account's history, cut at a random point."""
    kept = ledger.count * np.random.default_rng(seed).uniform(*YOUNG_SHARES, ledger.size)
    return ledger.where(ledger.rank < np.maximum(kept, YOUNG_ROWS)[ledger.owner])
