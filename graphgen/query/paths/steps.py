"""An address's edges, as the searches for paths see them."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple


class Step(NamedTuple):
    """An edge, and the node at its far end."""

    position: int
    block: int
    asset: int  # its place among the graph's assets
    traced: float  # comparable within one asset
    node: Hashable
    hop: int
    stop: str | None


Route = list[Step]
# Takes a node, whether to go with the money, and the asset in hand. Gives the node's edges on the
# trail: traced ones first, then those of that asset, then by asset, by larger traced value, by
# larger value and by position.
Lookup = Callable[[Hashable, bool, int], Iterable[Step]]


def in_search_order(steps: Iterable[Step], asset: int) -> list[Step]:
    """Takes steps that are ordered by all but the first two of a lookup's rules."""
    return sorted(steps, key=lambda step: (not step.traced, step.asset != asset))
