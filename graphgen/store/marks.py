"""Stores a graph's marks ahead of the build that honours them."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, update

from graphgen.rules.marks import Mark
from graphgen.store.records import Problem, StoredGraph
from graphgen.store.schema import graphs

_NOT_BUILT = "A mark has changed, and the graph has not been built again since."


def save_marks(db: Connection, graph: StoredGraph, marks: Sequence[Mark], changed: str) -> None:
    """The graph is incomplete until it is next saved, so a crawl resumes at its end block."""
    summary = replace(
        graph.summary,
        incomplete_addresses=graph.summary.incomplete_addresses + 1,
        problems=[Problem(_NOT_BUILT, 1, [changed]), *graph.summary.problems],
    )
    values = msgspec.to_builtins({"marks": marks, "summary": summary, "complete": False})
    values["quiet_through"] = max(graph.tip.number, graph.quiet_through or 0)  # a mark is no news
    db.execute(update(graphs).where(graphs.c.id == graph.id).values(values))
