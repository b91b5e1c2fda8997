"""What every model does, and how its state becomes plain data."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.arrays import Array

Parts = Mapping[str, bytes]


class Model(ABC):
    def __init__(self, kind: str, seed: int) -> None:
        self.kind = kind
        self.seed = seed

    @abstractmethod
    def fit(self, accounts: Accounts, labels: Array) -> Array:
        """Learn, and return scores made without each account's own label (NaN for none)."""

    @abstractmethod
    def predict(self, accounts: Accounts) -> Array:
        """Scores between 0 and 1, not yet calibrated."""

    @abstractmethod
    def dump(self) -> Parts:
        """The fitted state, as named files that hold data and no code."""

    @abstractmethod
    def load(self, parts: Parts) -> None: ...

    def contributions(self, accounts: Accounts) -> dict[str, Array] | None:
        """How far each feature moved each score, if the model can tell."""
        return None

    def remarks(self, accounts: Accounts, flagged: Array) -> dict[int, str]:
        """By position: a reason for the verdict that no feature holds."""
        return {}


def parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def pack(arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
