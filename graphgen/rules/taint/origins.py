"""Which seeds a sum of traced value came from, in little space however many they are.

When 5,000 seeds pay one collector, each of its payments has 5,000 origins. So origins that are
many are folded into a `Blend`, which all later sums share, and blends into larger blends.
"""

from collections import defaultdict
from collections.abc import Mapping
from math import fsum

from msgspec import Struct

_FOLDED_AT = 32  # origins of about one size


class Blend(Struct, eq=False):
    """Seeds whose money has mixed, and from then on goes everywhere in these shares."""

    shares: Mapping[bytes, float]


Origin = tuple[bytes | Blend, bool]  # what it left, and whether its weight is in dollars
SeedOrigin = tuple[bytes, bool]


def folded(origins: dict[Origin, float]) -> dict[Origin, float]:
    """Only those of one size are folded together, so a seed is copied once for each size."""
    if len(origins) < _FOLDED_AT:
        return origins
    by_size: defaultdict[tuple[int, bool], dict[Origin, float]] = defaultdict(dict)
    for origin, share in origins.items():
        by_size[_size_class(origin[0]), origin[1]][origin] = share
    for (_, is_priced), alike in by_size.items():
        if len(alike) >= _FOLDED_AT:
            whole = fsum(alike.values())
            shares = {seed: own / (whole or 1) for (seed, _), own in by_seed(alike).items()}
            rest = {origin: share for origin, share in origins.items() if origin not in alike}
            return folded(rest | {(Blend(shares), is_priced): whole})
    return origins


def by_seed(origins: Mapping[Origin, float]) -> dict[SeedOrigin, float]:
    shares: dict[SeedOrigin, float] = {}
    for (source, is_priced), share in origins.items():
        for seed, own in source.shares.items() if isinstance(source, Blend) else [(source, 1.0)]:
            shares[seed, is_priced] = shares.get((seed, is_priced), 0) + own * share
    return shares


def is_blended(origins: Mapping[Origin, float]) -> bool:
    return any(isinstance(source, Blend) for source, _ in origins)


def _size_class(source: bytes | Blend) -> int:
    seeds, size_class = len(source.shares) if isinstance(source, Blend) else 1, 0
    while seeds := seeds // _FOLDED_AT:
        size_class += 1
    return size_class
