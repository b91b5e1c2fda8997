"""What a strategy's definition comes to, before it is stored."""

from collections.abc import Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from graphgen.rules.grounds import Grounds
from graphgen.rules.taint.amounts import Purchase, Taint
from graphgen.rules.taint.state import Ending, TraceState
from ingest.labels.label import StopLabel
from ingest.transfer import Transfer


class PlacedAddress(NamedTuple):
    address: bytes
    hop: int | None
    role: str | None
    stop: StopLabel | None


class Pointer(NamedTuple):
    """A lead: where traced value may have gone on, although the rows allow another reading."""

    kind: str  # matching_transfer, mixer_withdrawal, shared_settlement or doubtful_swap
    pairs: Sequence[tuple[Transfer, Transfer]]  # each traced transfer, and its possible sequel
    taint: Taint

    @property
    def target(self) -> bytes:
        """The sequel of a doubtful swap is what the payer got, so the doubt is about the payee."""
        row, sequel = self.pairs[0]
        return row.receiver if self.kind == "doubtful_swap" else sequel.receiver

    def is_followed(self, marked: Container[bytes]) -> bool:
        """A settlement has several candidates, so only a mark on one of them chooses it."""
        is_only_way = self.kind != "shared_settlement"
        return self.target in marked or (is_only_way and self.pairs[0][0].receiver in marked)


class NftSale(NamedTuple):
    row: Transfer  # by which the seller parted with it
    owner: bytes


class Unsent(NamedTuple):
    """What a seed holds of one asset, and has never sent."""

    seed: bytes
    latest: Transfer  # in that asset, which dates its price
    units: int


@dataclass
class Subgraph:
    places: list[PlacedAddress]
    edges: Sequence[Transfer]  # in the order in which they happened
    traced: Mapping[Transfer, int]
    endings: Mapping[Ending, Taint]
    expanded: Container[bytes]  # whose histories it rests on
    at_seeds: list[Unsent]
    # Why the traced value that an address was sent does not count against it.
    cleared: Mapping[bytes, str] = field(default_factory=dict)
    leads: Sequence[Pointer] = ()
    min_traced_usd: float | None = None  # the least sum followed
    # The traced value that each edge's receiver came to hold; under `value`, only a departure's.
    passed: Mapping[Transfer, Taint] = field(default_factory=dict)
    grounds: Mapping[Transfer, Grounds] = field(default_factory=dict)
    fresh: Mapping[Transfer, int] = field(default_factory=dict)  # units that were first traced
    unsold: Mapping[Purchase, Taint] = field(default_factory=dict)  # that their buyers hold
    # Where only new edges are given: the position of each stored one that they may rest on.
    earlier: Mapping[Transfer, int] = field(default_factory=dict)
    # Why the trace falls short at some addresses, although it lacks no history that it asked for.
    problems: Mapping[bytes, str] = field(default_factory=dict)
    sold_nfts: Sequence[NftSale] = ()


@dataclass(frozen=True)
class Reach:
    """Whom the edges touch, and how."""

    seeds: Set[bytes]
    hops: Mapping[bytes, int]  # the shortest path to each address that a path leads to
    beside_seeds: Set[bytes]
    paid: Set[bytes]  # reached by following money forward
    upstream: Container[bytes]  # reached by following it back
    controls: Set[bytes]
    beside_controls: Set[bytes]

    def places(self, stops: Mapping[bytes, StopLabel]) -> Iterator[PlacedAddress]:
        """Every node of the graph, by address."""
        on_trail = {*self.beside_seeds, *self.hops, *self.seeds}
        for address in sorted(on_trail | self.beside_controls | self.controls):
            stop, hop = stops.get(address), self.hops.get(address) or 1
            if address in self.seeds:
                yield PlacedAddress(address, 0, "seed", None)
            elif address in self.controls and address not in on_trail:
                yield PlacedAddress(address, None, "control", None)
            elif address not in on_trail:
                yield PlacedAddress(address, None, None, stop)
            elif stop and (address in self.paid or address in self.upstream):
                yield PlacedAddress(address, hop, "exit", stop)
            else:
                yield PlacedAddress(
                    address, hop, "relay" if address in self.paid else "payer", stop
                )


def still_at_seeds(state: TraceState) -> list[Unsent]:
    """A thief's loot is traced from the start, and its other money is no part of the case."""
    found, seeds, listed = [], state.seeds, state.market.listed
    whole = sorted(address for address, seed in seeds.items() if not seed.is_thief)
    for account in filter(None, map(state.accounts.get, whole)):
        latest = seeds[account.address].latest
        for asset, held in sorted(account.holdings.items()):
            if asset in listed and held.total > held.traced:
                found.append(Unsent(account.address, latest[asset], held.total - held.traced))
    return found
