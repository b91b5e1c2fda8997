"""A graph, as it is stored."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import NamedTuple

from msgspec import Struct, field

from graphgen.rules.marks import Mark
from graphgen.rules.options import GraphOptions
from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.origins import Seeds
from graphgen.rules.ties import Sequel, Ties
from ingest.labels.label import SWAPPER
from ingest.store.coverage import Tip
from ingest.transfer import Transfer

# A draft has its graph's name with one of these, which no name that a user gives can hold.
REFRESHING, UNFINISHED = " (refreshing)", " (unfinished)"
_NOT_FOLLOWED = "Its crossings to other chains have not been followed to their end."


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
    business: str | None = None  # of an exchange: an instant swapper or a casino, for example
    cleared: str | None = None  # why the traced value that it was sent says nothing against it


class OutcomeRow(NamedTuple):
    address: bytes
    outcome: str
    asset: bytes
    amount: int
    usd: float | None
    taint: Taint | None = None  # what the amount and the dollars were worked out from


class SeedOutcomeRow(NamedTuple):
    seed: Seeds
    outcome: str
    address: bytes | None
    usd: float | None
    parts: int  # how many endings it adds up, so that a refresh can take one out again
    priced_parts: int


class Amount(Struct, frozen=True):
    asset: str
    symbol: str
    amount: str  # exact, in whole units
    usd: float | None


class Held(Struct, frozen=True):
    address: str
    name: str | None
    usd: float | None
    amounts: list[Amount]
    checked: bool | None = None  # under `value`: whether the chain's balances bear it out


class SoldNft(Struct, frozen=True):
    """A traced NFT that was sold. Its proceeds are traced, and its new owner is not followed."""

    asset: str
    symbol: str
    amount: str
    seller: str
    owner: str
    tx_hash: str


class TheftParty(Struct, frozen=True):
    """What an address gained or lost by a theft, net of what it gave or got back in each asset."""

    address: str
    usd: float | None  # of the day of the theft
    amounts: list[Amount]


class Theft(Struct, frozen=True):
    """A transaction whose hash was given as a seed. Each list has the largest first."""

    tx_hash: str
    signer: str | None
    block: int
    timestamp: int
    thieves: list[TheftParty]
    victims: list[TheftParty]
    passed_over: list[TheftParty] = field(default_factory=list)  # large gainers that are no seeds
    cleared: list[TheftParty] = field(default_factory=list)  # thieves but for the user's mark


class DeadEnd(Struct, frozen=True):
    """Where much of the money ended at no named service, and with no holder."""

    address: str
    outcome: str
    usd: float | None
    reason: str
    command: str  # that goes on from there


class Lead(Struct, frozen=True):
    """Where traced value may have gone on. It adds to no total, and accuses nobody."""

    kind: str  # matching_transfer, mixer_withdrawal, shared_settlement or doubtful_swap
    via: str  # where the trail ended
    target: str
    asset: str
    symbol: str
    amount: str  # that the target received
    usd: float | None  # of the traced value that is in question
    traced_tx_hashes: list[str]
    tx_hashes: list[str]
    grounds: str
    followed: bool  # by a mark, so that it is now part of the trail


class Total(Struct, frozen=True):
    """Amounts are exact decimals, in whole units of the asset."""

    asset: str
    symbol: str
    transfers: int
    amount: str
    traced: str
    traced_usd: float | None = None


class Exit(Struct, frozen=True):
    """What ended at one service: at its wallets, or at its deposit addresses."""

    stop: str
    owner: str
    deposit_addresses: int
    totals: list[Total]
    usd: float | None = None
    business: str | None = None


class Problem(Struct, frozen=True):
    reason: str
    count: int
    addresses: list[str]  # the first few


class Shortfall(Struct, frozen=True):
    """A holder has less of a token than its transfers leave it. Amounts are in whole units."""

    address: str
    asset: str
    symbol: str
    listed: str
    balance: str


class Checks(Struct, frozen=True):
    """How the histories that a graph rests on have fared."""

    checked: int = 0
    unchecked: int = 0
    doubted: int = 0
    unchecked_addresses: list[str] = field(default_factory=list)  # each: the first thousand
    doubted_addresses: list[str] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)


class UnfollowedToken(Struct, frozen=True):
    address: str
    symbol: str | None
    transfers: int


class BorrowedPrice(Struct, frozen=True, order=True):
    """A day on which an asset goes by the price of the nearest other day."""

    day: date
    asset: str
    symbol: str
    taken_from: date
    refused_usd: float | None  # the day's own price, if it had one that could not be true


class LabelSource(Struct, frozen=True):
    source: str
    addresses: int
    synced_at: datetime | None
    age: str


class Summary(Struct, frozen=True):
    policy: int = 0  # the version of the rules that traced it
    seeds: int = 0
    addresses: int = 0
    edges: int = 0
    incomplete_addresses: int = 0
    by_hop: list[int] = field(default_factory=list)
    by_role: dict[str, int] = field(default_factory=dict)
    # Dollars are those of the day on which the money left a seed, and None where none has a price.
    left_usd: float | None = None
    arrived_usd: float = 0  # from other chains; the outcomes add up to this and `left_usd`
    outcomes: dict[str, float | None] = field(default_factory=dict)  # empty in an old graph
    outcome_amounts: dict[str, list[Amount]] = field(default_factory=dict)
    least_traced_usd: float | None = None  # the least sum followed, under `value`
    unpriced_transfers: int = 0  # of those that left the seeds
    held: list[Held] = field(default_factory=list)  # the largest
    deposited: list[Held] = field(default_factory=list)  # by contract; the largest
    dead_ends: list[DeadEnd] = field(default_factory=list)
    at_seeds: list[Held] = field(default_factory=list)  # what has not left them; the largest
    at_seeds_usd: float | None = None
    leads: list[Lead] = field(default_factory=list)
    sent_by_seeds: list[Total] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    unfollowed_tokens: list[UnfollowedToken] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    label_sources: list[LabelSource] = field(default_factory=list)
    checks: Checks = Checks()
    borrowed_prices: list[BorrowedPrice] = field(default_factory=list)
    thefts: list[Theft] = field(default_factory=list)
    sold_nfts: list[SoldNft] = field(default_factory=list)

    @property
    def has_bridges(self) -> bool:
        """Or burns, by which a token leaves a rollup."""
        return any(one.stop in ("bridge", "burn") for one in self.exits)

    @property
    def has_swappers(self) -> bool:
        return any(one.business == SWAPPER for one in self.exits)

    @property
    def whole_usd(self) -> float | None:
        """What its outcomes add up to."""
        return None if self.left_usd is None else round(self.left_usd + self.arrived_usd, 2)

    def dollars(self, outcome: str) -> float | None:
        return shown_dollars(self.outcomes, self.outcome_amounts, outcome)


def shown_dollars(
    sums: Mapping[str, float | None], amounts: Mapping[str, list[Amount]], outcome: str
) -> float | None:
    """Missing, and not zero, where all that ended so has no price."""
    own = amounts.get(outcome, ())
    return None if own and all(each.usd is None for each in own) else sums.get(outcome)


class Candidate(Struct, frozen=True):
    """A transfer that fits a departure, but may be other money."""

    chain_id: int
    row: Transfer


class ArrivalSearch(Struct, frozen=True):
    """What has been found of where one departure came out."""

    departure: Transfer
    sequels: tuple[Sequel, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    done: tuple[int, ...] = ()  # the chains on which no later block can change that


class CarriedOn(Struct, frozen=True):
    """Of one exit and asset: what is followed on another chain, and so has its outcome there."""

    stop: str
    owner: str
    asset: str
    amount: str
    usd: float | None


class CasePart(Struct, frozen=True):
    """A case's graph on one chain."""

    chain_id: int
    name: str
    complete: bool
    end_block: int
    summary: Summary
    carried: list[CarriedOn]

    @classmethod
    def of(
        cls, chain_id: int, graph: "StoredGraph", carried: Iterable[CarriedOn] = ()
    ) -> "CasePart":
        return cls(
            chain_id, graph.name, graph.complete, graph.last_block, graph.summary, [*carried]
        )


