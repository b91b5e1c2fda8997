"""A trained model with all that it needs to give verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from graphgen.rules.options import KIND_NAMES, KindName
from ingest.errors import InputError
from ingest.transfer import Kind
from scamgraph.detect.accounts import LEAST_PAYMENTS, Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.calibration import Calibration
from scamgraph.detect.evaluation import measure
from scamgraph.detect.models import new_model
from scamgraph.detect.models.base import Model
from scamgraph.detect.novelty import Novelty
from scamgraph.detect.reasons import Typical, describe, explain, resemblance, typical_values
from scamgraph.detect.shortcuts import refuse_shortcuts, separating_shortcuts
from scamgraph.detect.yardstick import Yardstick

_TOO_COMMON = (
    "it has traits of a scam, but too many ordinary accounts score as high to single it out"
)

Verdict = Literal["suspicious", "ordinary", "unknown"]


class ModelCard(BaseModel):
    """What a model learned from, and how it did on training accounts that it had not seen."""

    model_config = ConfigDict(frozen=True)

    model: str
    seed: int
    labels: str
    kinds: list[KindName]  # of transfer: scoring reads the same ones as training did
    scams: int
    ordinary: int
    scams_began: tuple[date, date]
    shortcuts: dict[str, float]  # not empty if training was forced
    held_out: dict[str, float]
    calibration: Calibration
    typical: Typical
    false_alarms: float | None = None  # the bound; None for a model of format 1 or 2
    unfetched: int = 0  # labelled accounts that it lacks because their histories could not be had
    in_dollars: bool = False  # if not, its amounts are ether, and tokens have no value
    in_coins_too: bool = False  # from format 5 on, half of a model in dollars reads coins

    @property
    def transfer_kinds(self) -> list[Kind]:
        return [Kind[name.upper()] for name in self.kinds]


@dataclass(frozen=True)
class Score:
    address: str
    score: float | None  # the probability of a scam, were scams as common as in training
    verdict: Verdict
    reasons: list[str]


@dataclass(frozen=True)
class Detector:
    card: ModelCard
    model: Model
    novelty: Novelty
    yardstick: Yardstick | None

    @classmethod
    def train(
        cls,
        accounts: Accounts,
        labels: Array,
        kind: str = "default",
        *,
        kinds: Sequence[Kind] = (Kind.NORMAL,),
        origin: str = "",
        force: bool = False,
        seed: int = 0,
        false_alarms: float | None = None,
        unfetched: int = 0,
        walk: dict[str, Any] | None = None,
    ) -> "Detector":
        model = new_model(kind, seed, walk)
        shortcuts = separating_shortcuts(accounts, labels)
        if not force:
            refuse_shortcuts(shortcuts)
        held_out = model.fit(accounts, labels)
        calibration = Calibration.fit(held_out, labels)
        seen = ~np.isnan(held_out)
        probabilities = calibration.probabilities(held_out)
        yardstick = Yardstick.fit(accounts, labels, probabilities)
        rate = yardstick.rate(false_alarms)
        likely = probabilities >= calibration.threshold
        flagged, _ = yardstick.judge(accounts, probabilities, likely, rate)
        began = accounts.started[labels == 1]
        figures = measure(labels[seen], probabilities[seen], calibration.threshold)
        card = ModelCard(
            model=kind,
            seed=seed,
            labels=origin,
            kinds=[KIND_NAMES[each] for each in kinds],
            scams=int(labels.sum()),
            ordinary=int((labels == 0).sum()),
            scams_began=(_day(np.nanmin(began)), _day(np.nanmax(began))),
            shortcuts=shortcuts,
            held_out={name: figure for name, figure in figures.items() if not np.isnan(figure)}
            | {"scams_flagged": flagged[seen & (labels == 1)].mean()},
            calibration=calibration,
            typical=typical_values(accounts, labels),
            false_alarms=rate,
            unfetched=unfetched,
            in_dollars=accounts.in_dollars,
            in_coins_too=accounts.in_coins_too,
        )
        return cls(card, model, Novelty.fit(accounts), yardstick)

    def score(self, accounts: Accounts, false_alarms: float | None = None) -> list[Score]:
        """For accounts whose whole histories, of the card's kinds, are at hand."""
        rate = self.rate(false_alarms)
        if not len(accounts):
            return []
        if accounts.in_dollars != self.card.in_dollars:
            raise InputError(f"This model reads {'dollars' if self.card.in_dollars else 'ether'}.")
        if accounts.in_coins_too != self.card.in_coins_too:
            raise InputError("The accounts are not priced as this model's were.")
        typical, calibration = self.card.typical, self.card.calibration
        probabilities = calibration.probabilities(self.model.predict(accounts))
        flagged, doubts = probabilities >= calibration.threshold, dict[int, str]()
        if self.yardstick and rate:
            flagged, doubts = self.yardstick.judge(accounts, probabilities, flagged, rate)
        doubts |= self._unfit(accounts)
        pushes = self.model.contributions(accounts) or resemblance(accounts, typical)
        remarks = self.model.remarks(accounts, flagged)
        explained = explain(accounts, pushes, remarks, flagged, typical)
        scores, payments = [], accounts.payments
        for row, address in enumerate(accounts.addresses):
            probability = float(probabilities[row]) if payments[row] else None
            if row in doubts:
                scores.append(Score(address, probability, "unknown", [doubts[row]]))
            elif flagged[row]:
                scores.append(Score(address, probability, "suspicious", explained[row]))
            else:
                near = probabilities[row] >= calibration.threshold
                scores.append(
                    Score(
                        address, probability, "ordinary", [_TOO_COMMON] if near else explained[row]
                    )
                )
        return scores

    def rate(self, false_alarms: float | None) -> float | None:
        """The share of false alarms that verdicts will keep to; None for a model with no bound."""
        if false_alarms is None:
            return self.card.false_alarms
        if not self.yardstick:
            raise InputError("This model is too old to keep to --false-alarms. Train it again.")
        return self.yardstick.rate(false_alarms)

    def _unfit(self, accounts: Accounts) -> dict[int, str]:
        """By position: why an account is too strange or too thin to judge."""
        reasons = {}
        for row, name in enumerate(self.novelty.strangest(accounts)):
            if name:
                value = accounts.features[name][row]
                shown = describe(
                    name, np.nan if value is None else value, self.card.typical, accounts.glossary
                )
                reasons[row] = f"unlike any account in training, above all in {shown}"
        for row, payments in enumerate(accounts.payments):
            if payments < LEAST_PAYMENTS:
                reasons[row] = f"too thin a history to judge: {'one' if payments else 'no'} payment"
        return reasons


def _day(timestamp: float) -> date:
    return datetime.fromtimestamp(timestamp, UTC).date()


@dataclass(frozen=True)
class Scoring:
    scores: list[Score]
    detector: Detector
    unfetched: int  # histories that a provider was asked for and did not give whole
    as_of_block: int | None  # where the stalest history ends
    false_alarms: float | None  # the bound that the verdicts keep to
