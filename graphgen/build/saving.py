"""Stores what a crawl came to, in one transaction."""

from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.build.events import Known, quiet_through, record_events
from graphgen.build.labelling import Labelling
from graphgen.build.versions import Versions
from graphgen.query.outcomes import outcome_rows
from graphgen.query.summary import Tally, summarize
from graphgen.rules.market import Market
from graphgen.rules.subgraph import Subgraph
from graphgen.store.graphs import replace_contents, replace_outcomes, save_graph
from graphgen.store.records import UNFINISHED, Checks, GraphSpec, StoredGraph
from graphgen.store.scope import Scope
from ingest.store.coverage import Tip


def save_subgraph(
    db: Connection,
    spec: GraphSpec,
    scope: Scope,
    tip: Tip,
    labelling: Labelling,
    market: Market,
    subgraph: Subgraph,
    reasons: Mapping[bytes, str],
    checks: Checks,
    is_cut: bool,
) -> StoredGraph:
    """`reasons` says why each incomplete address is so. `is_cut`: more calls would have helped."""
    nodes = labelling.nodes(subgraph, reasons)
    versions = Versions.of(db, spec.name)
    name = versions.name_for(spec, tip, is_whole=not reasons, is_cut=is_cut)
    before = None if name.endswith(UNFINISHED) else versions.graph
    known = Known.of(db, before) if before else None
    tally, traced = Tally(nodes, market), subgraph.traced
    edges = (
        (edge, units, market.worth(edge), market.worth(edge, units))
        for edge in tally.watch(subgraph.edges)
        for units in [traced.get(edge, 0)]
    )
    graph_id, removed = replace_contents(db, name, nodes, edges)
    outcomes, of_seeds = outcome_rows(subgraph.endings, reasons)
    replace_outcomes(db, graph_id, outcomes, of_seeds)
    summary = replace(summarize(db, spec, scope, subgraph, tally, outcomes, reasons), checks=checks)
    assets = sorted(tally.assets | {row.asset for row in outcomes})
    quiet = quiet_through(known, spec, tally.seeds, tip)
    graph = save_graph(db, graph_id, name, spec, scope, tip, summary, assets, quiet)
    if known:
        record_events(db, known, graph, nodes, removed, quiet)
    versions.settle(db, graph, is_cut=is_cut)
    return graph