class ClosedChain(Struct, frozen=True):
    """One that money went to, and that no provider serves."""

    chain: str
    chain_id: int | None
    usd: float | None  # of the day on which it left a seed
    opens: str | None  # how to have it served; None for a chain that scamgraph cannot read


class CrossingLead(Struct, frozen=True):
    """Where money may have come out. It adds to no total, and accuses nobody."""

    chain: str
    via: str  # the bridge or the swapper
    tx_hash: str
    usd: float | None  # of the traced value that is in question
    target_chain: str
    target: str
    target_tx_hash: str
    amount: str
    symbol: str
    grounds: str
    command: str  # that follows it


class Case(Struct, frozen=True):
    """What lies beyond a graph. Only the case's first graph has more than its own `searches`."""

    searches: list[ArrivalSearch] = field(default_factory=list)
    carried: list[CarriedOn] = field(default_factory=list)
    parts: list[CasePart] = field(default_factory=list)  # on the other chains
    closed: list[ClosedChain] = field(default_factory=list)
    leads: list[CrossingLead] = field(default_factory=list)
    providers: str | None = None  # a fingerprint of those that were last asked
    problems: list[Problem] = field(default_factory=list)


class GraphSpec(Struct, frozen=True):
    """All that decides a graph, besides the chain, the labels and the prices."""

    name: str
    options: GraphOptions
    named_seeds: tuple[bytes, ...] | None  # None: the consensus seeds
    controls: tuple[bytes, ...] = ()
    thefts: tuple[tuple[bytes, bytes], ...] = ()  # a transaction, and a seed that it alone named
    marks: tuple[Mark, ...] = ()
    theft_records: tuple[Theft, ...] = ()  # for the summary, in which they are stored
    ties: Ties = Ties()

    @property
    def is_of_thefts(self) -> bool:
        """Every seed was named by a transaction, so its dollars are those of the theft's day."""
        return bool(self.thefts) and {thief for _, thief in self.thefts} == {
            *(self.named_seeds or ())
        }

    @property
    def beginning(self) -> str:
        """What the money did on the day of its dollars."""
        if self.ties.home is not None:
            return "came from other chains"
        return "was stolen" if self.is_of_thefts else "left the seeds"

    def is_like(self, other: "GraphSpec") -> bool:
        """Whether it follows the same money in the same way."""
        own = self.options, self.named_seeds, self.thefts
        return own == (other.options, other.named_seeds, other.thefts)

    def shares_controls(self, other: "GraphSpec") -> bool:
        """Whether the same controls suit both: they depend on the seeds and the time alone."""
        own, others = (
            (spec.named_seeds, spec.options.min_sources, spec.options.source, spec.options.until)
            for spec in (self, other)
        )
        return own == others


