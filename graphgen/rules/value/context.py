"""What every run over one trail shares."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from graphgen.rules.market import Market
from graphgen.rules.options import GraphOptions
from graphgen.rules.stops import Stops
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.seeds import TracedSeed
from graphgen.rules.ties import Sequel, Ties
from graphgen.rules.value.history import Window
from ingest.transfer import Transfer

_ROUNDING = 1 - 1e-9  # so that exactly the least sum is followed


@dataclass
class TraceContext:
    options: GraphOptions
    market: Market
    stops: Stops
    never_refunded: Container[bytes]  # listed scams, and those who signed a theft
    blocks: tuple[int, int]  # the first that is read of a history, and the last
    min_traced_usd: float
    is_forward: bool = True
    ties: Ties = field(default_factory=Ties)
    windows: dict[Window, Sequence[Move]] = field(default_factory=dict)
    seeds: dict[bytes, TracedSeed] = field(default_factory=dict)
    payers: set[bytes] = field(default_factory=set)  # of the seeds
    jumps: Mapping[Transfer, Transfer] = field(default_factory=dict)  # leads that a mark follows
    outweighed: set[bytes] = field(default_factory=set)  # busy wallets that hold little but loot

    @cached_property
    def diverted(self) -> Mapping[object, Sequence[Sequel]]:
        return self.ties.by_departure()

    def is_enough(self, weight: float) -> bool:
        return weight >= self.min_traced_usd * _ROUNDING
