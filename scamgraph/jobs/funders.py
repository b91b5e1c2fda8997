"""`funders`: who paid the first gas, after fetching the beginnings that the store lacks."""

from graphgen.crawl.limits import CrawlLimits
from graphgen.query.cases.first_gas import FirstGas, read_first_gas
from graphgen.store.graphs import require_graph
from ingest.address import parse_address
from ingest.kinds import COIN_KINDS
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_for_graph

_FIRST_ROWS = 1_000  # of a history: one page


def find_funders(
    context: JobContext, name: str, max_calls: int | None = None, wait: bool = False
) -> list[FirstGas]:
    with context.store.transaction(snapshot=True) as db:
        graph = require_graph(db, name)
        found = read_first_gas(db, graph)
    unread = [parse_address(one.address) for one in found if one.answer == "unread"]
    if not unread or context.settings.offline:
        return found
    fetch_for_graph(context, graph, unread, COIN_KINDS, CrawlLimits(max_calls, _FIRST_ROWS, wait))
    with context.store.transaction(snapshot=True) as db:
        return read_first_gas(db, require_graph(db, name))
