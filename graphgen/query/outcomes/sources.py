"""Where the money came from: the seeds, and the services that paid in, the largest first."""

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Page, read_page
from graphgen.query.outcomes.rows import add_up
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

_SEEDS = """
SELECT address, usd FROM graph_nodes LEFT JOIN (
    SELECT seed AS address, sum(usd) AS usd FROM graph_seed_totals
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


class AddressDollars(Struct):
    address: str
    usd: float | None


def read_seeds(db: Connection, graph: StoredGraph, rows: range | None) -> Page[AddressDollars]:
    return _read(db, graph, _SEEDS, rows)


def read_origins(db: Connection, graph: StoredGraph, rows: range | None) -> Page[AddressDollars]:
    return _read(db, graph, _ORIGINS, rows)


def _read(
    db: Connection, graph: StoredGraph, query: str, rows: range | None
) -> Page[AddressDollars]:
    found = read_page(db, query, "usd DESC NULLS LAST, address", rows, {"graph": graph.id})
    return Page([AddressDollars(to_hex(at), add_up([usd])) for at, usd in found.items], found.total)
