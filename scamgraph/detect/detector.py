"""A trained model with all that it needs to give verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from graphgen.rules.options import KIND_NAMES, KindName
from ingest.transfer import Kind
from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.calibration import Calibration
from scamgraph.detect.evaluation import measure
from scamgraph.detect.models import new_model
from scamgraph.detect.models.base import Model
from scamgraph.detect.novelty import Novelty
from scamgraph.detect.reasons import Typical, describe, explain, resemblance, typical_values
from scamgraph.detect.shortcuts import refuse_shortcuts, separating_shortcuts

LEAST_PAYMENTS = 2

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
    ) -> "Detector":
        model = new_model(kind, seed)
        shortcuts = separating_shortcuts(accounts, labels)
        if not force:
            refuse_shortcuts(shortcuts)
        held_out = model.fit(accounts, labels)
        calibration = Calibration.fit(held_out, labels)
        seen = ~np.isnan(held_out)
        began = accounts.started[labels == 1]
        card = ModelCard(
            model=kind,
            seed=seed,
            labels=origin,
            kinds=[KIND_NAMES[each] for each in kinds],
            scams=int(labels.sum()),
            ordinary=int((labels == 0).sum()),
            scams_began=(_day(np.nanmin(began)), _day(np.nanmax(began))),
            shortcuts=shortcuts,
            held_out=measure(
                labels[seen], calibration.probabilities(held_out[seen]), calibration.threshold
            ),
            calibration=calibration,
            typical=typical_values(accounts, labels),
        )
        return cls(card, model, Novelty.fit(accounts))

    def score(self, accounts: Accounts) -> list[Score]:
        """For accounts whose whole histories, of the card's kinds, are at hand."""
        if not len(accounts):
            return []
        typical, calibration = self.card.typical, self.card.calibration
        probabilities = calibration.probabilities(self.model.predict(accounts))
        flagged = probabilities >= calibration.threshold
        pushes = self.model.contributions(accounts) or resemblance(accounts, typical)
        remarks = self.model.remarks(accounts, flagged)
        explained = explain(accounts, pushes, remarks, flagged, typical)
        strangest, payments = self.novelty.strangest(accounts), accounts.payments
        scores = []
        for row, address in enumerate(accounts.addresses):
            verdict: Verdict = "unknown"
            if payments[row] < LEAST_PAYMENTS:
                reasons = [
                    f"too thin a history to judge: {'one' if payments[row] else 'no'} payment"
                ]
            elif name := strangest[row]:
                value = accounts.features[name][row]
                shown = describe(name, np.nan if value is None else value, typical)
                reasons = [f"unlike any account in training, above all in {shown}"]
            else:
                verdict, reasons = "suspicious" if flagged[row] else "ordinary", explained[row]
            probability = float(probabilities[row]) if payments[row] else None
            scores.append(Score(address, probability, verdict, reasons))
        return scores


def _day(timestamp: float) -> date:
    return datetime.fromtimestamp(timestamp, UTC).date()


@dataclass(frozen=True)
class Scoring:
    scores: list[Score]
    detector: Detector
    unfetched: int  # histories that a provider was asked for and did not give whole
    as_of_block: int | None  # where the stalest history ends
