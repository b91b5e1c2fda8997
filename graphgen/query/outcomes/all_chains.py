"""A whole case's totals, over all its chains. Money that crossed counts where it ended."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import asdict, replace

from graphgen.query.outcomes.rows import add_amounts, add_up
from graphgen.rules.outcomes import OUTCOMES
from graphgen.store.assets import exact
from graphgen.store.case_records import CarriedOn, CasePart, ClosedChain, CrossingLead
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import (
    Amount,
    DeadEnd,
    Exit,
    Held,
    Problem,
    Total,
    shown_dollars,
)
from ingest.asset import EXACT
from ingest.chains import Chain, chain_with_id


class ChainExit(Exit, frozen=True):
    chain: str = ""


class ChainHeld(Held, frozen=True):
    chain: str = ""


class ChainDeadEnd(DeadEnd, frozen=True):
    chain: str = ""


class ChainGraph(Struct, frozen=True):
    chain: str
    chain_id: int
    graph: str  # its name in that chain's database
    complete: bool
    end_block: int
    addresses: int
    edges: int
    arrived_usd: float


class AllChains(Struct, frozen=True):
    """Dollars are those of the day on which the money left a seed. Lists have the largest first."""

    complete: bool
    left_usd: float | None
    outcomes: dict[str, float | None]
    outcome_amounts: dict[str, list[Amount]]
    exits: list[ChainExit]
    held: list[ChainHeld]
    dead_ends: list[ChainDeadEnd]
    chains: list[ChainGraph]  # the first one first
    closed: list[ClosedChain]
    leads: list[CrossingLead]
    problems: list[Problem]

    def dollars(self, outcome: str) -> float | None:
        return shown_dollars(self.outcomes, self.outcome_amounts, outcome)

    @property
    def addresses(self) -> int:
        return sum(part.addresses for part in self.chains)

    @property
    def edges(self) -> int:
        return sum(part.edges for part in self.chains)


def all_chains(graph: StoredGraph, chain: Chain) -> AllChains:
    case, summary = graph.case, graph.summary
    parts = [graph.as_part(chain.id, case.carried), *case.parts]
    named = [(chain_with_id(part.chain_id).name, part) for part in parts]
    outcomes = {name: add_up(p.summary.outcomes.get(name, 0) for p in parts) for name in OUTCOMES}
    if outcomes["bridge"]:
        gone = sum(one.usd or 0 for part in parts for one in part.carried)
        outcomes["bridge"] = _less(outcomes["bridge"], gone, len(parts))
    exits = [ChainExit(**asdict(one), chain=name) for name, part in named for one in _exits(part)]
    held = [ChainHeld(**asdict(one), chain=name) for name, p in named for one in p.summary.held]
    dead_ends = [
        ChainDeadEnd(**asdict(one), chain=name) for name, p in named for one in p.summary.dead_ends
    ]
    is_one = not case.parts
    return AllChains(
        graph.is_whole,
        summary.whole_usd if graph.spec.ties.home else summary.left_usd,
        dict(summary.outcomes) if is_one else outcomes,
        {name: own for name in OUTCOMES if (own := _amounts(parts, name))},
        exits if is_one else sorted(exits, key=lambda one: -(one.usd or 0)),
        sorted(held, key=lambda one: -(one.usd or 0)),
        sorted(dead_ends, key=lambda one: -(one.usd or 0)),
        [
            ChainGraph(
                name,
                part.chain_id,
                part.name,
                part.complete,
                part.end_block,
                part.summary.addresses,
                part.summary.edges,
                part.summary.arrived_usd,
            )
            for name, part in named
        ],
        case.closed,
        case.leads,
        graph.case_problems,
    )


def _amounts(parts: Sequence[CasePart], outcome: str) -> list[Amount]:
    ended = [one for part in parts for one in part.summary.outcome_amounts.get(outcome, ())]
    gone = [
        Amount(one.asset, "", f"-{one.amount}", one.usd and -one.usd)
        for part in parts
        for one in part.carried
        if outcome == "bridge"
    ]
    return [one for one in add_amounts([*ended, *gone]) if Decimal(one.amount) > 0]


def _exits(part: CasePart) -> Iterator[Exit]:
    for one in part.summary.exits:
        gone = [each for each in part.carried if (each.stop, each.owner) == (one.stop, one.owner)]
        totals = [_rest(total, gone) for total in one.totals]
        if not gone:
            yield one
        elif totals := [total for total in totals if total.traced != "0"]:
            yield replace(one, totals=totals, usd=add_up(total.traced_usd for total in totals))


def _rest(total: Total, gone: Sequence[CarriedOn]) -> Total:
    for one in (one for one in gone if one.asset == total.asset):
        traced = max(EXACT.subtract(Decimal(total.traced), Decimal(one.amount)), Decimal(0))
        usd = total.traced_usd and _less(total.traced_usd, one.usd or 0, 1)
        total = replace(total, traced=exact(traced), traced_usd=usd)
    return total


def _less(usd: float, gone: float, roundings: int) -> float:
    """What is left of a sum of figures that were each rounded to a cent."""
    return 0.0 if usd - gone <= 0.01 * roundings else round(usd - gone, 2)
