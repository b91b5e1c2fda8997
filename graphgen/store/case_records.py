"""What a case comes to beyond one graph, as it is stored."""

from msgspec import Struct, field

from graphgen.rules.ties import Sequel
from graphgen.store.summary_records import Problem, Summary
from ingest.transfer import Transfer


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
