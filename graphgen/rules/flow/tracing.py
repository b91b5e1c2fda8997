"""Traces the histories that `flow` and `bfs` have read. That changes none of their edges."""

from collections import defaultdict
from collections.abc import Iterable

from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.subgraph import Subgraph, still_at_seeds
from graphgen.rules.taint.account import History
from graphgen.rules.taint.moves import moves_of
from graphgen.rules.taint.plan import plan_moves
from graphgen.rules.taint.seeds import Seed
from graphgen.rules.taint.tracing import Tracing
from ingest.transfer import Transfer


def holders(
    expansion: Expansion, rows: Iterable[tuple[bytes, list[Transfer]]]
) -> tuple[list[tuple[bytes, History]], dict[bytes, Seed]]:
    """What a `Tracing` starts from, given the counting transfers of each address."""
    market, stops = expansion.market, expansion.stops
    histories, seeds = [], {}
    for address, own in rows:
        moves = moves_of(address, own, market)
        stop = stops.get(address)
        deposit = stop if stop and stop.kind == "deposit" else None
        histories.append((address, History(moves, plan_moves(moves, 0, market, {}), deposit)))
        if address in expansion.seeds:
            seeds[address] = Seed(address, moves, expansion.seeds[address], market)
    return histories, seeds


def subgraph(expansion: Expansion) -> Subgraph:
    carries, controls = expansion.carries, expansion.controls
    off_trail = {address for address in controls if expansion.hop(address) is None}
    traced = expansion.histories.keys() - off_trail - (controls & expansion.stops.keys())
    rows, edges = defaultdict[bytes, list[Transfer]](list), []
    for row in expansion.transfers():
        if row.sender in traced:
            rows[row.sender].append(row)
        if row.receiver in traced:
            rows[row.receiver].append(row)
        if carries(row) or row.sender in controls or row.receiver in controls:
            edges.append(row)
    start = holders(expansion, ((address, rows.pop(address, [])) for address in sorted(traced)))
    tracing = Tracing(*start, expansion.stops, expansion.options.rule, carries)
    tracing.run()
    return Subgraph(
        list(expansion.reach().places(expansion.stops)),
        edges,
        tracing.traced,
        tracing.endings,
        expansion.histories,
        still_at_seeds(tracing, expansion.seeds, expansion.market.listed),
    )
