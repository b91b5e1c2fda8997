"""Removes a graph, and the rest of its case."""

from graphgen.crawl.seeds import graph_lock
from graphgen.store.cases import home_of, other_parts
from graphgen.store.graphs import remove_graph
from graphgen.store.records import StoredGraph
from ingest.errors import InputError
from ingest.store.database import Store


async def remove_case(store: Store, graph: StoredGraph) -> None:
    """The first graph goes last, so that an interrupted removal can be run again."""
    if graph.spec.ties.home is not None and _has_home(store, graph):
        first, home = home_of(store, graph)
        raise InputError(
            f"{graph.name} is part of the case {home.name}. Remove that, on {first.chain().title}."
        )
    async with store.lock(graph_lock(graph.spec.name), wait=False) as held:
        if not held:
            raise InputError(f"Another run is at work on the graph {graph.name}.")
        for own, part in [*other_parts(store, graph), (store, graph)]:
            with own.transaction() as db:
                remove_graph(db, part)


def _has_home(store: Store, graph: StoredGraph) -> bool:
    try:
        home_of(store, graph)
    except InputError:
        return False
    return True
