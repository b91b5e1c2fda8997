"""The page's lists of addresses that the store and the summary can give at once."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.cases.crews import seed_crews
from graphgen.query.legs import Page, read_page
from graphgen.query.outcomes.rows import add_up
from graphgen.query.ranking import read_ranking
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

_SEEDS = """
SELECT address, usd FROM graph_nodes LEFT JOIN (
    SELECT seed AS address, sum(usd) AS usd FROM graph_seed_outcomes
    WHERE graph_id = %(graph)s GROUP BY 1
) AS sums USING (address) WHERE graph_id = %(graph)s AND role = 'seed'
"""
_ORIGINS = """
SELECT address, usd FROM graph_nodes, LATERAL (
    SELECT count(*), sum(usd) AS usd FROM graph_edges
    WHERE graph_id = %(graph)s AND sender = address AND traced < value
) AS paid WHERE graph_id = %(graph)s AND hop IS NOT NULL AND count > 0
    AND stop IN ('exchange', 'bridge', 'hub', 'mixer')
"""


class Row(Struct):
    address: str
    usd: float | None


Reader = Callable[[Connection, StoredGraph, range | None], Page[Any]]


def page_of(items: Sequence[Any], rows: range | None) -> Page[Any]:
    return Page(list(items[rows.start : rows.stop] if rows else items), len(items))


def _stored(query: str) -> Reader:
    def read(db: Connection, graph: StoredGraph, rows: range | None) -> Page[Row]:
        found = read_page(db, query, "usd DESC NULLS LAST, address", rows, {"graph": graph.id})
        return Page([Row(to_hex(at), add_up([usd])) for at, usd in found.items], found.total)

    return read


LISTS: dict[str, Reader] = {
    "seeds": _stored(_SEEDS),
    "origins": _stored(_ORIGINS),
    "ranking": read_ranking,
    "at_seeds": lambda _, graph, rows: page_of(graph.summary.at_seeds, rows),
    "crews": lambda db, graph, rows: page_of(seed_crews(db, graph), rows),
    "leads": lambda _, graph, rows: page_of(graph.summary.leads, rows),
}
