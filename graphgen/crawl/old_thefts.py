"""Corrects the graphs of a release that took all who gained by a transaction for its thieves."""

from msgspec.structs import replace

from graphgen.crawl.builder import Builder
from graphgen.crawl.seeds import graph_lock
from graphgen.crawl.thefts import find_thefts, with_thefts
from graphgen.store.graphs import find_graph
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.thieves import save_thieves
from ingest.errors import InputError

_NOT_BUILT = "Its thieves have been chosen anew, and the graph has not been built again since."


def has_old_thieves(spec: GraphSpec) -> bool:
    return bool(spec.thefts) and not spec.theft_records


async def with_true_thieves(builder: Builder, graph: StoredGraph) -> StoredGraph:
    """The next build then takes back what came of the others. The caller holds the graph's lock.

    Where the rule cannot tell, it raises, and leaves the graph marked as incomplete.
    """
    spec = graph.spec
    if not has_old_thieves(spec):
        return graph
    try:
        records = await find_thefts(builder, spec, [tx_hash for tx_hash, _ in spec.thefts])
    except InputError as error:
        reason = (
            f"The graph {spec.name} took all who gained by a transaction for thieves, and may "
            f"accuse the innocent. Crawl it again with the thief named, and --graph '{spec.name}'."
        )
        with builder.store.transaction() as db:
            save_thieves(db, graph, spec, reason)
        raise InputError(f"{reason}\n{error}") from None
    named = set(spec.named_seeds or ()) - {thief for _, thief in spec.thefts}
    corrected = with_thefts(replace(spec, named_seeds=tuple(named)), records)
    with builder.store.transaction() as db:
        return save_thieves(db, graph, corrected, _NOT_BUILT)


async def correct_thieves(builder: Builder, spec: GraphSpec) -> GraphSpec:
    """Before a crawl of `spec`, for the stored graph that it carries on. Gives what to crawl."""
    async with builder.store.lock(graph_lock(spec.name)):
        with builder.store.transaction() as db:
            graph = find_graph(db, spec.name)
        if not graph or not has_old_thieves(graph.spec):
            return spec
        if graph.spec.is_like(spec) and has_old_thieves(spec):
            return (await with_true_thieves(builder, graph)).spec
        if _transactions(spec) == _transactions(graph.spec):
            with builder.store.transaction() as db:
                save_thieves(db, graph, spec, _NOT_BUILT)
        return spec


def _transactions(spec: GraphSpec) -> set[bytes]:
    return {tx_hash for tx_hash, _ in spec.thefts}