class StoredGraph(Struct, frozen=True):
    id: int
    spec: GraphSpec
    tip: Tip
    first_block: int
    last_block: int
    complete: bool
    summary: Summary
    pending_tip: Tip | None
    assets: list[bytes]  # of its edges and outcomes, sorted
    quiet_through: int | None = None  # until it is whole: the last block that brings no events
    max_history: int | None = None
    suffix: str = ""  # of a draft
    case: Case = field(default_factory=Case)
    is_case_due: bool = False  # it has been built since its crossings were last followed

    @property
    def case_problems(self) -> list[Problem]:
        """Why its case is incomplete, although this graph may not be."""
        is_due = self.is_case_due and self.complete and not self.case.problems
        return [Problem(_NOT_FOLLOWED, 0, [])] if is_due else self.case.problems

    @property
    def problems(self) -> list[Problem]:
        return [*self.summary.problems, *self.case_problems]

    @property
    def is_whole(self) -> bool:
        """On every chain of its case."""
        return self.complete and not self.case_problems

    @property
    def name(self) -> str:
        return self.spec.name + self.suffix

    @property
    def is_draft(self) -> bool:
        return bool(self.suffix)

    @property
    def has_ended(self) -> bool:
        """Whether its `until` lies in the final past, so that new blocks cannot change it."""
        return self.last_block <= self.tip.final and self.last_block < self.tip.number

    @property
    def unfinished_tip(self) -> Tip | None:
        """The end block at which a crawl must resume, if one is under way."""
        tip = self.pending_tip or (None if self.complete else self.tip)
        return tip if tip and tip.hash else None
