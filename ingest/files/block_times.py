"""Estimates between mainnet block numbers and times, for files that give only one of them."""

from bisect import bisect_right
from collections.abc import Sequence

_BLOCKS, _TIMES = zip(
    (0, 1438269973),
    (1_000_000, 1455404053),
    (2_000_000, 1470173578),
    (3_000_000, 1484475035),
    (4_000_000, 1499633567),
    (4_370_000, 1508131331),
    (5_000_000, 1517319693),
    (6_000_000, 1532118564),
    (7_000_000, 1546466952),
    (8_000_000, 1561100149),
    (9_000_000, 1574706444),
    (10_000_000, 1588598533),
    (11_000_000, 1601957824),
    (12_000_000, 1615234816),
    (13_000_000, 1628632419),
    (14_000_000, 1642114795),
    (15_000_000, 1655778535),
    (15_537_394, 1663224179),
    (17_000_000, 1680911891),
    (18_000_000, 1693066895),
    (22_431_084, 1746612311),
    strict=True,
)


def estimate_time(block: int) -> int:
    return _interpolate(block, _BLOCKS, _TIMES)


def estimate_block(timestamp: int) -> int:
    return max(_interpolate(timestamp, _TIMES, _BLOCKS), 0)


def _interpolate(x: int, xs: Sequence[int], ys: Sequence[int]) -> int:
    right = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    left = right - 1
    return ys[left] + (x - xs[left]) * (ys[right] - ys[left]) // (xs[right] - xs[left])
