"""A crawl that saves its graph as it goes, so that someone can watch it grow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import ignore_progress
from graphgen.store.graphs import find_graph
from graphgen.store.records import StoredGraph
from ingest.errors import BudgetSpentError, ScamgraphError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.crawl import Request, run_crawl
from scamgraph.jobs.running import StoppedError

FIRST_ROUND_CALLS = 25


def crawl_in_rounds(
    context: JobContext, request: Request, max_calls: int | None
) -> Iterator[tuple[StoredGraph, int]]:
    """After each round, gives the graph and the number of calls so far.

    A round resumes where the last one stopped, and makes as many calls as all before it. So the
    graph is saved only a few times, however long the crawl.
    """
    spent = 0
    while True:
        limit = spent + max(spent, FIRST_ROUND_CALLS)
        limit = min(limit, max_calls or limit)
        try:
            graph, calls = run_crawl(context.after(spent, limit), request, CrawlLimits(max_calls))
        except StoppedError:
            yield from _first_graph(context, request)
            raise
        except BudgetSpentError:  # before there was a graph, as in looking up many transactions
            spent = limit
            if spent == max_calls:
                raise BudgetSpentError(f"{spent:,} calls are too few to begin.") from None
            continue
        spent += calls
        yield graph, spent
        if graph.is_whole or spent < limit or spent == max_calls:
            return
        request = Request.again(graph)


def _first_graph(context: JobContext, request: Request) -> Iterator[tuple[StoredGraph, int]]:
    """A trace that is stopped before its first save still leaves a graph, made from the store.

    A transaction's does not, since its options depend on what the provider can do.
    """
    with context.store.transaction() as db:
        graph = find_graph(db, request.name)
    if not graph and not request.has_transactions:
        unwatched = replace(context.offline(), progress=ignore_progress, stopping=None)
        with suppress(ScamgraphError):
            graph, _ = run_crawl(unwatched, request, CrawlLimits())
    if graph:
        yield graph, 0
