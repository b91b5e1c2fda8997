"""A graph, as it is stored."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field

from graphgen.rules.options import GraphOptions
from ingest.store.coverage import Tip


class Node(NamedTuple):
    address: bytes
    hop: int | None  # None for a control and its counterparties
    role: str | None  # None for a control's counterparties
    stop: str | None
    name: str | None
    owner: str | None
    label: int | None
    votes: int
    complete: bool
    expanded: bool
    whole_at: datetime | None = None


class Total(Struct, frozen=True):
    """Amounts are exact decimals, in whole units of the asset."""

    asset: str
    symbol: str
    transfers: int
    amount: str
    traced: str


class Exit(Struct, frozen=True):
    """What reached the wallets of one service, directly or swept from its deposit addresses."""

    stop: str
    owner: str
    deposit_addresses: int
    totals: list[Total]


class Problem(Struct, frozen=True):
    reason: str
    count: int
    addresses: list[str]  # the first few


class UnfollowedToken(Struct, frozen=True):
    address: str
    symbol: str | None
    transfers: int


class LabelSource(Struct, frozen=True):
    source: str
    addresses: int
    synced_at: datetime | None
    age: str


class Summary(Struct, frozen=True):
    seeds: int = 0
    addresses: int = 0
    edges: int = 0
    incomplete_addresses: int = 0
    by_hop: list[int] = field(default_factory=list)
    by_role: dict[str, int] = field(default_factory=dict)
    sent_by_seeds: list[Total] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    unfollowed_tokens: list[UnfollowedToken] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    label_sources: list[LabelSource] = field(default_factory=list)


class GraphSpec(Struct, frozen=True):
    """All that decides a graph, besides the chain and the labels."""

    name: str
    options: GraphOptions
    named_seeds: tuple[bytes, ...] | None  # None: the consensus seeds
    controls: tuple[bytes, ...] = ()

    def is_like(self, other: "GraphSpec") -> bool:
        """Whether it follows the same money in the same way."""
        return (self.options, self.named_seeds) == (other.options, other.named_seeds)


class StoredGraph(Struct, frozen=True):
    id: int
    spec: GraphSpec
    tip: Tip
    first_block: int
    last_block: int
    complete: bool
    summary: Summary
    pending_tip: Tip | None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def has_ended(self) -> bool:
        """Whether its `until` lies in the final past, so that new blocks cannot change it."""
        return self.last_block <= self.tip.final and self.last_block < self.tip.number

    @property
    def unfinished_tip(self) -> Tip | None:
        """The end block at which a crawl must resume, if one is under way."""
        tip = self.pending_tip or (None if self.complete else self.tip)
        return tip if tip and tip.hash else None
