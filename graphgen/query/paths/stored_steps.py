"""Walks a graph in the database, through its indexes, without loading it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.paths.steps import Lookup, Step, in_search_order
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.store.database import driver
from ingest.transfer import ETH

ENDS = {True: {"near": "sender", "far": "receiver"}, False: {"near": "receiver", "far": "sender"}}
MOST_EDGES_SEARCHED = 25_000
_FIRST_PAGE = 100  # nearly every search is content with a node's largest few edges
_ASSETS = "SELECT DISTINCT asset FROM graph_edges WHERE graph_id = %s AND {near} = %s"
_STEPS = """
SELECT * FROM (
    SELECT position, sender, receiver, asset, traced, block
    FROM graph_edges WHERE graph_id = %(graph)s AND {wanted}
    ORDER BY traced = 0, asset <> %(asset)s, asset, traced DESC, value DESC, position
    OFFSET %(skip)s LIMIT %(limit)s
) AS edges, LATERAL (
    SELECT address, hop, stop, coalesce(owner, name) AS owner FROM graph_nodes
    WHERE graph_id = %(graph)s AND address = {far} OFFSET 0
) AS nodes
"""


def is_small(graph: StoredGraph) -> bool:
    """Whether a search can afford to go through all of it."""
    return graph.summary.edges <= MOST_EDGES_SEARCHED


class StoredSteps:
    def __init__(self, db: Connection, graph: StoredGraph) -> None:
        self._cursor = driver(db).cursor(row_factory=namedtuple_row, binary=True)
        self._graph_id, self._keys = graph.id, sorted({ETH, *graph.assets})
        self.owners: dict[Hashable, str] = {}  # of the stops met so far

    def __call__(self, address: Hashable, forward: bool, asset: int) -> Iterator[Step]:
        near, far = ENDS[forward].values()
        wanted = {"address": address, "asset": self._keys[asset]}
        skip, limit = 0, _FIRST_PAGE
        while True:
            rows = self._read(f"{near} = %(address)s", far, **wanted, skip=skip, limit=limit)
            yield from (self._step(row) for row in rows if row.hop is not None)
            if len(rows) < limit:
                return
            skip, limit = skip + limit, limit * 50

    def assets_of(self, address: bytes, forward: bool) -> list[int]:
        """The assets that the address sent or, if not `forward`, received."""
        query = _ASSETS.format(**ENDS[forward])
        rows: list[Any] = self._cursor.execute(query, [self._graph_id, address]).fetchall()
        return sorted(self._keys.index(row.asset) for row in rows)

    def all_traced(self) -> Lookup:
        """Every step forward that carries traced value, read at once."""
        sent = defaultdict(list)
        for row in self._read("traced > 0", "receiver"):
            if row.hop is not None:
                sent[row.sender].append(self._step(row))
        return lambda address, _, asset: in_search_order(sent[address], asset)

    def _read(self, wanted: str, far: str, **values: object) -> list[Any]:
        usual = {"graph": self._graph_id, "asset": b"", "skip": 0, "limit": None}
        query = _STEPS.format(wanted=wanted, far=far)
        return self._cursor.execute(query, usual | values).fetchall()

    def _step(self, row: Any) -> Step:
        if row.stop:
            self.owners[row.address] = row.owner or to_hex(row.address)
        edge = row.position, row.block, self._keys.index(row.asset), float(row.traced)
        return Step(*edge, row.address, row.hop, row.stop)
