"""Stores a graph's marks and ties ahead of the build that honours them."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, update

from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.schema import graphs
from graphgen.store.summary_records import Problem


def save_steering(
    db: Connection, graph: StoredGraph, spec: GraphSpec, why: Problem, *, is_news: bool = False
) -> None:
    """The graph is incomplete until it is next saved, so a crawl resumes at its end block."""
    summary = replace(
        graph.summary,
        incomplete_addresses=graph.summary.incomplete_addresses + 1,
        problems=[why, *graph.summary.problems],
    )
    values = {"marks": spec.marks, "ties": spec.ties, "summary": summary, "complete": False}
    if not is_news:
        values["quiet_through"] = max(graph.tip.number, graph.quiet_through or 0)
    db.execute(update(graphs).where(graphs.c.id == graph.id).values(msgspec.to_builtins(values)))
