"""Says in words what made an account look like a scam, or like an ordinary account."""

import numpy as np
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array, squash
from scamgraph.detect.features import EGAT, Glossary

MOST_REASONS = 3

# For each feature, its median among the training scams and among the ordinary accounts.
Typical = dict[str, tuple[float, float]]


def typical_values(accounts: Accounts, labels: Array) -> Typical:
    names = [*accounts.glossary]
    scams, ordinary = (
        accounts.features.filter(pl.Series(labels == label)).select(names).median().row(0)
        for label in (1, 0)
    )
    pairs = zip(names, zip(scams, ordinary, strict=True), strict=True)
    return {name: pair for name, pair in pairs if None not in pair}


def describe(name: str, value: float, typical: Typical, glossary: Glossary) -> str:
    phrase, unit = glossary[name]
    shown = "none" if np.isnan(value) else unit.show(value)
    if name not in typical:
        return f"{phrase}: {shown}"
    scams, ordinary = map(unit.show, typical[name])
    return f"{phrase}: {shown} (typically {scams} for scams, {ordinary} for ordinary accounts)"


def resemblance(accounts: Accounts, typical: Typical) -> dict[str, Array]:
    """For models that cannot attribute a score: how much nearer each of the papers' features
    lies to its value for scams than to its value for ordinary accounts."""
    nearer = {}
    for name in EGAT:
        scams, ordinary = squash(np.array(typical.get(name, (0.0, 0.0))))
        values = squash(accounts.matrix([name])[:, 0])
        nearer[name] = np.abs(values - ordinary) - np.abs(values - scams)
    return nearer


def explain(
    accounts: Accounts,
    pushes: dict[str, Array],
    remarks: dict[int, str],
    flagged: Array,
    typical: Typical,
) -> list[list[str]]:
    """The model's remark, and the features that pushed each account furthest towards its verdict.

    One whose value lies on the other class's side is passed over: trees use it in combination,
    and alone it would read as an argument against the verdict.
    """
    names, glossary = list(pushes), accounts.glossary
    values = accounts.matrix(names)
    towards = np.where(flagged, 1, -1)[:, None]
    scams, ordinary = np.array([typical.get(name, (np.nan, np.nan)) for name in names]).T
    other = np.where(flagged[:, None], ordinary, scams)
    against = (values - other) * (scams - ordinary) * towards < 0
    silent = np.isnan(values) | against | (values == other)
    strength = np.where(silent, 0, np.column_stack(list(pushes.values())) * towards)
    strongest = np.argsort(-strength, axis=1, kind="stable")[:, :MOST_REASONS]
    reasons = [
        [
            describe(names[each], row[each], typical, glossary)
            for each in best
            if strengths[each] > 0
        ]
        for row, strengths, best in zip(values, strength, strongest, strict=True)
    ]
    for account, remark in remarks.items():
        reasons[account] = [remark, *reasons[account]][:MOST_REASONS]
    return [each or ["no single feature stands out"] for each in reasons]
