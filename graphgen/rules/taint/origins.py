"""Which seeds a sum of traced value came from."""

from collections.abc import Mapping

from graphgen.rules.taint import blends
from graphgen.rules.taint.blends import Blend, folded, unfolded

Seeds = bytes | Blend[bytes]
Origin = tuple[Seeds, bool]  # what it left, and whether its weight is in dollars
SeedOrigin = tuple[bytes, bool]


def blended(origins: dict[Origin, float]) -> dict[Origin, float]:
    if len(origins) < blends.FOLDED_AT:
        return origins
    parts = _by_pricing(origins).items()
    return {(seeds, priced): own for priced, part in parts for seeds, own in folded(part).items()}


def by_seed(origins: Mapping[Origin, float]) -> dict[SeedOrigin, float]:
    parts = _by_pricing(origins).items()
    return {(seed, priced): own for priced, part in parts for seed, own in unfolded(part).items()}


def is_blended(origins: Mapping[Origin, float]) -> bool:
    return any(isinstance(seeds, Blend) for seeds, _ in origins)


def _by_pricing(origins: Mapping[Origin, float]) -> dict[bool, dict[Seeds, float]]:
    parts: dict[bool, dict[Seeds, float]] = {False: {}, True: {}}
    for (seeds, is_priced), share in origins.items():
        parts[is_priced][seeds] = share
    return parts
