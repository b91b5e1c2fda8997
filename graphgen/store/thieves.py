"""Stores a graph's thieves ahead of the build that starts from them."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, update

from graphgen.store.graphs import find_graph, remove_graph, require_graph
from graphgen.store.records import REFRESHING, GraphSpec, StoredGraph
from graphgen.store.schema import graphs
from graphgen.store.summary_records import Problem
from ingest.address import to_hex


def save_thieves(db: Connection, graph: StoredGraph, spec: GraphSpec, reason: str) -> StoredGraph:
    """The graph is incomplete, for that reason, until it is next saved."""
    old = sorted({to_hex(thief) for _, thief in graph.spec.thefts})
    others = [problem for problem in graph.summary.problems if problem.reason != reason]
    summary = replace(
        graph.summary,
        incomplete_addresses=max(graph.summary.incomplete_addresses, len(old)),
        problems=[Problem(reason, 0, []), *others],
        thefts=list(spec.theft_records),
    )
    values = msgspec.to_builtins({"thefts": spec.thefts, "summary": summary, "complete": False})
    values["named_seeds"] = spec.named_seeds
    db.execute(update(graphs).where(graphs.c.id == graph.id).values(values))
    if draft := find_graph(db, graph.name + REFRESHING):
        remove_graph(db, draft)
    return require_graph(db, graph.name)
