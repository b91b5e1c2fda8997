"""Removes the stored rows that no graph needs."""

from contextlib import AsyncExitStack

from sqlalchemy import select

from graphgen.crawl.basis import read_by_value
from graphgen.crawl.seeds import graph_lock
from graphgen.store.graphs import list_graphs
from graphgen.store.schema import graph_nodes
from ingest.errors import StoreError
from ingest.store.database import Store
from ingest.store.prune import Pruned, prune_histories


async def prune(store: Store, *, imported: bool, dry_run: bool) -> Pruned:
    async with AsyncExitStack() as locks:
        with store.transaction() as db:
            graphs = list_graphs(db, drafts=True)
        for graph in graphs:
            if not await locks.enter_async_context(store.lock(graph_lock(graph.name), wait=False)):
                raise StoreError(f"A run is at work on the graph {graph.name}; prune after it.")
        # A crawl that was killed has paid for histories that its graph does not show yet.
        begun = [tip.seen_at for graph in graphs if (tip := graph.unfinished_tip)]
        read = set[bytes]()
        for graph in (graph for graph in graphs if graph.spec.options.strategy == "value"):
            histories, windows = await read_by_value(store, graph)
            read.update(histories, (window.address for window in windows))
        with store.transaction() as db:
            node = graph_nodes.c
            rests_on = node.expanded | (node.stop == "hub")
            pruned = prune_histories(
                db,
                db.scalars(select(node.address).where(rests_on)).all(),
                read.union(db.scalars(select(node.address))),
                min(begun, default=None),
                imported=imported,
            )
            if dry_run:
                db.rollback()
    if pruned.transfers and not dry_run:
        store.compact("transfers", "coverage")
    return pruned
