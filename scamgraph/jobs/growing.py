"""A crawl that saves its graph as it goes, so that someone can watch it grow."""

from collections.abc import Iterator

from graphgen.build.limits import CrawlLimits
from graphgen.store.records import StoredGraph
from ingest.errors import BudgetSpentError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.crawl import Request, run_crawl

FIRST_ROUND_CALLS = 25


def crawl_in_rounds(
    context: JobContext, request: Request, max_calls: int | None
) -> Iterator[tuple[StoredGraph, int]]:
    """Gives the graph and the calls of each round, which resumes where the last one stopped.

    A round makes as many calls as all before it, so that the savings cost little in all.
    """
    spent = 0
    while True:
        allowed = max(spent, FIRST_ROUND_CALLS)
        allowed = min(allowed, max_calls - spent) if max_calls else allowed
        try:
            graph, calls = run_crawl(context, request, CrawlLimits(allowed))
        except BudgetSpentError:  # before there was a graph, as in looking up many transactions
            spent += allowed
            if spent == max_calls:
                raise BudgetSpentError(f"{spent:,} calls are too few to begin.") from None
            continue
        yield graph, calls
        spent += calls
        if graph.complete or calls < allowed or spent == max_calls:
            return
        request = Request.again(graph)
