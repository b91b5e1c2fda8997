"""LightGBM boosters: repeatable, one thread each, and stored as text."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from lightgbm import Booster, Dataset, train

from scamgraph.detect.arrays import Array
from scamgraph.detect.models.base import Parts

T = TypeVar("T")
_COMMON = {
    "objective": "binary",
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,  # the boosters run side by side; OpenMP's own threads stall on busy machines
    "verbosity": -1,
}


def grow(data: Dataset, rounds: int, seed: int, **parameters: Any) -> Booster:
    return train(_COMMON | parameters | {"seed": seed % 2**31}, data, rounds)


def logits(booster: Booster, rows: Array) -> Array:
    if not len(rows):
        return np.zeros(0)
    return np.asarray(booster.predict(rows, raw_score=True, num_threads=1))


def side_by_side(work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, *arguments))


def dump_boosters(name: str, boosters: list[Booster]) -> dict[str, bytes]:
    return {f"{name}-{n}.txt": each.model_to_string().encode() for n, each in enumerate(boosters)}


def load_boosters(name: str, count: int, parts: Parts) -> list[Booster]:
    return [Booster(model_str=parts[f"{name}-{n}.txt"].decode()) for n in range(count)]
