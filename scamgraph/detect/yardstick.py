"""Bounds false alarms, by how ordinary accounts scored when the model had not seen them.

An ordinary account that is like n of them outscores all but k - 1 with a chance of at most
k / (n + 1). This is conformal prediction, within each era. Where an era has controls enough,
it is within each band of sizes too.

That holds on average over draws of controls, and a user has one draw. So among all the controls,
k is the largest for which the rate holds in most draws. A control that its own era's limit stops
is no false alarm, and takes none of those k places.

One draw can still lack every hard case. So a score must also be strong evidence in itself.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from scipy.stats import binom

from ingest.errors import InputError
from scamgraph.detect.accounts import LEAST_PAYMENTS, Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.eras import era_ends
from scamgraph.detect.ledger import DAY

FALSE_ALARMS, HIGHEST_RATE = 0.01, 0.5
MOST_SIZE_BANDS = 3
# An era or a band is large enough to let this many controls pass its limit. In a smaller one, a
# few unlisted scams among the controls would set the limit.
PASSING, PASSING_BEFORE_FORMAT_4 = 5, 2
CONFIDENCE = 0.8  # the share of draws of controls in which the rate is to hold
# Nearly all false alarms fall on accounts with fewer payments than this, and a draw's hard cases
# among them are a matter of luck. They need the evidence of a rate that many times lower.
THIN, THIN_FACTOR = 8, 4
# An account is covered if this many controls were active this near to it, and as many are
# neither far smaller nor far larger.
LEAST_PEERS, NEAR, SIZE_FACTOR = 5, 180 * DAY, 4


@dataclass(frozen=True)
class Yardstick:
    scores: Array  # of each control; NaN where the model learned from it
    active_at: Array
    payments: Array
    era_end: Array  # the times at which one era ends and the next begins
    scam_odds: Array  # one number: the scams in training for each ordinary account
    confidence: Array | None = None  # None before format 4: the rate held on average
    thin_factor: Array | None = None  # None before format 5: thin histories had no bar of their own

    @classmethod
    def fit(cls, accounts: Accounts, labels: Array, held_out: Array) -> "Yardstick":
        rows = (labels == 0) & (accounts.payments >= LEAST_PAYMENTS)
        # Whole days, so that the file does not point to a control's transaction.
        days = accounts.active_at[rows] // DAY * DAY
        seen = days[~np.isnan(held_out[rows])]
        ends = era_ends(accounts.active_at[labels == 1], seen, _needed(FALSE_ALARMS / PASSING))
        scam_odds = np.array(labels.sum() / (labels == 0).sum())
        margins = np.array(CONFIDENCE), np.array(THIN_FACTOR)
        return cls(held_out[rows], days, accounts.payments[rows], ends, scam_odds, *margins)

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def rate(self, asked: float | None) -> float:
        """By default 1% or, with too few controls for that, the lowest rate that they can show."""
        eras = self._era(self.active_at)[~np.isnan(self.scores)]
        most = int(np.bincount(eras, minlength=1).max())
        if not most:
            raise InputError(
                f"No held-out ordinary account has {LEAST_PAYMENTS} payments or more, so nothing "
                "can bound the false alarms. Add ordinary accounts with longer histories."
            )
        if asked is None:
            return max(FALSE_ALARMS, 1 / (most + 1))
        check_rate(asked)
        if most < _needed(asked):
            raise InputError(
                f"A false-alarm rate of {percent(asked)} takes {_needed(asked):,} held-out "
                f"ordinary accounts of one era, and this model has {most:,}. Draw more with "
                "`scamgraph controls --per-seed N` and train again, or raise --false-alarms."
            )
        return asked

    def judge(
        self, accounts: Accounts, scores: Array, likely: Array, rate: float
    ) -> tuple[Array, dict[int, str]]:
        """Which of the `likely` are suspicious; and by position, why some cannot be judged."""
        seen = ~np.isnan(self.scores)
        own, eras = self.scores[seen], self._era(self.active_at[seen])
        era = self._era(accounts.active_at)
        limit = self._peer_limits(era, accounts.payments, rate)
        if self.confidence:
            if self.thin_factor:  # before format 5, every control counted
                own = np.where(own >= self._peer_limits(eras, self.payments[seen], rate), own, 0)
            place = max(int(binom.ppf(1 - self.confidence, len(own), rate)), 1)
            limit = np.maximum(limit, np.sort(own)[-place])
        is_thin = (accounts.payments < THIN) & bool(self.thin_factor)
        thin_rate = rate / float(self.thin_factor or 1)
        odds = self.scam_odds * np.where(is_thin, _least_evidence(thin_rate), _least_evidence(rate))
        high = likely & (scores > limit) & (scores >= odds / (1 + odds))

        addresses, doubts = accounts.addresses, {}
        judged = accounts.payments >= LEAST_PAYMENTS
        held = np.bincount(eras, minlength=self.era_end.size + 1)[era]
        for row in np.flatnonzero(high & (held < _needed(rate))):
            doubts[row] = (
                f"it scores high, but its era has {held[row]} controls, and a false-alarm rate of "
                f"{percent(rate)} takes {_needed(rate)}"
            )
        for row in np.flatnonzero(judged & _far(self.payments, accounts.payments, SIZE_FACTOR)):
            doubts[row] = f"too few controls have about its {accounts.payments[row]:,.0f} payments"
        active_at = accounts.active_at
        for row in np.flatnonzero(judged & (_near(self.active_at, active_at) < LEAST_PEERS)):
            month = f"{datetime.fromtimestamp(active_at[row], UTC):%Y-%m}"
            doubts[row] = f"too few controls were active around {month}, as it was"
        high[list(doubts)] = False
        return high & judged, {
            int(row): f"{doubt}; run `scamgraph controls --like {addresses[row]}` and train again"
            for row, doubt in doubts.items()
        }

    def _peer_limits(self, eras: Array, sizes: Array, rate: float) -> Array:
        """The score to pass among the controls of each account's own era and size."""
        least = _needed(rate / (PASSING if self.confidence else PASSING_BEFORE_FORMAT_4))
        limits = np.zeros(len(eras))
        for era in np.unique(eras):
            peers, own = (self._era(self.active_at) == era) & ~np.isnan(self.scores), eras == era
            limits[own] = _limits(self.scores[peers], self.payments[peers], sizes[own], rate, least)
        return limits

    def _era(self, active_at: Array) -> Array:
        return np.searchsorted(np.atleast_1d(self.era_end), np.nan_to_num(active_at))


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate <= HIGHEST_RATE:
        raise InputError(
            f"--false-alarms must lie between 0 and {HIGHEST_RATE}, as in 0.01 for 1%."
        )


