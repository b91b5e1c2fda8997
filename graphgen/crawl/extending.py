"""Adds new blocks to a sealed graph, at a cost that follows the addresses that they touch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from graphgen.crawl.checking import checks_after
from graphgen.crawl.crawler import Crawl
from graphgen.crawl.flow_crawler import FlowCrawler
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.saving import Saving
from graphgen.rules.flow.continuation import Continuation
from graphgen.rules.subgraph import Subgraph
from graphgen.store.contents import nodes_by_address, read_carried
from graphgen.store.records import Node, StoredGraph
from graphgen.store.summary_records import Checks


@dataclass(frozen=True)
class Extension:
    graph: StoredGraph
    crawl: Crawl
    labelling: Labelling
    continuation: Continuation
    changes: Subgraph
    checks: Checks

    @classmethod
    async def trace(
        cls,
        graph: StoredGraph,
        crawl: Crawl,
        labelling: Labelling,
        touched: Mapping[bytes, Node],
        on_step: Callable[[], None],
    ) -> "Extension | None":
        """None if the whole graph must be built, which also reports whatever has gone wrong."""
        store, scope, seeds = crawl.store, crawl.scope, labelling.seeds
        if not touched.keys().isdisjoint(seeds):  # what they still hold is listed all together
            with store.transaction() as db:
                touched = {**touched, **nodes_by_address(db, graph.id, seeds)}
        continuation = Continuation(
            scope.options, seeds, labelling.stops, crawl.pricing.market, labelling.controls
        )
        continuation.set_out_from(touched, graph.last_block + 1)
        crawler = FlowCrawler(crawl, continuation)
        await crawler.run(on_step)
        if crawler.incomplete or crawler.problems or crawl.pricing.problem:
            return None
        read = continuation.histories.keys()
        with store.transaction(snapshot=True) as db:
            continuation.recall(
                nodes_by_address(db, graph.id, continuation.parties()),
                read_carried(db, graph.id, read, continuation.payees()),
            )
            beside = scope.read_by_graph(db, graph.id, continuation.blocks_in_doubt())
        changes = continuation.changes(beside)
        if changes is None:
            return None
        before = replace(crawl, scope=replace(scope, last=graph.last_block), tip=graph.tip)
        checks = await checks_after(graph.summary.checks, before, touched, crawl, read)
        return cls(graph, crawl, labelling, continuation, changes, checks) if checks else None

    def save(self, db: Connection) -> StoredGraph:
        spec, read = self.graph.spec, self.continuation.histories.keys()
        saving = Saving(db, spec, self.crawl, self.labelling, self.changes, self.checks)
        return saving.extend(self.graph, read, self.continuation.payees())
