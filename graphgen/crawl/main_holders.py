"""The holders of most of a graph's money, which a refresh reads whatever their balance."""

from sqlalchemy import Connection

from graphgen.store.records import StoredGraph
from ingest.address import parse_address
from ingest.store.database import driver

_SHARE, _MOST_HOLDERS = 0.99, 300  # each costs every refresh a call

_HELD = f"""
SELECT address, sum(usd) FROM graph_outcomes
WHERE graph_id = %s AND outcome = 'held'
GROUP BY address ORDER BY sum(usd) DESC NULLS LAST, max(amount) DESC, address LIMIT {_MOST_HOLDERS}
"""


def main_holders(db: Connection, graph: StoredGraph) -> frozenset[bytes]:
    """Seeds count with what they have not sent. What has no price may be worth anything."""
    summary = graph.summary
    sums = driver(db).execute(_HELD, [graph.id], prepare=False).fetchall()
    sums += [(parse_address(one.address), one.usd) for one in summary.at_seeds]
    to_cover = _SHARE * sum(usd or 0 for _, usd in sums)
    chosen = []
    for address, usd in sorted(sums, key=lambda one: -(one[1] or 0)):
        if to_cover > 0 or usd is None:
            chosen.append(address)
            to_cover -= usd or 0
    return frozenset(chosen[:_MOST_HOLDERS])
