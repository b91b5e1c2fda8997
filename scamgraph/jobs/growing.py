"""A crawl that saves its graph as it goes, so that someone can watch it grow."""

from collections.abc import Iterator

from graphgen.crawl.limits import CrawlLimits
from graphgen.store.records import StoredGraph
from ingest.errors import BudgetSpentError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.crawl import Request, run_crawl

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
            graph, calls = run_crawl(context.after(spent), request, CrawlLimits(limit))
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
