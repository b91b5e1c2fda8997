"""Builds a graph again at a given end block, after a change that mostly needs nothing new."""

import logging
from dataclasses import replace

from graphgen.crawl.builder import Builder
from graphgen.store.records import GraphSpec, StoredGraph
from ingest.errors import ProviderError
from ingest.store.coverage import Tip

log = logging.getLogger(__name__)


async def rebuild(builder: Builder, spec: GraphSpec, tip: Tip) -> StoredGraph:
    """The store stands in for a provider that cannot be had."""
    from_store, graph = replace(builder, source=None), None
    if not tip.hash:  # it was built from files, and stays so if it can
        graph = await from_store.build(spec, tip)
    if builder.source and not (graph and graph.complete):
        try:
            graph = await builder.build(spec, await builder.source.pin(tip))
        except ProviderError as error:
            log.warning("%s", error)
    return graph or await from_store.build(spec, tip)
