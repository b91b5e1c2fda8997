"""Finds the histories that must be stored for a graph to be built again with no provider."""

from graphgen.crawl.crawler import Crawl
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.pricing import open_pricing
from graphgen.crawl.value_crawler import ValueCrawler
from graphgen.rules.value.expansion import HistoryRequest, ValueExpansion
from graphgen.rules.value.history import Rows, Window
from graphgen.store.records import StoredGraph
from graphgen.store.scope import Scope
from ingest.store.database import Store


class _Watched(ValueExpansion):
    windows: list[Window]

    def add(self, request: HistoryRequest, rows: Rows) -> None:
        if isinstance(request, Window):
            self.windows.append(request)
        super().add(request, rows)


async def read_by_value(store: Store, graph: StoredGraph) -> tuple[set[bytes], list[Window]]:
    """Traces a graph of `value` again, and saves nothing. Gives the histories and windows read.

    Its nodes alone would not do: those that raised the least sum followed are no longer nodes.
    """
    options = graph.spec.options
    with store.transaction(snapshot=True) as db:
        labels = Labelling.load(db, graph.spec)
    scope = Scope(options, graph.first_block, graph.last_block, store.chain())
    async with open_pricing(store, scope, None) as pricing:
        await pricing.cover(labels.ties.arrivals)
        expansion = _Watched(
            options,
            labels.seeds,
            labels.stops,
            pricing.market,
            labels.never_refunded,
            labels.controls,
            blocks=(scope.first, scope.last),
            ties=labels.ties,
        )
        expansion.windows = []
        crawl = Crawl(store, scope, graph.tip, None, CrawlLimits(), pricing)
        await ValueCrawler(crawl, expansion).run(lambda: None)
    return expansion.read, expansion.windows
