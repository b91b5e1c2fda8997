"""Evidence from payees that an account has in common with labelled ones.

A crew cashes out through one deposit address. Only whom an account chose to pay counts, since
anyone can pay it. Paying a service or a labelled account counts for nothing. So no path of money
is read: it would accuse victims, and tell the model an account's hop.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.models.base import Parts, pack, parquet, unpack

# A party to more labelled accounts than this is a service, which tells the era and not the owner.
MOST_ACCOUNTS = 30
PRIOR = 0.5  # accounts of each class that every party is taken to have
LARGEST_PUSH = 4.0  # in log-odds: company settles a close case, and overturns no clear one
NOTABLE_PUSH = 0.5
LEAST_TRUST = 0.25  # in the scores: where they say nothing, company still counts

LINKS = pl.Schema({"party": pl.Int64(), "member": pl.Int64(), "scam": pl.Boolean()})


@dataclass(frozen=True)
class Associates:
    links: pl.DataFrame  # each training account's payees, all as digests
    scam_share: float
    weight: float
    score_weight: float = 1.0  # under 1 where the scores say so little that they are mostly noise

    @classmethod
    def none(cls) -> "Associates":
        return cls(pl.DataFrame(schema=LINKS), scam_share=0.5, weight=0.0)

    @classmethod
    def fit(cls, accounts: Accounts, labels: Array, held_out: Array) -> "Associates":
        """Weighted by what they add to the `held_out` log-odds."""
        own = accounts.links
        links = (
            own.with_columns(scam=pl.Series(labels == 1).gather(own["account"]))
            .filter(~pl.col("address").is_in(accounts.addresses), ~pl.col("service"))
            .filter(pl.len().over("party") <= MOST_ACCOUNTS)
            .select(LINKS.names())
        )
        unweighted = cls(links.sort(pl.all()), float(labels.mean()), weight=0.0)
        evidence = _total(unweighted._shared(own), len(accounts))
        line = LogisticRegression().fit(np.column_stack([held_out, evidence]), labels)
        of_scores, of_evidence = line.coef_[0]
        return replace(
            unweighted,
            weight=float(max(of_evidence, 0) / max(of_scores, LEAST_TRUST)),
            score_weight=float(np.clip(of_scores / LEAST_TRUST, LEAST_TRUST, 1)),
        )

    def pushes(self, accounts: Accounts) -> Array:
        """What to add to each account's log-odds. Its own label never counts."""
        return self._pushes(self._shared(accounts.links), len(accounts))

    def remarks(self, accounts: Accounts, flagged: Array) -> dict[int, str]:
        """By position: the most telling party, where company pushed towards the verdict."""
        shared, towards = self._shared(accounts.links), np.where(flagged, 1, -1)
        notable = self._pushes(shared, len(accounts)) * towards >= NOTABLE_PUSH
        strength = pl.col("evidence") * towards[shared["account"]]
        best = (
            shared.sort(-strength, "address")
            .unique("account", keep="first")
            .select("account", "address", "scams", "ordinary")
        )
        return {
            account: f"pays {address}, like {scams} of the scams "
            f"and {ordinary} of the ordinary accounts in training"
            for account, address, scams, ordinary in best.iter_rows()
            if notable[account]
        }

    def dump(self) -> dict[str, bytes]:
        numbers = {name: np.array(each) for name, each in vars(self).items() if name != "links"}
        return {"associates.parquet": parquet(self.links), "associates.npz": pack(numbers)}

    @classmethod
    def load(cls, parts: Parts) -> "Associates":
        numbers = {name: float(each) for name, each in unpack(parts["associates.npz"]).items()}
        return cls(pl.read_parquet(parts["associates.parquet"], schema=LINKS), **numbers)

    def _shared(self, own: pl.DataFrame) -> pl.DataFrame:
        """The links that other accounts in training have too, each with its evidence."""
        scams, ordinary = pl.col("scams"), pl.col("ordinary")
        odds = (scams / (2 * self.scam_share) + PRIOR) / (
            ordinary / (2 - 2 * self.scam_share) + PRIOR
        )
        return (
            # The root keeps a busy account from gathering evidence by chance alone.
            own.with_columns(scale=pl.len().over("account").sqrt())
            .filter(~pl.col("service"))
            .join(self.links, on="party", suffix="_other")
            .filter(pl.col("member") != pl.col("member_other"))
            .group_by("account", "address", "scale")
            .agg(scams=pl.col("scam").sum(), ordinary=(~pl.col("scam")).sum())
            .with_columns(evidence=odds.log() / pl.col("scale"))
            .sort("account", "evidence")  # so that sums repeat to the last bit
        )

    def _pushes(self, shared: pl.DataFrame, size: int) -> Array:
        return np.clip(self.weight * _total(shared, size), -LARGEST_PUSH, LARGEST_PUSH)


def _total(shared: pl.DataFrame, size: int) -> Array:
    return np.bincount(shared["account"], shared["evidence"], size)
