"""Turns a model's scores into probabilities and a threshold, from training accounts alone."""

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from scamgraph.detect.arrays import Array, ratio

_EDGE = 1e-7


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    slope: float
    intercept: float
    threshold: float

    @classmethod
    def fit(cls, held_out: Array, labels: Array) -> "Calibration":
        """Platt's method, whose soft targets keep a small, cleanly split set from certainty."""
        known = ~np.isnan(held_out)
        logits, labels = _logits(held_out[known]), labels[known]
        scams = labels.sum()
        target = np.where(labels, (scams + 1) / (scams + 2), 1 / (len(labels) - scams + 2))
        line = LogisticRegression(C=1e4).fit(
            np.tile(logits, 2)[:, None],
            np.repeat([1, 0], len(labels)),
            sample_weight=np.concatenate([target, 1 - target]),
        )
        precision, recall, _ = precision_recall_curve(
            labels, line.decision_function(logits[:, None])
        )
        # On calibrated scores F1 peaks at half its best value, which varies far less than the
        # score at which this sample happens to peak.
        best = ratio(2 * precision * recall, precision + recall, 0.0).max()
        return cls(slope=line.coef_[0, 0], intercept=line.intercept_[0], threshold=best / 2)

    def probabilities(self, scores: Array) -> Array:
        result: Array = expit(self.slope * _logits(scores) + self.intercept)
        return result


def _logits(scores: Array) -> Array:
    result: Array = logit(_EDGE + scores * (1 - 2 * _EDGE))
    return result
