"""Fetches the histories that features, training or scoring lack."""

import asyncio
import logging
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import Progress
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.errors import InputError, ProviderError
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.store.coverage import find_gaps
from ingest.transfer import Kind
from scamgraph.detect.stored import Ends
from scamgraph.jobs.context import JobContext

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 0.25


def fetch_to_head(
    context: JobContext, addresses: Sequence[bytes], kinds: Collection[Kind], limits: CrawlLimits
) -> Ends:
    """Fetches histories up to the head of the chain, and gives those that were read whole."""
    return _fetch(context, addresses, kinds, limits, len(addresses) * len(kinds))[0]


def fetch_for_graph(
    context: JobContext,
    graph: StoredGraph,
    addresses: Collection[bytes],
    kinds: Collection[Kind],
    limits: CrawlLimits,
    first: int = 0,
) -> int:
    """Fetches what the store lacks of these histories, from `first` to the graph's last block.

    Gives the number of calls.
    """
    with context.store.transaction() as db:
        gaps = find_gaps(db, addresses, kinds, first, graph.last_block, None)
    least_calls = sum(map(len, gaps.values()))
    return _fetch(context, sorted(gaps), kinds, limits, least_calls, graph, first)[1]


def whole_for_graph(
    db: Connection,
    graph: StoredGraph,
    addresses: Collection[bytes],
    kinds: Collection[Kind],
    first: int = 0,
) -> Ends:
    """The addresses whose histories are stored whole from `first` to the graph's last block."""
    gaps = find_gaps(db, addresses, kinds, first, graph.last_block, None)
    return {address: graph.last_block for address in addresses if address not in gaps}


def _fetch(
    context: JobContext,
    addresses: Sequence[bytes],
    kinds: Collection[Kind],
    limits: CrawlLimits,
    least_calls: int,
    graph: StoredGraph | None = None,
    first: int = 0,
) -> tuple[Ends, int]:
    """Gives the histories that were read whole, and the calls. A provider's failure is logged."""
    begun: list[Run] = []  # it has the number of calls, even if it fails

    async def work(source: Source | None, run: Run) -> Ends:
        assert source
        begun.append(run)
        tip = await source.pin(graph.tip if graph and graph.tip.hash else None)
        last = graph.last_block if graph else tip.number
        fetching = asyncio.ensure_future(
            fetch_histories(
                context.store, source, addresses, kinds, tip, limits.longest_history, (first, last)
            )
        )
        try:
            while not fetching.done():
                to_go = max(least_calls - source.calls, 0)
                context.progress(Progress(stage, source.calls, calls_to_go=to_go))
                await asyncio.wait([fetching], timeout=_SECONDS_BETWEEN_REPORTS)
        finally:
            fetching.cancel()
        whole = fetching.result()
        run.outcome = "complete" if len(whole) == len(addresses) else "incomplete"
        if run.outcome == "incomplete" and source.halted:
            log.warning("%s", source.halted)
        return dict.fromkeys(whole, last)

    if not addresses or context.settings.offline:
        return {}, 0
    stage = f"Fetching {len(addresses):,} histories"
    try:
        return context.run("fetch histories", limits, work)
    except (ProviderError, InputError) as error:
        # The providers that the user named may serve only the case's first chain.
        if isinstance(error, InputError) and not (graph and graph.spec.ties.home):
            raise
        log.warning("%s", error)
        return {}, sum(run.calls or 0 for run in begun)
