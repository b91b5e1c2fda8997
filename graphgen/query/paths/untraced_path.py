"""Looks for a path among all stored transfers, traced or not, and says what could hide one."""

from collections.abc import Collection, Sequence
from typing import Any

from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.legs import Leg, leg_of
from graphgen.query.paths.path_search import PathSearch, SearchEnd
from graphgen.query.roles import DUST
from graphgen.rules.marks import marked
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from ingest.address import ZERO_ADDRESS
from ingest.kinds import FUNGIBLE_KINDS
from ingest.labels.label import STOP_CATEGORIES
from ingest.labels.stops import built_in_labels
from ingest.store.coverage import find_gaps
from ingest.store.database import driver, stored_chain
from ingest.store.tokens import listed_tokens

_STOPS = """
SELECT address, 'listed' FROM labels_in_use
WHERE address = ANY(%(addresses)b::bytea[]) AND category = ANY(%(categories)s)
UNION ALL
SELECT address, stop FROM graph_nodes
WHERE graph_id = %(graph)s AND address = ANY(%(addresses)b::bytea[]) AND stop <> 'deposit'
"""
_LEG = """
SELECT t.*, coalesce(e.position, -1) AS position, coalesce(e.traced, 0) AS traced,
       usd, traced_usd, rule
FROM transfers AS t LEFT JOIN graph_edges AS e
  ON e.graph_id = %s AND (e.sender, e.receiver, e.tx_hash, e.kind, e.asset, e.value, e.repeat)
                       = (t.sender, t.receiver, t.tx_hash, t.kind, t.asset, t.value, t.repeat)
WHERE t.sender = %s AND t.block = %s AND t.fingerprint = %s
"""


def find_untraced(
    db: Connection, graph: StoredGraph | None, ends: tuple[bytes, bytes], block: int
) -> tuple[list[Leg], list[bytes] | None]:
    """The legs of a path, if one is found; and otherwise the addresses that could hide one.

    Those are None if the search reached its bound. A path with no dust is looked for first.
    """
    stops, listed = _Stops(db, graph), {*listed_tokens(db)}
    listed.update(graph.spec.options.assets if graph else ())
    for floors in (_dust(db), {}):
        search = PathSearch(db, ends, listed, stops.among, floors)
        if rows := search.run():
            return _legs(db, graph, rows), None
        finished = [side for side in search.sides if not side.due]
        if not finished:
            return [], None
        if doubts := [
            _unread(db, s, block, stops.hubs) for s in finished if not s.has_skipped_dust
        ]:
            break
    return [], min(doubts, key=len)


class _Stops:
    """What goes into a service is not what comes out of it, so no path leads through one."""

    def __init__(self, db: Connection, graph: StoredGraph | None) -> None:
        marks = graph.spec.marks if graph else ()
        self._db, self._graph_id = db, graph.id if graph else None
        self._followed = marked(marks, "follow")
        self._always = {ZERO_ADDRESS, *(label.address for label in built_in_labels(db))}
        self._always |= marked(marks, "stop", "innocent", "service")
        self.hubs: set[bytes] = set()  # among the stops met so far

    def among(self, addresses: Collection[bytes]) -> set[bytes]:
        wanted = {"addresses": list(addresses), "categories": list(STOP_CATEGORIES)}
        rows = driver(self._db).execute(_STOPS, wanted | {"graph": self._graph_id}, prepare=False)
        found = dict(rows.fetchall())
        self.hubs.update(address for address, kind in found.items() if kind == "hub")
        return (found.keys() | self._always.intersection(addresses)) - self._followed


def _dust(db: Connection) -> dict[bytes, float]:
    """For each asset, the amount below which a transfer is dust, in its smallest units."""
    assets = load_assets(db, stored_chain(db).tokens).items()
    return {key: float(DUST.get(asset.id, 0) * 10**asset.decimals) for key, asset in assets}


def _legs(db: Connection, graph: StoredGraph | None, rows: Sequence[Any]) -> list[Leg]:
    cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
    keys = ([graph and graph.id, row.sender, row.block, row.fingerprint] for row in rows)
    whole: list[Any] = [cursor.execute(_LEG, key).fetchone() for key in keys]
    assets = load_assets(db, {row.asset for row in whole})
    return [leg_of(row, assets) for row in whole]


def _unread(db: Connection, side: SearchEnd, block: int, hubs: set[bytes]) -> list[bytes]:
    """Those through which a path could lead unseen. A hub may be no service at all."""
    gaps = find_gaps(db, side.read, FUNGIBLE_KINDS, 0, block, None)
    lacking = {
        address
        for address, spans in gaps.items()
        for span in spans
        if (span.last >= side.read[address] if side.forward else span.first <= side.read[address])
    }
    return sorted(lacking | side.busy | (hubs & side.passed_over))