def percent(rate: float) -> str:
    return f"{rate * 100:.2g}%"


def _needed(rate: float) -> int:
    """How many controls it takes to show that rate."""
    return math.ceil(1 / rate - 1e-9) - 1


def _least_evidence(rate: float) -> float:
    """The factor by which a score must raise the odds of a scam: 8 at 1%, and 2.5 at 5%.

    It is the most that a p-value of `rate` can stand for (the Vovk-Sellke bound).
    """
    return -1 / (math.e * rate * math.log(rate))


def _limits(scores: Array, payments: Array, sizes: Array, rate: float, least: int) -> Array:
    """The score to pass for accounts of these `sizes`, from the controls of one era."""
    cuts = _size_cuts(payments, least)
    bands = np.searchsorted(cuts, payments)
    limits = np.array([_limit(scores[bands == band], rate) for band in range(len(cuts) + 1)])
    return limits[np.searchsorted(cuts, sizes)]


def _limit(scores: Array, rate: float) -> float:
    """What a score must pass. Of too few scores for the rate, it is the highest."""
    place = max(int(rate * (len(scores) + 1) + 1e-9), 1)
    return float(np.sort(scores)[-place]) if len(scores) else 0.0


def _size_cuts(payments: Array, least: int) -> Array:
    """Numbers of payments that part the controls into bands of at least `least`."""
    for count in range(min(MOST_SIZE_BANDS, len(payments)), 1, -1):
        cuts: Array = np.quantile(payments, np.arange(1, count) / count)
        if np.bincount(np.searchsorted(cuts, payments), minlength=count).min() >= least:
            return cuts
    return np.empty(0)


def _near(known: Array, times: Array) -> Array:
    """How many of the `known` times lie near each time."""
    known = np.sort(known)
    count: Array = np.searchsorted(known, times + NEAR) - np.searchsorted(known, times - NEAR)
    return count


def _far(known: Array, sizes: Array, factor: float) -> Array:
    """Whether each size lies that far beyond all but a few of the `known`."""
    known = np.sort(known)
    larger = len(known) - np.searchsorted(known, sizes / factor)
    smaller = np.searchsorted(known, sizes * factor, "right")
    far: Array = np.minimum(larger, smaller) < LEAST_PEERS
    return far
