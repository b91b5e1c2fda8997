"""The deposit addresses at which the money of several seeds ended."""

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Page, read_page
from graphgen.query.outcomes.rows import add_up
from graphgen.rules.policy import POLICY
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

_SHARED = """
SELECT address, count(*) AS seeds, sum(usd) AS usd
FROM graph_seed_outcomes JOIN graph_nodes USING (graph_id, address)
WHERE graph_id = %(graph)s AND stop = 'deposit' AND outcome = 'exchange'
  AND (usd IS NULL OR usd >= %(dust)s)
GROUP BY 1 HAVING count(*) > 1
"""


class SharedDeposit(Struct):
    """A seed of which it got only dust does not count."""

    address: str
    seeds: int
    usd: float | None


def read_shared_deposits(
    db: Connection, graph: StoredGraph, rows: range | None
) -> Page[SharedDeposit]:
    values = {"graph": graph.id, "dust": POLICY.dust_usd}
    found = read_page(db, _SHARED, "seeds DESC, usd DESC NULLS LAST, address", rows, values)
    shared = [SharedDeposit(to_hex(at), seeds, add_up([usd])) for at, seeds, usd in found.items]
    return Page(shared, found.total)
