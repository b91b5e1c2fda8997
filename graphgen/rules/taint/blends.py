"""Shares of a whole, in little space however many they are.

When 5,000 seeds pay one collector, each of its payments has 5,000 origins. So shares that are many
are folded into a `Blend`, which all later sums have in common, and blends into larger blends.
"""

from collections import defaultdict
from collections.abc import Mapping
from math import fsum
from typing import Generic, TypeVar

from msgspec import Struct

K = TypeVar("K")

FOLDED_AT = 32  # shares of about one size


class Blend(Struct, Generic[K], eq=False):
    """What has mixed, and from then on goes everywhere in these shares."""

    shares: Mapping[K, float]


def folded(shares: dict[K | Blend[K], float]) -> dict[K | Blend[K], float]:
    """Only those of one size are folded together, so a key is copied once for each size."""
    if len(shares) < FOLDED_AT:
        return shares
    by_size: defaultdict[int, dict[K | Blend[K], float]] = defaultdict(dict)
    for key, share in shares.items():
        by_size[_size_class(len(key.shares)) if isinstance(key, Blend) else 0][key] = share
    for alike in by_size.values():
        if len(alike) >= FOLDED_AT:
            whole = fsum(alike.values())
            blend = Blend({key: own / (whole or 1) for key, own in unfolded(alike).items()})
            rest = {key: share for key, share in shares.items() if key not in alike}
            return folded(rest | {blend: whole})
    return shares


def unfolded(shares: Mapping[K | Blend[K], float]) -> dict[K, float]:
    plain: dict[K, float] = {}
    for outer, share in shares.items():
        for key, own in outer.shares.items() if isinstance(outer, Blend) else [(outer, 1.0)]:
            plain[key] = plain.get(key, 0) + own * share
    return plain


def _size_class(keys: int) -> int:
    return 1 + _size_class(keys // FOLDED_AT) if keys >= FOLDED_AT else 0
